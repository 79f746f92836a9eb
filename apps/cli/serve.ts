import { join } from 'node:path';
import type { Controller, Event, SiteController, SiteLoopEvent, SiteOptions } from '../../core/index.js';
import { createSiteController } from '../../wiring.js';
import { openCatalogue, type CatalogueOptions } from '../catalogue/index.js';
import { createApi, listen, type ApiOptions, type ListenOptions } from '../http/index.js';
import { asIndex, command, print, stopSignal, type CommonFlags } from './command.js';
import { homeFolder } from '../../knowledge/index.js';
import { loadConfig } from './config.js';
import { withController } from './controller.js';
import { printable } from './text.js';

type ServeFlags = CommonFlags & ListenOptions;
type ServeConfig = Awaited<ReturnType<typeof loadConfig>> & {
  catalogue?: Partial<CatalogueOptions>;
  serve?: ApiOptions & ListenOptions;
  site?: SiteOptions;
};

const LOOPBACK = /^(127\.[\d.]+|::1|localhost)$/;
const MIN_PUBLIC_TOKEN_LENGTH = 16;

export const serveCommand = command()
  .argument('[files...]', "jobs to offer as they are, beside the config's catalogue")
  .option('--port <number>', 'the port to listen on (default: 8420)', asIndex)
  .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
  .action(async (files: string[], options: ServeFlags) => {
    const config: ServeConfig = await loadConfig(options);
    await withController(options, (controller) => serve(controller, files, config, options), {
      create: true,
      adopt: true,
    });
  });

async function serve(controller: Controller, files: string[], config: ServeConfig, options: ServeFlags): Promise<void> {
  const { port, host: configuredHost, graceS, ...given } = config.serve ?? {};
  const host = options.host ?? configuredHost;
  const knowledge = options.knowledge ?? config.knowledge;
  const catalogue = await openCatalogue(controller, {
    ...config.catalogue,
    applications: [...(config.catalogue?.applications ?? []), ...files.map((job) => ({ job }))],
    uploads: { folder: join(homeFolder(knowledge), 'uploads'), ...config.catalogue?.uploads },
  });
  let site: SiteController | undefined;
  try {
    const { plugins, modules, seed } = config;
    site = config.site && (await createSiteController({ knowledge, plugins, modules, seed, ...config.site }));
    const api = createApi(catalogue, { ...given, site });
    checkTokens(host, [api.token, ...Object.values(given.tokens ?? {})]);
    const listener = await listen(api, { port: options.port ?? port, host, graceS });
    const stopped = stopSignal();
    controller.events$.subscribe(logTrouble);
    site?.events$.subscribe(logTrouble);
    site?.start();

    // A token that the operator chose stays out of the log.
    const token = given.token || process.env.MAPEK_TOKEN?.trim() ? undefined : api.token;
    const applications = catalogue.offers.map(({ name }) => name);
    print(options, { url: listener.url, token, applications }, describe);
    await stopped;
    console.error('Stopping. Running jobs go on, and the next server adopts them.');
    await listener.close();
  } finally {
    await Promise.all([catalogue.close(), site?.close()]);
  }
}

function checkTokens(host: string | undefined, tokens: (string | undefined)[]): void {
  if (!host || LOOPBACK.test(host) || tokens.every((token) => !token || token.length >= MIN_PUBLIC_TOKEN_LENGTH))
    return;
  throw new Error(
    `other machines can reach ${host}, so each token needs ${MIN_PUBLIC_TOKEN_LENGTH} characters or more`,
  );
}

function logTrouble(event: Event | SiteLoopEvent): void {
  if (event.type === 'trouble') console.error(printable(event.message));
}

function describe({ url, token, applications }: { url: string; token?: string; applications: string[] }): string {
  return [
    `Listening on ${url}`,
    ...(token ? [`Token: ${token} (set MAPEK_TOKEN to choose your own)`] : []),
    `Dashboard: ${url}/${token ? `#token=${token}` : ''}`,
    applications.length
      ? `Applications: ${printable(applications.join(', '))}`
      : 'The catalogue is empty. Name job files, as in "mapek serve job.json", or add `catalogue` to the config.',
  ].join('\n');
}
