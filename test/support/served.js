import { join } from 'node:path';
import { createController, createSiteController, openCatalogue } from 'mapek';
import { createApi, listen } from 'mapek/http';
import { simulatedSite } from 'mapek/site';
import { onTestFinished } from 'vitest';
import { clientOf } from './http.js';
import { scratch } from './scratch.js';

const here = { name: 'here', backend: 'local' };

/** Shouts its texts into a file, and says what it was given. */
export const shout = {
  job: {
    application: {
      name: 'shout',
      command: ['sh', '-c', 'echo "$0" "$@"; cat "$@" | tr a-z A-Z >loud.txt', '${label}', '${texts}'],
      outputs: ['loud.txt'],
    },
    resources: [here],
  },
  values: { label: { type: 'text', default: 'none' } },
  files: { texts: { many: true, extensions: ['.txt'] } },
};

export const nap = {
  job: { application: { name: 'nap', command: ['sleep', '${seconds}'] }, resources: [here] },
  values: { seconds: { type: 'number', min: 0, max: 60, default: 0 } },
};

/** Has a choice of configurations, and cannot run. */
export const solver = {
  title: 'Flow solver',
  description: 'Steady flow around a wing.',
  job: {
    application: { name: 'solver' },
    resources: [
      { name: 'cluster', parameters: { nodes: { min: 1, max: 12 }, vcpus: 16, pricePerHour: 0.5 } },
      { name: 'cloud', parameters: { nodes: { min: 1, max: 16 }, vcpus: 32, pricePerHour: 1.4 } },
    ],
    constraints: ['nodes * vcpus <= 384'],
  },
  values: { cells: { type: 'integer', title: 'Cells, in millions', min: 1, max: 500, default: 40 } },
};

/** A catalogue and its controller, which keep their files in `folder` and close with the test. */
export async function catalogueOf({ applications = [shout, nap, solver], uploads, ...options } = {}) {
  const folder = scratch();
  const controller = await createController({ knowledge: join(folder, 'knowledge.db'), ...options });
  onTestFinished(async () => {
    for (const { id } of await controller.jobs({ live: true })) await controller.wait((await controller.cancel(id)).id);
    await controller.close();
  });
  const catalogue = await openCatalogue(controller, {
    applications,
    uploads: { folder: join(folder, 'uploads'), ...uploads },
  });
  onTestFinished(() => catalogue.close());
  return { folder, controller, catalogue };
}

/** Eight hosts, with VMs that would fit on three. */
export const hall = {
  name: 'Machine hall',
  hosts: [{ name: 'node', count: 8, cores: 16, memoryGib: 64, watts: [120, 280] }],
  vms: [5, 3, 1, 2, 1].map((count, i) => ({
    name: `vm${i}`,
    host: `node-${i}`,
    count,
    cores: 3,
    memoryGib: 8,
    load: 0.6,
  })),
};

/** The data-centre loop on a simulated `hall`. */
export async function watchedHall(infrastructure = hall) {
  const driver = simulatedSite(infrastructure);
  const site = await createSiteController({ knowledge: ':memory:', driver });
  onTestFinished(() => site.close());
  return { driver, site };
}

export const CREDENTIALS = { token: 'operator-token', tokens: { ada: 'ada-token', bob: 'bob-token' } };

/** The same behind the HTTP API, with a client for its operator and for each of two owners. */
export async function served({ api: given, ...options } = {}) {
  const parts = await catalogueOf(options);
  const api = createApi(parts.catalogue, { ...CREDENTIALS, ...given });
  const listener = await listen(api, { port: 0 });
  onTestFinished(() => listener.close());
  const { url } = listener;
  const [operator, ada, bob] = ['operator', 'ada', 'bob'].map((name) =>
    clientOf(url, { authorization: `Bearer ${name}-token` }),
  );
  return { ...parts, api, listener, url, operator, ada, bob, nobody: clientOf(url) };
}
