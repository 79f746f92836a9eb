import { finding, formatDuration, validate, wallClock } from 'mapek/plugin';
import type { Backend, Finding, LaunchedAttempt, Order, Resource } from 'mapek/plugin';
import { localHost, outputOf, resourceOptions } from '../kit/index.js';
import { machineGroup } from './machine-group.js';
import { PartDriver } from './driver.js';
import type { RentedMachines } from './state-files.js';
import { cloudSchema, type CloudOptions } from './options.js';
import type { Instance, MachineType, Provider } from './provider.js';
import { fittingTypes, Rentals } from './rentals.js';
import type { NodeGroupStatus } from './node-group.js';

/** An attempt's in-memory state, which a restart may lose. */
interface AttemptMemo {
  launchedMs?: number;
  starting?: Promise<RentedMachines>;
  missingSinceS: Map<string, number>;
}

/** A backend that rents `nodes` machines for each part, runs the part on them over SSH, and releases them. */
export function virtualClusters<Site>(
  provider: Provider<Site>,
  options: CloudOptions & { name: string },
): Backend<RentedMachines> {
  const { name, defaults, cloudConfig = {}, clock = wallClock } = options;
  const { bootTimeoutS, allowanceS, pollS } = validate(cloudSchema, options);
  const rentals = new Rentals(provider, { allowanceS, cloudConfig, clock });
  const driver = new PartDriver(clock);
  const memos = new Map<string, AttemptMemo>();

  const listTypes = (site: Site): Promise<MachineType[]> => rentals.withBackoff(() => provider.types(site));

  function memoFor({ token }: Order): AttemptMemo {
    if (!memos.has(token)) memos.set(token, { missingSinceS: new Map() });
    return memos.get(token)!;
  }

  function groupStatus(
    ids: string[],
    { order, handle }: LaunchedAttempt<RentedMachines>,
    listed: Map<string, Instance>,
  ): NodeGroupStatus['group'] {
    const { missingSinceS, launchedMs } = memoFor(order);
    const nowS = clock.nowS();
    for (const id of ids) {
      if (listed.has(id)) missingSinceS.delete(id);
      else if (!missingSinceS.has(id)) missingSinceS.set(id, nowS);
    }
    const machines = ids.flatMap((id) => listed.get(id) ?? []);
    const stopped = machines.find(({ state }) => state === 'down' || state === 'gone');
    if (stopped && nowS - handle.atS > handle.lifetimeS) {
      return { status: 'lost', reason: 'its time limit and allowanceS ran out before its files were collected' };
    }
    if (stopped) return { status: 'lost', reason: `the machine ${stopped.id} is ${stopped.state}: ${stopped.reason}` };
    if (ids.length < order.nodes) return { status: 'lost', reason: 'the cloud never created its machines' };

    const missing = ids.find((id) => missingSinceS.has(id));
    if (missing) {
      const status = nowS - missingSinceS.get(missing)! > provider.graceS ? 'lost' : 'unknown';
      return { status, reason: `the cloud does not list the machine ${missing}` };
    }
    const boot = { isOverdue: nowS - handle.atS > bootTimeoutS, launchedMs };
    const group = machines.every(({ state }) => state === 'running') && machineGroup(machines, order, options, boot);
    // Past its lifetime a machine should have powered off, so the first failed check ends the part.
    const lostAfterS = nowS - handle.atS > handle.lifetimeS + bootTimeoutS ? 0 : undefined;
    if (group) return { ...group, vcpus: handle.vcpus, lostAfterS };
    if (!boot.isOverdue) return { status: 'queued', reason: 'its machines are starting' };
    return {
      status: 'lost',
      reason: `its machines were not running with an address after ${formatDuration(bootTimeoutS)}`,
    };
  }

  /** One listing for all attempts. */
  async function listStatuses(attempts: readonly LaunchedAttempt<RentedMachines>[]): Promise<NodeGroupStatus[][]> {
    const expected = attempts.flatMap(({ order: { token }, handle }) => handle.machines.map((id) => ({ id, token })));
    const listed = new Map((await rentals.list(expected)).map((instance) => [instance.id, instance]));
    return attempts.map((attempt) =>
      attempt.order.parts.map((_, i) => {
        const { nodes } = attempt.order;
        const ids = attempt.handle.machines.slice(i * nodes, (i + 1) * nodes);
        const left = ids.filter((id) => (listed.get(id)?.state ?? 'gone') !== 'gone');
        return {
          group: groupStatus(ids, attempt, listed),
          free: left.length > 0 ? () => rentals.terminate(left) : undefined,
        };
      }),
    );
  }

  async function checkResource(resource: Resource): Promise<Finding[]> {
    let site!: Site, type!: MachineType;
    const usable = await finding(
      'its options name a machine type on offer',
      "Correct the resource's options.",
      async () => {
        site = resourceOptions(provider.site, resource, defaults);
        const fixed = Object.entries(resource.parameters ?? {}).filter(([, value]) => typeof value === 'number');
        [type] = fittingTypes(await listTypes(site), Object.fromEntries(fixed));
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
      const site = resourceOptions(provider.site, order.resource, defaults);
      const memo = memoFor(order);
      memo.starting ??= rentals
        .rent(order, site, () => (memo.launchedMs = performance.now()))
        .finally(() => (memo.starting = undefined));
      return memo.starting;
    },

    find: (order) => rentals.find(order),

    async poll(attempts) {
      const statuses = await listStatuses(attempts);
      return Promise.all(
        attempts.map(async ({ order }, i) => ({ token: order.token, parts: await driver.poll(order, statuses[i]!) })),
      );
    },

    cancel: ({ order }) => driver.cancel(order),

    async release(order, handle) {
      await memos.get(order.token)?.starting?.catch(() => {});
      // A full disk on the controller must not keep machines running.
      try {
        await driver.release(order);
      } finally {
        await rentals.release(order, handle);
      }
      memos.delete(order.token);
    },

    async capacity(resource) {
      const site = resourceOptions(provider.site, resource, defaults);
      const types = await listTypes(site);
      if (types.length === 0) return { nodes: 0 };
      const max = (key: 'vcpus' | 'memoryGib' | 'gpus'): number => Math.max(...types.map((type) => type[key]));
      const offer = await rentals.withBackoff(() => provider.offer(site, types));
      return { vcpus: max('vcpus'), memoryGib: max('memoryGib'), gpus: max('gpus'), ...offer };
    },

    logs: async (attempt, query) => driver.logs(attempt.order, query, (await listStatuses([attempt]))[0]!),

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
      return [ssh, api, ...(api.ok ? (await Promise.all(resources.map(checkResource))).flat() : [])];
    },

    async close() {
      await driver.close();
      provider.close?.();
    },
  };
}
