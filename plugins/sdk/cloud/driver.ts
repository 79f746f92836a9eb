import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { errorMessage, RefusedError, wallClock } from 'mapek/plugin';
import type { Clock, LogQuery, Order, PartOrder, PartReport } from 'mapek/plugin';
import type { Host } from '../kit/index.js';
import { hasNodes, type NodeGroup, type NodeGroupStatus } from './node-group.js';
import { PartRunner } from './part-runner.js';
import { AttemptStateFiles, type StateEntries } from './state-files.js';

const MAX_STAGING_FAILURES = 5;
/** How long collecting may keep failing on nodes that answer, before the part fails. */
const COLLECT_TIMEOUT_S = 600;
/** How long a poll waits for the steps that it started. The next poll reports those that take longer. */
const POLL_TIMEOUT_MS = 1000;
/** A check costs a login, so the interval between checks is this share of the time that the part has run. */
const CHECK_SHARE = 0.02;
const MAX_CHECK_INTERVAL_S = 60;

type Begun = StateEntries['begun-0'];
type Step = () => Promise<void>;

/** This process's state for one part. */
interface Task {
  order: Order;
  part: PartOrder;
  files: AttemptStateFiles;
  /** Cached state files, which never change once written. */
  begun?: Begun;
  ended?: PartReport;
  step?: Promise<void>;
  /** Set while consecutive steps fail: the latest error, and the time of the first. */
  failure?: { reason: string; sinceS: number };
  collectFailsSinceS?: number;
  stagingFailures: number;
  checkedAtS: number;
}

/**
 * Takes each part through staging, running and collecting. A poll starts the next step and does not wait for it, since
 * a transfer can take hours. After a restart, any step that the state files do not show as done is repeated.
 */
export class PartDriver {
  private readonly tasks = new Map<string, Task[]>();
  private readonly hosts = new Set<Host>();
  private readonly reads = pLimit(16);
  private readonly checks = pLimit(32);
  private readonly transfers = pLimit(8);
  private readonly frees = pLimit(4);
  private isClosed = false;

  constructor(private readonly clock: Clock = wallClock) {}

  /** `statuses` has one entry for each of the order's parts. */
  async poll(order: Order, statuses: readonly NodeGroupStatus[]): Promise<PartReport[]> {
    const written = this.reads(() => new AttemptStateFiles(order).names());
    const polls = this.tasksFor(order).map((task, i) =>
      // One attempt's damaged folder must not fail the poll of the others.
      this.pollPart(task, statuses[i]!, written).catch((error: unknown): PartReport => ({
        index: task.part.index,
        status: 'unknown',
        reason: errorMessage(error),
      })),
    );
    return Promise.all(polls);
  }

  /** Records the request. The next poll stops the parts. */
  async cancel(order: Order): Promise<void> {
    await new AttemptStateFiles(order).add('cancelled', true);
  }

  async logs(order: Order, query: LogQuery, statuses: readonly NodeGroupStatus[]): Promise<string> {
    const i = order.parts.findIndex(({ index }) => index === query.part);
    const group = statuses[i]?.group;
    if (!group || !hasNodes(group)) return '';
    return this.withRunner(group, { order, part: order.parts[i]! }, (runner) => runner.first.logs(runner.order, query));
  }

  /** No part of the order begins after this. */
  async release(order: Order): Promise<void> {
    await this.cancel(order);
    await new AttemptStateFiles(order).add('released', true);
    this.tasks.delete(order.token);
  }

  /** Aborts the steps that are under way. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.allSettled([...this.hosts].map((host) => host.close()));
    await Promise.all([...this.tasks.values()].flat().flatMap(({ step }) => step ?? []));
  }

  private tasksFor(order: Order): Task[] {
    const fresh = { order, files: new AttemptStateFiles(order), stagingFailures: 0, checkedAtS: 0 };
    const tasks = this.tasks.get(order.token) ?? order.parts.map((part) => ({ ...fresh, part }));
    this.tasks.set(order.token, tasks);
    return tasks;
  }

  private async pollPart(task: Task, status: NodeGroupStatus, written: Promise<Set<string>>): Promise<PartReport> {
    const wasIdle = !task.step;
    const names = await written;
    const step = await this.reads(() => this.nextStep(task, status, names));
    // A step that was under way while the state files were read may have done this one's work.
    if (step && wasIdle && !task.step) {
      task.step = step()
        .then(
          () => (task.failure = undefined),
          (error: unknown) => {
            task.failure = { reason: errorMessage(error), sinceS: task.failure?.sinceS ?? this.clock.nowS() };
          },
        )
        .finally(() => (task.step = undefined));
      await Promise.race([task.step, sleep(POLL_TIMEOUT_MS, undefined, { ref: false })]);
    }
    return partReport(task, status);
  }

  /** Ends the part if the listing alone shows that it is over. */
  private async nextStep(task: Task, { group, free }: NodeGroupStatus, names: Set<string>): Promise<Step | undefined> {
    const { files, part, failure } = task;
    if (names.has(`ended-${part.index}`)) task.ended ??= await files.read(`ended-${part.index}`);
    if (names.has(`begun-${part.index}`)) task.begun ??= await files.read(`begun-${part.index}`);
    const { begun, ended } = task;
    if (ended) return free && (() => this.frees(free));
    const isCancelled = names.has('cancelled');

    // A node that cannot be told to stop is deleted when the attempt is released.
    if (isCancelled && (!begun || !hasNodes(group) || failure)) return end(task, { status: 'cancelled' });
    if (!hasNodes(group)) return group.status === 'lost' || group.status === 'failed' ? end(task, group) : undefined;
    if (!begun) return () => this.withRunner(group, task, (runner) => this.begin(task, group, runner));
    if (!isCancelled && !failure && (group.isBusy ?? wasCheckedLately(task, begun))) return undefined;
    return () => this.check(task, group, begun);
  }

