import { setTimeout as sleep } from 'node:timers/promises';
import { finding, type Backend, type Finding, type Order } from 'mapek/plugin';
import { AttemptFolders } from '../folders.js';
import { outputOf } from '../host.js';
import { batchesOf, jobScript, logOf, type Batch, type BatchHandle } from './batches.js';
import type { Cluster, ClusterOptions } from './cluster.js';
import { isLive, type Scheduler } from './scheduler.js';
import { Watch } from './watch.js';

const REMOVAL_WAITS_MS = [200, 800, 2000, 5000];

/** A backend for a batch system. */
export function batchBackend(
  name: string,
  scheduler: Scheduler,
  cluster: Cluster,
  options: ClusterOptions,
): Backend<BatchHandle> {
  const { arraySize, pollS } = options;
  const folders = new AttemptFolders(cluster.host, cluster.root);
  const watch = new Watch(scheduler, folders, options);
  const namesOf = (batches: Batch[]): Set<string> => new Set(batches.map((batch) => batch.name));

  /** A batch that is neither queued nor has claimed a part did no work, so it may be sent again. */
  async function idsOf(order: Order, batches: Batch[]): Promise<(string | undefined)[]> {
    const listed = await scheduler.queue(namesOf(batches));
    const [state] = await folders.states([order]);
    return batches.map(
      (batch) =>
        batch.parts.map(({ index }) => state?.claims.get(index)?.jobId).find(Boolean) ??
        listed.find((sighting) => sighting.name === batch.name)?.id,
    );
  }

  /** Asks the scheduler to drop what it holds of an order, and says whether that was anything. */
  async function remove(order: Order, handle?: BatchHandle): Promise<boolean> {
    const names = namesOf(batchesOf(order, handle?.arraySize ?? arraySize));
    const held = (await scheduler.queue(names)).filter((one) => names.has(one.name!) && (isLive(one) || one.isStuck));
    if (held.length) await scheduler.remove([...new Set(held.map(({ id }) => id))]);
    return held.length > 0;
  }

  return {
    name,
    pollS,
    async start(order) {
      const [submittedAtS, beganMs] = [Date.now() / 1000, performance.now()];
      const folder = await folders.stage(order, scheduler.placing(order));
      const transferS = cluster.root === undefined ? 0 : (performance.now() - beganMs) / 1000;
      const batches = batchesOf(order, arraySize);
      const sent = batches.length > 1 ? await idsOf(order, batches) : [];
      const ids: string[] = [];
      for (const [i, batch] of batches.entries()) {
        const script = jobScript(folder, batch, scheduler.task);
        const job = { order, folder, script, name: batch.name, tasks: batch.parts.length };
        ids.push(sent[i] ?? (await scheduler.submit({ ...job, logOf: (task) => logOf(batch, task) })));
      }
      return { ids, arraySize, submittedAtS, transferS };
    },
    async find(order) {
      // If only some batches arrived, `start` sends the others.
      const ids = await idsOf(order, batchesOf(order, arraySize));
      return ids.every((id) => id !== undefined) ? { ids, arraySize } : undefined;
    },
    poll: (attempts) => watch.poll(attempts),
    async cancel({ order, handle }) {
      await folders.cancel(order);
      await remove(order, handle);
    },
    collect: ({ order }, how) => folders.collect(order, how),
    logs: ({ order }, query) => folders.logs(order, query),
    async release(order, handle) {
      const waitsMs = [...REMOVAL_WAITS_MS];
      while (await remove(order, handle)) {
        if (waitsMs.length === 0) throw new Error(`${name} still holds the job ${order.token}`);
        await sleep(waitsMs.shift());
      }
      await folders.release(order);
    },
    capacity: (resource) => scheduler.capacity(resource),
    async doctor(resources) {
      const reached = await reach(cluster);
      return reached.every(({ ok }) => ok) ? [...reached, ...(await scheduler.doctor(resources))] : reached;
    },
    close: () => cluster.host.close(),
  };
}

async function reach({ host, root }: Cluster): Promise<Finding[]> {
  const login = await finding(
    'login',
    `Make \`ssh ${host.name}\` work with no prompt: have its key in known_hosts, and yours in an agent or in "identityFile".`,
    async () => `${(await outputOf(host, ['id', '-un'])).trim()} on ${host.name}`,
  );
  if (!login.ok || root === undefined) return [login];
  const script = 'mkdir -p "$1" && cd "$1" && tar -cf ".probe.$$" --null -T /dev/null && rm ".probe.$$" && pwd';
  const folder = await finding(
    'folder for attempts',
    'Set "folder" to one that this account can write and that the nodes share, and have GNU or BSD tar installed.',
    async () => (await outputOf(host, ['sh', '-c', script, 'sh', root])).trim(),
  );
  return [login, folder];
}
