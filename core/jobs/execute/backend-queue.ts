import FlatQueue from 'flatqueue';
import { errorMessage } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { Backend, LaunchedAttempt } from './backend.js';
import type { AttemptEvent, Call } from './job-event.js';
import type { JobState } from '../../knowledge/job-state.js';

const DEFAULT_POLL_S = 5;
const LONGEST_PAUSE_S = 60;
/** Enough to hide a slow answer, and few enough for an SSH server's default limit on new connections. */
const MAX_CALLS = 8;
/** When one call fails for this many jobs in a row, the fault is the backend's and not theirs. */
const WITNESSES = 3;
/** What frees a machine goes before what takes one. */
const PRECEDENCE: Call[] = ['cancel', 'release', 'collect', 'find', 'start'];

/** The jobs that wait to make one kind of call. */
interface Lane {
  waiting: FlatQueue<JobState>;
  /** Those for which it has failed since it last succeeded. */
  failed: Set<string>;
  pauses: number;
  opensAtS: number;
}

/** The way to one backend: one poll for all its attempts, a bound on calls at once, and a shared back-off. */
export class Channel {
  /** The attempts to poll, by job. */
  readonly active = new Map<string, LaunchedAttempt>();
  private pollAtS = -Infinity;
  private isPolling = false;
  private failedPolls = 0;
  private calls = 0;
  private arrivals = 0;
  private readonly lanes = new Map<Call, Lane>(
    PRECEDENCE.map((call) => [call, { waiting: new FlatQueue(), failed: new Set(), pauses: 0, opensAtS: -Infinity }]),
  );

  constructor(
    readonly backend: Backend,
    private readonly clock: Clock,
  ) {}

  /** How long to hold off after this many failures in a row. */
  pauseS(failures: number): number {
    const { pollS = DEFAULT_POLL_S } = this.backend;
    return failures ? Math.max(pollS, Math.min(Math.max(pollS, 0.01) * 2 ** (failures - 1), LONGEST_PAUSE_S)) : pollS;
  }

  get isPollDue(): boolean {
    return !this.isPolling && this.active.size > 0 && this.clock.nowS() >= this.pollAtS;
  }

  get nextAtS(): number {
    let atS = this.isPolling || !this.active.size || !this.pauseS(this.failedPolls) ? Infinity : this.pollAtS;
    for (const { waiting, opensAtS } of this.calls < MAX_CALLS ? this.lanes.values() : []) {
      if (waiting.length) atS = Math.min(atS, opensAtS);
    }
    return atS;
  }

  endPauses(): void {
    this.pollAtS = -Infinity;
    for (const lane of this.lanes.values()) lane.opensAtS = -Infinity;
  }

  /** What one poll says, by job. A failed one says only that. */
  async poll(): Promise<[id: string, fact: AttemptEvent][]> {
    const ids = new Map<string, string>();
    for (const [id, { order }] of this.active) ids.set(order.token, id);
    this.isPolling = true;
    try {
      const reports = await this.backend.poll([...this.active.values()]);
      const known = reports.filter(({ token }) => ids.has(token));
      this.failedPolls = 0;
      return known.map((report) => [ids.get(report.token)!, { type: 'reported', ...report }]);
    } catch (error) {
      this.failedPolls++;
      return [...ids].map(([token, id]) => [id, { type: 'unreachable', token, reason: errorMessage(error) }]);
    } finally {
      [this.isPolling, this.pollAtS] = [false, this.clock.nowS() + this.pauseS(this.failedPolls)];
    }
  }

  enqueue(call: Call, job: JobState): void {
    this.lanes.get(call)!.waiting.push(job, this.arrivals++);
  }

  /** Takes out the calls that may be made now. Each must be followed by `finished`. */
  *turns(): Generator<[Call, JobState]> {
    for (const [call, { waiting, opensAtS }] of this.lanes) {
      while (waiting.length && this.calls < MAX_CALLS && this.clock.nowS() >= opensAtS) {
        this.calls++;
        yield [call, waiting.pop()!];
      }
    }
  }

  finished(call: Call, id: string, hasFailed: boolean): void {
    const [lane, nowS] = [this.lanes.get(call)!, this.clock.nowS()];
    this.calls--;
    if (!hasFailed) {
      lane.failed.clear();
      lane.pauses = 0;
    } else if (lane.failed.add(id).size >= WITNESSES && nowS >= lane.opensAtS) {
      lane.opensAtS = nowS + this.pauseS(++lane.pauses);
    }
  }
}
