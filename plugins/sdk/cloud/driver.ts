import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { errorMessage, RefusedError, wallClock } from 'mapek/plugin';
import type { LogQuery, Order, PartOrder, PartReport } from 'mapek/plugin';
import type { Host } from '../kit/index.js';
import { Group } from './group.js';
import { Journal, type Entries } from './journal.js';
import { isBerth, type Berth, type Sighting } from './sighting.js';

const MAX_STAGING_FAILURES = 5;
/** How long a poll waits for the steps that it set off. The next poll reports those that take longer. */
const POLL_PATIENCE_MS = 1000;
/** Asking a node costs a login, so a part is left alone for this share of the time that it has run. */
const CHECK_SHARE = 0.02;
const LONGEST_CHECK_GAP_S = 60;

type Begun = Entries['begun-0'];
type Step = () => Promise<void>;

/** One part, as this process knows it. */
interface Task {
  order: Order;
  part: PartOrder;
  journal: Journal;
  /** Its entries in the journal, which never change once they are there. */
  begun?: Begun;
  ended?: PartReport;
  step?: Promise<void>;
  /** Why the last step failed. */
  trouble?: string;
  stagingFailures: number;
  checkedAtS: number;
}

/**
 * Takes each part from its empty nodes to its collected files. Polls set the steps off and do not wait for them,
 * since a transfer can take hours. A successor repeats any step that the journal does not show as done.
 */
export class PartDriver {
  private readonly tasks = new Map<string, Task[]>();
  private readonly hosts = new Set<Host>();
  private readonly reads = pLimit(16);
  private readonly checks = pLimit(32);
  private readonly transfers = pLimit(8);
  private readonly frees = pLimit(4);
  private isClosed = false;

  /** `sightings` has one entry for each of the order's parts. */
  async poll(order: Order, sightings: readonly Sighting[]): Promise<PartReport[]> {
    const tasks = this.tasksOf(order);
    const written = this.reads(() => new Journal(order).names());
    const polls = tasks.map((task, i) =>
      // One attempt's damaged folder must not fail the poll of the others.
      this.pollPart(task, sightings[i]!, written).catch((error: unknown): PartReport => ({
        index: task.part.index,
        status: 'unknown',
        reason: errorMessage(error),
      })),
    );
    return Promise.all(polls);
  }

  /** The next poll does the rest. */
  async cancel(order: Order): Promise<void> {
    await new Journal(order).add('cancelled', true);
  }

  async logs(order: Order, query: LogQuery, sightings: readonly Sighting[]): Promise<string> {
    const i = order.parts.findIndex(({ index }) => index === query.part);
    const place = sightings[i]?.place;
    if (!place || !isBerth(place)) return '';
    return this.on(place, { order, part: order.parts[i]! }, (group) => group.first.logs(group.order, query));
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
    await Promise.all([...this.tasks.values()].flat().flatMap(({ step }) => step ?? []));
  }

  private tasksOf(order: Order): Task[] {
    if (!this.tasks.has(order.token)) {
      const fresh = { order, journal: new Journal(order), stagingFailures: 0, checkedAtS: 0 };
      this.tasks.set(
        order.token,
        order.parts.map((part) => ({ ...fresh, part })),
      );
    }
    return this.tasks.get(order.token)!;
  }

  private async pollPart(task: Task, sighting: Sighting, written: Promise<Set<string>>): Promise<PartReport> {
    const wasIdle = !task.step;
    const names = await written;
    const step = await this.reads(() => this.nextStep(task, sighting, names));
    // A step that was under way while the journal was read may have done this one's work.
    if (step && wasIdle && !task.step) {
      task.step = step()
        .then(
          () => (task.trouble = undefined),
          (error: unknown) => void (task.trouble = errorMessage(error)),
        )
        .finally(() => (task.step = undefined));
      await Promise.race([task.step, sleep(POLL_PATIENCE_MS, undefined, { ref: false })]);
    }
    return reportOf(task, sighting);
  }

