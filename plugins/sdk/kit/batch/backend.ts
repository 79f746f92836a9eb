import { setTimeout as sleep } from 'node:timers/promises';
import { finding, type Backend, type Finding, type Order } from 'mapek/plugin';
import { AttemptFolders } from '../folders.js';
import { outputOf } from '../host.js';
import { shellCommand } from '../shell.js';
import { batchKey, jobNames, splitIntoBatches, type BatchHandle } from './batches.js';
import type { Cluster, ClusterOptions } from './cluster.js';
import { BatchPoller } from './poller.js';
import { isLive, type Scheduler } from './scheduler.js';
import { BatchSubmitter } from './submitter.js';

const REMOVAL_BACKOFF_MS = [200, 800, 2000, 5000];

/** A backend for a batch system. */
export function batchBackend(
  name: string,
  scheduler: Scheduler,
  cluster: Cluster,
  options: ClusterOptions,
): Backend<BatchHandle> {
  const folders = new AttemptFolders(cluster.host, cluster.root);
  const submitter = new BatchSubmitter(scheduler, folders);
  const poller = new BatchPoller(scheduler, folders, options);

  async function arraySizeFor(order: Order): Promise<number> {
    const siteLimit = order.parts.length > 1 ? await scheduler.maxArraySize?.(order) : undefined;
    return Math.min(options.arraySize, siteLimit ?? Infinity);
  }

  /** Removes the order's jobs from the queue, and returns whether there were any. */
  async function remove(order: Order, handle?: BatchHandle): Promise<boolean> {
    // Without a handle the batches are not known, so this assumes one part in each, which covers every name.
    const names = jobNames(splitIntoBatches(order, handle?.arraySize ?? 1));
    const listed = await scheduler.queue(names, [order.resource]);
    const held = listed.filter((job) => names.has(batchKey(job)) && (isLive(job) || job.isStuck));
    for (const where of new Set(held.map((job) => job.cluster))) {
      await scheduler.remove([...new Set(held.filter((job) => job.cluster === where).map(({ id }) => id))], where);
    }
    return held.length > 0;
  }

  return {
    name,
    pollS: options.pollS,
    async start(order) {
      const [submittedAtS, startMs] = [Date.now() / 1000, performance.now()];
      const folder = await folders.stage(order, scheduler.launchHints(order));
      const transferS = cluster.root === undefined ? 0 : (performance.now() - startMs) / 1000;
      const arraySize = await arraySizeFor(order);
      return { ids: await submitter.submitFirst(order, folder, arraySize), arraySize, folder, submittedAtS, transferS };
    },
    async find(order) {
      // If only some batches arrived, `start` submits the others.
      const arraySize = await arraySizeFor(order);
      const { ids } = await submitter.lookUp(order, splitIntoBatches(order, arraySize));
      return ids.every((id) => id !== undefined) ? { ids, arraySize } : undefined;
    },
    async poll(attempts) {
      const reports = await poller.poll(attempts);
      for (const [i, attempt] of attempts.entries()) {
        const rest = await submitter.submitRest(attempt);
        if (rest) reports[i] = { ...reports[i]!, ...rest, parts: [...reports[i]!.parts, ...rest.parts] };
      }
      return reports;
    },
    async cancel({ order, handle }) {
      await folders.cancel(order);
      await remove(order, handle);
    },
    collect: ({ order }, how) => folders.collect(order, how),
    logs: ({ order }, query) => folders.logs(order, query),
    async release(order, handle, how) {
      const waitsMs = [...REMOVAL_BACKOFF_MS];
      while (await remove(order, handle)) {
        if (waitsMs.length === 0) throw new Error(`${name} still holds the job ${order.token}`);
        await sleep(waitsMs.shift());
      }
      await folders.release(order, how);
    },
    capacity: (resource) => scheduler.capacity(resource),
    async doctor(resources) {
      const access = await checkAccess(cluster);
      return access.every(({ ok }) => ok) ? [...access, ...(await scheduler.doctor(resources))] : access;
    },
    close: () => cluster.host.close(),
  };
}

async function checkAccess({ host, root }: Cluster): Promise<Finding[]> {
  const login = await finding(
    'login',
    `Make \`ssh ${host.name}\` work with no prompt: have its key in known_hosts, and yours in an agent or in "identityFile".`,
    async () => `${(await outputOf(host, ['id', '-un'])).trim()} on ${host.name}`,
  );
  if (!login.ok || root === undefined) return [login];
  const script = 'mkdir -p "$1" && cd "$1" && tar -cf ".probe.$$" /dev/null && rm ".probe.$$" && pwd';
  const folder = await finding(
    'folder for attempts',
    'Set "folder" to one that this account can write and that the nodes share, and install tar.',
    async () => (await outputOf(host, shellCommand(script, root))).trim(),
  );
  return [login, folder];
}
