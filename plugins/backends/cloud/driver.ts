import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import {
  RefusedError,
  wallClock,
  type LogQuery,
  type Order,
  type PartOrder,
  type PartReport,
} from '../../../core/index.js';
import { messageOf } from '../../../descriptors/index.js';
import type { Host } from '../kit/index.js';
import { Group, type Layout, type Node } from './group.js';
import { Journal, type Entries, type Times } from './journal.js';

const MOST_STAGING_FAILURES = 5;
/** How long a poll waits for the steps that it set off. The next poll reports those that take longer. */
const POLL_PATIENCE_MS = 1000;

type Begun = Entries['begun-0'];

/** The nodes of one part, once they all exist. */
export interface Berth extends Layout {
  connect(): Promise<Node[]>;
  /** Throws until the nodes can take a job, and then says how long that took. */
  arrive(group: Group): Promise<Times>;
  /** Whether to stop waiting for `arrive`. */
  isOverdue?: boolean;
  /** Whether the nodes should have ended by themselves, so that one that does not answer is given up. */
  isExpired?: boolean;
  /** Sets the staged part going. It may be called twice. */
  begin(group: Group): Promise<void>;
  /** Set where it is known without asking a node that the part still runs. */
  isBusy?: boolean;
  /** Adds what the backend knows to the word of a wrapper that is not running. */
  explain(report: PartReport, group: Group, begunAtS: number): Promise<PartReport>;
}

/** What a backend's listing shows of one part's nodes: a berth, or why there is none. */
export interface Sighting {
  place: Berth | { status: 'queued' | 'unknown' | 'lost'; reason?: string };
  /** Gives the nodes back. Missing if none is left. */
  free?: () => Promise<void>;
}

interface Task {
  step?: Promise<void>;
  /** Why the last step failed. */
  trouble?: string;
  stagingFailures: number;
}

/**
 * Takes each part from its empty nodes to its collected files. Polls set the steps off and do not wait for them,
 * since a transfer can take hours. A successor repeats any step that the journal does not show as done.
 */
export class PartDriver {
  private readonly tasks = new Map<string, Map<number, Task>>();
  private readonly hosts = new Set<Host>();
  private readonly reads = pLimit(16);
  private readonly checks = pLimit(32);
  private readonly transfers = pLimit(8);
  private readonly frees = pLimit(4);
  private isClosed = false;

  /** `sightings` has one entry for each of the order's parts. */
  async poll(order: Order, sightings: readonly Sighting[]): Promise<PartReport[]> {
    // One attempt's damaged folder must not fail the poll of the others.
    return this.drive(order, sightings).catch((error: unknown) =>
      order.parts.map(({ index }) => ({ index, status: 'unknown', reason: messageOf(error) })),
    );
  }

  private async drive(order: Order, sightings: readonly Sighting[]): Promise<PartReport[]> {
    const journal = new Journal(order);
    const look = (): Promise<PartReport[]> =>
      Promise.all(order.parts.map((part, i) => this.reads(() => this.reportOf(order, part, sightings[i]!, journal))));
    const steps = await Promise.all(
      order.parts.map((part, i) => this.reads(() => this.advance(order, part, sightings[i]!, journal))),
    );
    const patience = sleep(POLL_PATIENCE_MS, undefined, { ref: false });
    await Promise.race([Promise.all(steps.flatMap(({ step }) => step ?? [])), patience]);
    return look();
  }

  /** The next poll does the rest. */
  async cancel(order: Order): Promise<void> {
    await new Journal(order).add('cancelled', true);
  }

  async logs(order: Order, query: LogQuery, sightings: readonly Sighting[]): Promise<string> {
    const i = order.parts.findIndex(({ index }) => index === query.part);
    const place = sightings[i]?.place;
    if (!place || !('connect' in place) || !(await new Journal(order).read(`begun-${query.part}`))) return '';
    return this.on(place, order, order.parts[i]!, (group) => group.first.logs(group.order, query));
  }

  /** No part of the order begins after this. */
  async release(order: Order): Promise<void> {
    await this.cancel(order);
    await new Journal(order).add('released', true);
    this.tasks.delete(order.token);
  }

