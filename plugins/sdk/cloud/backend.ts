import { finding, formatDuration, validate, wallClock } from 'mapek/plugin';
import type { Backend, Finding, LaunchedAttempt, Order, Resource } from 'mapek/plugin';
import { localHost, outputOf } from '../kit/index.js';
import { berthOn } from './berth.js';
import { PartDriver } from './driver.js';
import type { Rental } from './journal.js';
import { cloudSchema, type CloudOptions } from './options.js';
import type { Instance, MachineType, Provider } from './provider.js';
import { Rentals, smallestFitting } from './rentals.js';
import type { Sighting } from './sighting.js';
import { siteOf, siteOfOrder } from './site.js';

/** What this process alone knows of an attempt. */
interface Memory {
  launchedMs?: number;
  starting?: Promise<Rental>;
  missingSinceS: Map<string, number>;
}

/** A backend that rents `nodes` machines for each part, runs the part on them over SSH, and gives them back. */
export function virtualClusters<Site>(
  provider: Provider<Site>,
  options: CloudOptions & { name: string },
): Backend<Rental> {
  const { name, defaults, cloudConfig = {}, clock = wallClock } = options;
  const { bootTimeoutS, allowanceS, pollS } = validate(cloudSchema, options);
  const rentals = new Rentals(provider, { allowanceS, cloudConfig, clock });
  const driver = new PartDriver();
  const memories = new Map<string, Memory>();

  const typesOf = (site: Site): Promise<MachineType[]> => rentals.pace(() => provider.types(site));

  function memoryOf({ token }: Order): Memory {
    if (!memories.has(token)) memories.set(token, { missingSinceS: new Map() });
    return memories.get(token)!;
  }

  function placeOf(
    ids: string[],
    { order, handle }: LaunchedAttempt<Rental>,
    listed: Map<string, Instance>,
  ): Sighting['place'] {
    const { missingSinceS, launchedMs } = memoryOf(order);
    const nowS = clock.nowS();
    for (const id of ids) {
      if (listed.has(id)) missingSinceS.delete(id);
      else if (!missingSinceS.has(id)) missingSinceS.set(id, nowS);
    }
    const machines = ids.flatMap((id) => listed.get(id) ?? []);
    const fallen = machines.find(({ state }) => state === 'down' || state === 'gone');
    if (fallen && nowS - handle.atS > handle.lifetimeS) {
      return { status: 'lost', reason: 'its time limit and allowanceS ran out before its files were collected' };
    }
    if (fallen) return { status: 'lost', reason: `the machine ${fallen.id} is ${fallen.state}: ${fallen.reason}` };
    if (ids.length < order.nodes) return { status: 'lost', reason: 'the cloud never made its machines' };

    const missing = ids.find((id) => missingSinceS.has(id));
    if (missing) {
      const status = nowS - missingSinceS.get(missing)! > provider.graceS ? 'lost' : 'unknown';
      return { status, reason: `the cloud does not list the machine ${missing}` };
    }
    const age = { isOverdue: nowS - handle.atS > bootTimeoutS, launchedMs };
    const berth = machines.every(({ state }) => state === 'running') && berthOn(machines, order, options, age);
    if (berth) return { ...berth, vcpus: handle.vcpus, isExpired: nowS - handle.atS > handle.lifetimeS + bootTimeoutS };
    if (!age.isOverdue) return { status: 'queued', reason: 'its machines are starting' };
    return {
      status: 'lost',
      reason: `its machines were not running with an address after ${formatDuration(bootTimeoutS)}`,
    };
  }

  /** One listing for all attempts. */
  async function sight(attempts: readonly LaunchedAttempt<Rental>[]): Promise<Sighting[][]> {
    const expected = attempts.flatMap(({ order: { token }, handle }) => handle.machines.map((id) => ({ id, token })));
    const listed = new Map((await rentals.list(expected)).map((instance) => [instance.id, instance]));
    return attempts.map((attempt) =>
      attempt.order.parts.map((_, i) => {
        const { nodes } = attempt.order;
        const ids = attempt.handle.machines.slice(i * nodes, (i + 1) * nodes);
        const left = ids.filter((id) => (listed.get(id)?.state ?? 'gone') !== 'gone');
        return {
          place: placeOf(ids, attempt, listed),
          free: left.length > 0 ? () => rentals.terminate(left) : undefined,
        };
      }),
    );
  }

  async function examine(resource: Resource): Promise<Finding[]> {
    let site!: Site, type!: MachineType;
    const usable = await finding(
      'its options name a machine type on offer',
      "Correct the resource's options.",
      async () => {
        site = siteOf(provider.site, resource, defaults);
        const fixed = Object.entries(resource.parameters ?? {}).filter(([, value]) => typeof value === 'number');
        type = smallestFitting(await typesOf(site), Object.fromEntries(fixed));
      },
    );
    const findings = usable.ok ? [usable, ...(await provider.doctor(site, type))] : [usable];
    return findings.map((one) => ({ ...one, what: `${resource.name}: ${one.what}` }));
  }

  return {
    name,
    rents: true,
    pollS,

    async start(order) {
      const site = siteOfOrder(provider.site, order, defaults);
      const memory = memoryOf(order);
      memory.starting ??= rentals
        .rent(order, site, () => (memory.launchedMs = performance.now()))
        .finally(() => (memory.starting = undefined));
      return memory.starting;
    },

    find: (order) => rentals.find(order),

    async poll(attempts) {
      const sightings = await sight(attempts);
      return Promise.all(
        attempts.map(async ({ order }, i) => ({ token: order.token, parts: await driver.poll(order, sightings[i]!) })),
      );
    },

    cancel: ({ order }) => driver.cancel(order),

    async release(order, handle) {
      await memories.get(order.token)?.starting?.catch(() => {});
      // A full disk on the controller must not keep machines running.
      try {
        await driver.release(order);
      } finally {
        await rentals.giveBack(order, handle);
      }
      memories.delete(order.token);
    },

    async capacity(resource) {
      const site = siteOf(provider.site, resource, defaults);
      const types = await typesOf(site);
      if (types.length === 0) return { nodes: 0 };
      const most = (key: 'vcpus' | 'memoryGib' | 'gpus'): number => Math.max(...types.map((type) => type[key]));
      const offer = await rentals.pace(() => provider.offer(site, types));
      return { vcpus: most('vcpus'), memoryGib: most('memoryGib'), gpus: most('gpus'), ...offer };
    },

    logs: async (attempt, query) => driver.logs(attempt.order, query, (await sight([attempt]))[0]!),

    machines: async () =>
      (await rentals.list([])).flatMap(({ id, token, state }) => (state === 'gone' ? [] : { id, token })),

    async remove(machines) {
      const tokens = new Map(machines.map(({ id, token }) => [id, token]));
      const left = (await rentals.list([])).filter(
        ({ id, token, state }) => tokens.get(id) === token && state !== 'gone',
      );
      await rentals.terminate(left.map(({ id }) => id));
    },

    async doctor(resources) {
      const [ssh, api] = await Promise.all([
        finding('ssh is installed', "Install OpenSSH's client.", () => outputOf(localHost(), ['ssh', '-V'])),
        finding('the cloud lists our machines', provider.accessFix, () => rentals.list([])),
      ]);
      return [ssh, api, ...(api.ok ? (await Promise.all(resources.map(examine))).flat() : [])];
    },

    async close() {
      await driver.close();
      provider.close?.();
    },
  };
}