  private async begin(task: Task, group: NodeGroup, runner: PartRunner): Promise<void> {
    const times = await this.checks(() => group.checkReady(runner)).catch(async (error: unknown) => {
      const reason = `did not come up in time: ${errorMessage(error)}`;
      if (group.isOverdue && !this.isClosed) await end(task, { status: 'lost', reason });
      throw error;
    });
    try {
      const transferS = await this.transfers(timed, () => runner.stage());
      if (await task.files.read('cancelled')) return;
      const atS = wallClock.nowS();
      await group.begin(runner);
      await task.files.add(`begun-${runner.index}`, { atS, times: { ...times, transferS } });
      task.begun = await task.files.read(`begun-${runner.index}`);
    } catch (error) {
      const reason = `could not be set up: ${errorMessage(error)}`;
      const isLastTry = !this.isClosed && ++task.stagingFailures >= MAX_STAGING_FAILURES;
      if (error instanceof RefusedError) await end(task, { status: 'failed', reason });
      else if (isLastTry) await end(task, { status: 'lost', reason });
      throw error;
    }
  }

  /** Asks the first node for the part's status, and collects the part if it has ended. */
  private async check(task: Task, group: NodeGroup, { atS, times }: Begun): Promise<void> {
    let report: PartReport | undefined;
    try {
      await this.withRunner(group, task, async (runner) => {
        report = await this.checks(async () => {
          task.checkedAtS = wallClock.nowS();
          if (await task.files.read('cancelled')) await runner.first.cancel(runner.order);
          const seen = await runner.report();
          return seen.status === 'running' ? seen : group.refine(seen, runner, atS);
        });
        if (report.status === 'queued') return group.begin(runner);
        if (report.status === 'running') return;

        const mayResume = Boolean(task.order.keepsWork) && !['succeeded', 'cancelled'].includes(report.status);
        const collectS = await this.transfers(timed, () => runner.collect(mayResume));
        await end(task, { ...report, transferS: (times.transferS ?? 0) + collectS });
      });
    } catch (error) {
      if (this.isClosed) throw error;
      const nowS = this.clock.nowS();
      task.collectFailsSinceS = report && (task.collectFailsSinceS ?? nowS);
      if (report && (nowS - task.collectFailsSinceS! > COLLECT_TIMEOUT_S || error instanceof RefusedError)) {
        const reason = `its files could not be collected: ${errorMessage(error)}`;
        await end(task, { status: 'failed', runtimeS: report.runtimeS, reason });
      } else if (!report && nowS - (task.failure?.sinceS ?? nowS) >= (group.lostAfterS ?? Infinity)) {
        await end(task, { status: 'lost', reason: errorMessage(error) });
      }
      throw error;
    }
  }

  private async withRunner<T>(
    group: NodeGroup,
    { order, part }: Pick<Task, 'order' | 'part'>,
    act: (runner: PartRunner) => Promise<T>,
  ): Promise<T> {
    const connected = await group.connect();
    const nodes = connected.map(({ host, address }) => {
      const run: Host['run'] = (...args) =>
        this.isClosed ? Promise.reject(new Error('the backend is closed')) : host.run(...args);
      this.hosts.add(host);
      return { host: { ...host, run }, address };
    });
    try {
      return await act(new PartRunner(order, part, nodes, group));
    } finally {
      for (const { host } of connected) this.hosts.delete(host);
      await Promise.allSettled(connected.map(({ host }) => host.close()));
    }
  }
}

function partReport({ part: { index }, begun, ended, failure }: Task, { group }: NodeGroupStatus): PartReport {
  if (ended) return { ...begun?.times, ...ended };
  const reason = hasNodes(group) ? failure?.reason : group.reason;
  if (!begun) return { index, status: 'queued', reason };
  return hasNodes(group) && !reason
    ? { index, status: 'running', ...begun.times }
    : { index, status: 'unknown', reason };
}

/** If two controllers end one part, the first one's report stands. */
async function end(task: Task, report: Omit<PartReport, 'index'>): Promise<undefined> {
  const { files, part } = task;
  await files.add(`ended-${part.index}`, { index: part.index, ...report });
  task.ended = await files.read(`ended-${part.index}`);
}

function wasCheckedLately({ checkedAtS }: Task, { atS }: Begun): boolean {
  const nowS = wallClock.nowS();
  return Math.abs(nowS - checkedAtS) < Math.min(CHECK_SHARE * (nowS - atS), MAX_CHECK_INTERVAL_S);
}

async function timed(work: () => Promise<void>): Promise<number> {
  const beganMs = performance.now();
  await work();
  return (performance.now() - beganMs) / 1000;
}
