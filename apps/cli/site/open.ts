import type { Command } from 'commander';
import type { SiteController, SiteOptions } from '../../../core/index.js';
import { subcommand, stopSignal, type CommonFlags } from '../command.js';
import { loadConfig } from '../config.js';

export interface SiteFlags extends CommonFlags {
  infrastructure?: string;
}

export function siteSubcommand(name: string, description: string): Command {
  return subcommand(name, description).option('--infrastructure <file>', "a descriptor, in place of the config's");
}

/** Runs `work` on the site of the config file's key `site`. */
export async function withSite<T>(
  flags: SiteFlags,
  work: (site: SiteController) => Promise<T>,
  changes: SiteOptions = {},
): Promise<T> {
  const [{ createSiteController }, config] = await Promise.all([import('../../../wiring.js'), loadConfig(flags)]);
  const given = config.site as SiteOptions | undefined;
  const { knowledge = config.knowledge, infrastructure = given?.infrastructure } = flags;
  if (!given && !infrastructure) {
    throw new Error('there is no site: give the config file a key "site", or name a descriptor with --infrastructure');
  }
  const { plugins, modules, seed, clock } = config;
  const site = await createSiteController({
    plugins,
    modules,
    seed,
    clock,
    ...given,
    knowledge,
    infrastructure,
    ...changes,
  });
  try {
    return await work(site);
  } finally {
    await site.close();
  }
}

/** At the first signal, waits for running steps and starts no more. */
export async function closeOnSignal(site: SiteController): Promise<void> {
  await stopSignal();
  console.error('Stopping once the running steps have finished.');
  await site.close();
}