  /** Ends the part if the listing alone shows that it is over. */
  private async nextStep(task: Task, { place, free }: Sighting, names: Set<string>): Promise<Step | undefined> {
    const { journal, part, trouble } = task;
    if (names.has(`ended-${part.index}`)) task.ended ??= await journal.read(`ended-${part.index}`);
    if (names.has(`begun-${part.index}`)) task.begun ??= await journal.read(`begun-${part.index}`);
    const { begun, ended } = task;
    if (ended) return free && (() => this.frees(free));
    const isCancelled = names.has('cancelled');

    // A node that cannot be told to stop goes when the attempt is released.
    if (isCancelled && (!begun || !isBerth(place) || trouble)) return end(task, { status: 'cancelled' });
    if (!isBerth(place)) return place.status === 'lost' ? end(task, place) : undefined;
    if (place.isExpired && trouble) return end(task, { status: 'lost', reason: trouble });
    if (!begun) return () => this.on(place, task, (group) => this.begin(task, place, group));
    if (!isCancelled && (place.isBusy ?? wasCheckedLately(task, begun))) return undefined;
    return () => this.on(place, task, (group) => this.check(task, place, group, begun));
  }

  private async begin(task: Task, berth: Berth, group: Group): Promise<void> {
    const arrival = await this.checks(() => berth.arrive(group)).catch(async (error: unknown) => {
      const reason = `did not come up in time: ${errorMessage(error)}`;
      if (berth.isOverdue && !this.isClosed) await end(task, { status: 'lost', reason });
      throw error;
    });
    try {
      const transferS = await this.transfers(timed, () => group.stage());
      if (await task.journal.read('cancelled')) return;
      const atS = wallClock.nowS();
      await berth.begin(group);
      await task.journal.add(`begun-${group.index}`, { atS, times: { ...arrival, transferS } });
      task.begun = await task.journal.read(`begun-${group.index}`);
    } catch (error) {
      const reason = `could not be set up: ${errorMessage(error)}`;
      const isHopeless = !this.isClosed && ++task.stagingFailures >= MAX_STAGING_FAILURES;
      if (error instanceof RefusedError) await end(task, { status: 'failed', reason });
      else if (isHopeless) await end(task, { status: 'lost', reason });
      throw error;
    }
  }

  private async check(task: Task, berth: Berth, group: Group, { atS, times }: Begun): Promise<void> {
    const report = await this.checks(async () => {
      if (await task.journal.read('cancelled')) await group.first.cancel(group.order);
      const seen = await group.report();
      task.checkedAtS = wallClock.nowS();
      return seen.status === 'running' ? seen : berth.explain(seen, group, atS);
    });
    if (report.status === 'queued') return berth.begin(group);
    if (report.status === 'running') return;

    const mayResume = Boolean(task.order.keepsWork) && report.status !== 'succeeded' && report.status !== 'cancelled';
    const collectS = await this.transfers(timed, () => group.collect(mayResume));
    await end(task, { ...report, transferS: (times.transferS ?? 0) + collectS });
  }

  private async on<T>(
    berth: Berth,
    { order, part }: Pick<Task, 'order' | 'part'>,
    act: (group: Group) => Promise<T>,
  ): Promise<T> {
    const connected = await berth.connect();
    const nodes = connected.map(({ host, address }) => {
      const run: Host['run'] = (...args) =>
        this.isClosed ? Promise.reject(new Error('the backend is closed')) : host.run(...args);
      this.hosts.add(host);
      return { host: { ...host, run }, address };
    });
    try {
      return await act(new Group(order, part, nodes, berth));
    } finally {
      for (const { host } of connected) this.hosts.delete(host);
      await Promise.allSettled(connected.map(({ host }) => host.close()));
    }
  }
}

function reportOf({ part: { index }, begun, ended, trouble }: Task, { place }: Sighting): PartReport {
  if (ended) return { ...begun?.times, ...ended };
  const reason = isBerth(place) ? trouble : place.reason;
  if (!begun) return { index, status: 'queued', reason };
  return isBerth(place) && !reason
    ? { index, status: 'running', ...begun.times }
    : { index, status: 'unknown', reason };
}

/** The first end that any controller writes stands. */
async function end(task: Task, report: Omit<PartReport, 'index'>): Promise<undefined> {
  const { journal, part } = task;
  await journal.add(`ended-${part.index}`, { index: part.index, ...report });
  task.ended = await journal.read(`ended-${part.index}`);
}

function wasCheckedLately({ checkedAtS }: Task, { atS }: Begun): boolean {
  const nowS = wallClock.nowS();
  return Math.abs(nowS - checkedAtS) < Math.min(CHECK_SHARE * (nowS - atS), LONGEST_CHECK_GAP_S);
}

async function timed(work: () => Promise<void>): Promise<number> {
  const beganMs = performance.now();
  await work();
  return (performance.now() - beganMs) / 1000;
}
