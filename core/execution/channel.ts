import { messageOf } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import type { Backend, Launched } from './backend.js';
import type { AttemptFact } from './fact.js';

const DEFAULT_POLL_S = 5;
const LONGEST_PAUSE_S = 60;
/** Enough to hide a slow answer, and few enough for an SSH server's default limit on new connections. */
const MOST_CALLS = 8;

/** The way to one backend: one poll for all its attempts, a bound on calls at once, and a shared back-off. */
export class Channel {
  /** The attempts to poll, by job. */
  readonly active = new Map<string, Launched>();
  private polledAtS = -Infinity;
  private isPolling = false;
  private failedPolls = 0;
  private calls = 0;
  private readonly callers: (() => void)[] = [];

  constructor(
    readonly backend: Backend,
    private readonly clock: Clock,
  ) {}

  /** How long to hold off after this many failures in a row. */
  pauseS(failures: number): number {
    const { pollS = DEFAULT_POLL_S } = this.backend;
    return failures ? Math.max(pollS, Math.min(Math.max(pollS, 0.01) * 2 ** (failures - 1), LONGEST_PAUSE_S)) : pollS;
  }

  get isDue(): boolean {
    const sinceS = this.clock.nowS() - this.polledAtS;
    // After the clock was set back, the last poll lies in the future.
    return !this.isPolling && this.active.size > 0 && (sinceS < 0 || this.clock.nowS() >= this.dueAtS);
  }

  get nextPollAtS(): number {
    return this.isPolling || !this.active.size || !this.pauseS(this.failedPolls) ? Infinity : this.dueAtS;
  }

  private get dueAtS(): number {
    return this.polledAtS + this.pauseS(this.failedPolls);
  }

  /** What one poll says, by job. A failed one says only that. */
  async poll(): Promise<[id: string, fact: AttemptFact][]> {
    const ids = new Map([...this.active].map(([id, { order }]) => [order.token, id]));
    this.isPolling = true;
    try {
      const reports = await this.backend.poll([...this.active.values()]);
      const known = reports.filter(({ token }) => ids.has(token));
      this.failedPolls = 0;
      return known.map((report) => [ids.get(report.token)!, { type: 'reported', ...report }]);
    } catch (error) {
      this.failedPolls++;
      return [...ids].map(([token, id]) => [id, { type: 'unreachable', token, reason: messageOf(error) }]);
    } finally {
      [this.isPolling, this.polledAtS] = [false, this.clock.nowS()];
    }
  }

  async call<T>(work: () => Promise<T>): Promise<T> {
    if (this.calls < MOST_CALLS) this.calls++;
    else await new Promise<void>((resolve) => this.callers.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.callers.shift();
      if (next) next();
      else this.calls--;
    }
  }
}
