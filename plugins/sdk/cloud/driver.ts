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

type PartStart = StateEntries['begun-0'];
type PartAction = () => Promise<void>;

/** This process's state for one part. */
interface DrivenPart {
  order: Order;
  part: PartOrder;
  files: AttemptStateFiles;
  /** Cached state files, which never change once written. */
  begun?: PartStart;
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
  private readonly states = new Map<string, DrivenPart[]>();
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
    const polls = this.statesFor(order).map((state, i) =>
      // One attempt's damaged folder must not fail the poll of the others.
      this.pollPart(state, statuses[i]!, written).catch((error: unknown): PartReport => ({
        index: state.part.index,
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
    this.states.delete(order.token);
  }

  /** Aborts the steps that are under way. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.allSettled([...this.hosts].map((host) => host.close()));
    await Promise.all([...this.states.values()].flat().flatMap(({ step }) => step ?? []));
  }

  private statesFor(order: Order): DrivenPart[] {
    const fresh = { order, files: new AttemptStateFiles(order), stagingFailures: 0, checkedAtS: 0 };
    const states = this.states.get(order.token) ?? order.parts.map((part) => ({ ...fresh, part }));
    this.states.set(order.token, states);
    return states;
  }

  private async pollPart(
    state: DrivenPart,
    status: NodeGroupStatus,
    written: Promise<Set<string>>,
  ): Promise<PartReport> {
    const wasIdle = !state.step;
    const names = await written;
    const step = await this.reads(() => this.nextStep(state, status, names));
    // A step that was under way while the state files were read may have done this one's work.
    if (step && wasIdle && !state.step) {
      state.step = step()
        .then(
          () => (state.failure = undefined),
          (error: unknown) => {
            state.failure = { reason: errorMessage(error), sinceS: state.failure?.sinceS ?? this.clock.nowS() };
          },
        )
        .finally(() => (state.step = undefined));
      await Promise.race([state.step, sleep(POLL_TIMEOUT_MS, undefined, { ref: false })]);
    }
    return partReport(state, status);
  }

  /** Ends the part if the listing alone shows that it is over. */
  private async nextStep(
    state: DrivenPart,
    { group, free }: NodeGroupStatus,
    names: Set<string>,
  ): Promise<PartAction | undefined> {
    const { files, part, failure } = state;
    if (names.has(`ended-${part.index}`)) state.ended ??= await files.read(`ended-${part.index}`);
    if (names.has(`begun-${part.index}`)) state.begun ??= await files.read(`begun-${part.index}`);
    const { begun, ended } = state;
    if (ended) return free && (() => this.frees(free));
    const isCancelled = names.has('cancelled');

    // A node that cannot be told to stop is deleted when the attempt is released.
    if (isCancelled && (!begun || !hasNodes(group) || failure)) return endPart(state, { status: 'cancelled' });
    if (!hasNodes(group))
      return group.status === 'lost' || group.status === 'failed' ? endPart(state, group) : undefined;
    if (!begun) return () => this.withRunner(group, state, (runner) => this.begin(state, group, runner));
    if (!isCancelled && !failure && (group.isBusy ?? wasCheckedLately(state, begun))) return undefined;
    return () => this.check(state, group, begun);
  }

  private async begin(state: DrivenPart, group: NodeGroup, runner: PartRunner): Promise<void> {
    const times = await this.checks(() => group.checkReady(runner)).catch(async (error: unknown) => {
      const reason = `did not come up in time: ${errorMessage(error)}`;
      if (group.isOverdue && !this.isClosed) await endPart(state, { status: 'lost', reason });
      throw error;
    });
    try {
      const transferS = await this.transfers(timed, () => runner.stage());
      if (await state.files.read('cancelled')) return;
      const atS = wallClock.nowS();
      await group.begin(runner);
      await state.files.add(`begun-${runner.index}`, { atS, times: { ...times, transferS } });
      state.begun = await state.files.read(`begun-${runner.index}`);
    } catch (error) {
      const reason = `could not be set up: ${errorMessage(error)}`;
      const isLastTry = !this.isClosed && ++state.stagingFailures >= MAX_STAGING_FAILURES;
      if (error instanceof RefusedError) await endPart(state, { status: 'failed', reason });
      else if (isLastTry) await endPart(state, { status: 'lost', reason });
      throw error;
    }
  }

  /** Asks the first node for the part's status, and collects the part if it has ended. */
  private async check(state: DrivenPart, group: NodeGroup, { atS, times }: PartStart): Promise<void> {
    let report: PartReport | undefined;
    try {
      await this.withRunner(group, state, async (runner) => {
        report = await this.checks(async () => {
          state.checkedAtS = wallClock.nowS();
          if (await state.files.read('cancelled')) await runner.first.cancel(runner.order);
          const seen = await runner.report();
          return seen.status === 'running' ? seen : group.refine(seen, runner, atS);
        });
        if (report.status === 'queued') return group.begin(runner);
        if (report.status === 'running') return;

        const mayResume = Boolean(state.order.keepsWork) && !['succeeded', 'cancelled'].includes(report.status);
        const collectS = await this.transfers(timed, () => runner.collect(mayResume));
        await endPart(state, { ...report, transferS: (times.transferS ?? 0) + collectS });
      });
    } catch (error) {
      if (this.isClosed) throw error;
      const nowS = this.clock.nowS();
      state.collectFailsSinceS = report && (state.collectFailsSinceS ?? nowS);
      if (report && (nowS - state.collectFailsSinceS! > COLLECT_TIMEOUT_S || error instanceof RefusedError)) {
        const reason = `its files could not be collected: ${errorMessage(error)}`;
        await endPart(state, { status: 'failed', runtimeS: report.runtimeS, reason });
      } else if (!report && nowS - (state.failure?.sinceS ?? nowS) >= (group.lostAfterS ?? Infinity)) {
        await endPart(state, { status: 'lost', reason: errorMessage(error) });
      }
      throw error;
    }
  }

  private async withRunner<T>(
    group: NodeGroup,
    { order, part }: Pick<DrivenPart, 'order' | 'part'>,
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

function partReport({ part: { index }, begun, ended, failure }: DrivenPart, { group }: NodeGroupStatus): PartReport {
  if (ended) return { ...begun?.times, ...ended };
  const reason = hasNodes(group) ? failure?.reason : group.reason;
  if (!begun) return { index, status: 'queued', reason };
  return hasNodes(group) && !reason
    ? { index, status: 'running', ...begun.times }
    : { index, status: 'unknown', reason };
}

/** If two controllers end one part, the first one's report stands. */
async function endPart(state: DrivenPart, report: Omit<PartReport, 'index'>): Promise<undefined> {
  const { files, part } = state;
  await files.add(`ended-${part.index}`, { index: part.index, ...report });
  state.ended = await files.read(`ended-${part.index}`);
}

function wasCheckedLately({ checkedAtS }: DrivenPart, { atS }: PartStart): boolean {
  const nowS = wallClock.nowS();
  return Math.abs(nowS - checkedAtS) < Math.min(CHECK_SHARE * (nowS - atS), MAX_CHECK_INTERVAL_S);
}

async function timed(work: () => Promise<void>): Promise<number> {
  const beganMs = performance.now();
  await work();
  return (performance.now() - beganMs) / 1000;
}