  /** Breaks off the steps that are under way. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.allSettled([...this.hosts].map((host) => host.close()));
    await Promise.all(
      [...this.tasks.values()].flatMap((tasks) => [...tasks.values()].flatMap(({ step }) => step ?? [])),
    );
  }

  private taskOf({ token }: Order, index: number): Task {
    const tasks = this.tasks.get(token) ?? new Map<number, Task>();
    this.tasks.set(token, tasks);
    if (!tasks.has(index)) tasks.set(index, { stagingFailures: 0 });
    return tasks.get(index)!;
  }

  private async reportOf(
    order: Order,
    { index }: PartOrder,
    { place }: Sighting,
    journal: Journal,
  ): Promise<PartReport> {
    const ended = await journal.read(`ended-${index}`);
    if (ended) return ended;
    const begun = await journal.read(`begun-${index}`);
    const reason = 'connect' in place ? this.taskOf(order, index).trouble : place.reason;
    if (!begun) return { index, status: 'queued', reason };
    return 'connect' in place && !reason
      ? { index, status: 'running', ...begun.times }
      : { index, status: 'unknown', reason };
  }

  /** Sets off the part's next step, and returns that unless an older one is still under way. */
  private async advance(
    order: Order,
    part: PartOrder,
    { place, free }: Sighting,
    journal: Journal,
  ): Promise<{ step?: Promise<void> }> {
    const { index } = part;
    const task = this.taskOf(order, index);
    const wasIdle = !task.step;
    const ended = await journal.read(`ended-${index}`);
    const begun = ended ? undefined : await journal.read(`begun-${index}`);
    const isCancelled = !ended && (await journal.read('cancelled'));
    const end = async (report: Omit<PartReport, 'index'>): Promise<void> => {
      await journal.add(`ended-${index}`, { index, ...begun?.times, ...report });
    };
    const run = (step: () => Promise<unknown>): { step?: Promise<void> } => {
      if (!wasIdle || task.step) return {};
      task.step = step()
        .then(
          () => (task.trouble = undefined),
          (error: unknown) => void (task.trouble = messageOf(error)),
        )
        .finally(() => (task.step = undefined));
      return task;
    };

    if (ended) return free ? run(() => this.frees(free)) : {};
    // A node that cannot be told to stop goes when the attempt is released.
    if (isCancelled && (!begun || !('connect' in place) || task.trouble)) await end({ status: 'cancelled' });
    else if (!('connect' in place)) {
      if (place.status === 'lost') await end(place);
    } else if (place.isExpired && task.trouble) await end({ status: 'lost', reason: task.trouble });
    else if (!begun) return run(() => this.on(place, order, part, (group) => this.begin(place, group, task, end)));
    else if (isCancelled || !place.isBusy) {
      return run(() => this.on(place, order, part, (group) => this.watch(place, group, begun, end, isCancelled)));
    }
    return {};
  }

  private async begin(berth: Berth, group: Group, task: Task, end: End): Promise<void> {
    const journal = new Journal(group.order);
    const arrival = await this.checks(() => berth.arrive(group)).catch(async (error: unknown) => {
      if (berth.isOverdue && !this.isClosed)
        await end({ status: 'lost', reason: `did not come up in time: ${messageOf(error)}` });
      throw error;
    });
    try {
      const transferS = await this.transfers(timed, () => group.stage());
      if (await journal.read('cancelled')) return;
      const atS = wallClock.nowS();
      await berth.begin(group);
      await journal.add(`begun-${group.index}`, { atS, times: { ...arrival, transferS } });
    } catch (error) {
      const reason = `could not be set up: ${messageOf(error)}`;
      if (error instanceof RefusedError) await end({ status: 'failed', reason });
      else if (!this.isClosed && ++task.stagingFailures >= MOST_STAGING_FAILURES) await end({ status: 'lost', reason });
      throw error;
    }
  }

  private async watch(berth: Berth, group: Group, begun: Begun, end: End, isCancelled = false): Promise<void> {
    const report = await this.checks(async () => {
      if (isCancelled) await group.first.cancel(group.order);
      const seen = await group.report();
      return seen.status === 'running' ? seen : berth.explain(seen, group, begun.atS);
    });
    if (report.status === 'queued') return berth.begin(group);
    if (report.status === 'running') return;

    const mayResume = report.status !== 'succeeded' && report.status !== 'cancelled';
    const collectS = await this.transfers(timed, () => group.collect(mayResume && Boolean(group.order.keepsWork)));
    await end({ ...report, transferS: (begun.times.transferS ?? 0) + collectS });
  }

  private async on<T>(berth: Berth, order: Order, part: PartOrder, act: (group: Group) => Promise<T>): Promise<T> {
    const nodes = await berth.connect();
    const untilClosed = (host: Host): Host => ({
      ...host,
      run: (...args) => (this.isClosed ? Promise.reject(new Error('the backend is closed')) : host.run(...args)),
    });
    for (const { host } of nodes) this.hosts.add(host);
    try {
      return await act(
        new Group(
          order,
          part,
          nodes.map((node) => ({ ...node, host: untilClosed(node.host) })),
          berth,
        ),
      );
    } finally {
      for (const { host } of nodes) this.hosts.delete(host);
      await Promise.allSettled(nodes.map(({ host }) => host.close()));
    }
  }
}

type End = (report: Omit<PartReport, 'index'>) => Promise<void>;

async function timed(work: () => Promise<void>): Promise<number> {
  const beganMs = performance.now();
  await work();
  return (performance.now() - beganMs) / 1000;
}
