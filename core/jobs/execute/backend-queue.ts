import FlatQueue from 'flatqueue';
import { errorMessage } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import { backoff, type PendingTasks } from '../../concurrency.js';
import { formatDuration } from '../../format.js';
import type { JobState } from '../../knowledge/job-state.js';
import type { Backend, LaunchedAttempt } from './backend.js';
import { callBackend, pollBackend } from './backend-calls.js';
import type { AttemptEvent, BackendCall } from './job-event.js';
import type { Workspace } from './workspace.js';

const DEFAULT_POLL_S = 5;
const MAX_BACKOFF_S = 60;
/** Enough to hide a slow answer, and few enough for an SSH server's default limit on new connections. */
const MAX_CONCURRENT_CALLS = 8;
/** When one kind of call fails for this many jobs in a row, the circuit breaker opens and all jobs back off. */
const BREAKER_THRESHOLD = 3;
/** A call that takes longer counts as failed and frees its slot. Its answer is still used if it comes. */
const CALL_TIMEOUT_S = 300;
/** `start` and `collect` move files, so a slow one is not repeated before this. */
const TRANSFER_TIMEOUT_S = 6 * 3600;
/** Calls that free a machine go before calls that take one. */
const PRECEDENCE: BackendCall[] = ['cancel', 'release', 'collect', 'find', 'start'];

export interface BackendQueueDeps {
  workspace: Workspace;
  clock: Clock;
  tasks: PendingTasks;
  /** The job's latest state, while the runner has it. */
  current(id: string): JobState | undefined;
  onAnswer(id: string, event: AttemptEvent): void;
  retryAt(job: JobState, atS: number): void;
  wake(): void;
}

/** The jobs that wait to make one kind of call, and that call's circuit breaker. */
interface CallQueue {
  /** By owner. Owners take turns. */
  waiting: Map<string, FlatQueue<JobState>>;
  failedIds: Set<string>;
  trips: number;
  opensAtS: number;
}

interface PendingCall {
  startedAtS: number;
  onTimeout(): void;
  /** Stops `tick` and `close` from waiting for the call. */
  detach(): void;
}

/** All calls to one backend: one poll for all its attempts, a bound on concurrent calls, timeouts and backoff. */
export class BackendQueue {
  /** The attempts to poll, by job id. */
  readonly active = new Map<string, LaunchedAttempt>();
  private isStopped = false;
  private pollAtS = -Infinity;
  private poll?: PendingCall;
  private failedPolls = 0;
  private arrivals = 0;
  private readonly calls = new Set<PendingCall>();
  private readonly failures = new Map<string, number>();
  /** The jobs whose `start` or `collect` has timed out and may still be moving files, with when it began. */
  private readonly slowTransfers = new Map<string, number>();
  /** The owners whose starts meet a submit limit or a quota. Only their own starts back off. */
  private readonly overQuota = new Map<string, { failures: number; untilS: number }>();
  private readonly queues = new Map<BackendCall, CallQueue>(
    PRECEDENCE.map((call) => [call, { waiting: new Map(), failedIds: new Set(), trips: 0, opensAtS: -Infinity }]),
  );

  constructor(
    private readonly backend: Backend,
    private readonly deps: BackendQueueDeps,
  ) {}

  get nextAtS(): number {
    let atS = this.poll || !this.active.size || !this.delayS(this.failedPolls) ? Infinity : this.pollAtS;
    for (const { startedAtS } of this.pending()) atS = Math.min(atS, startedAtS + CALL_TIMEOUT_S);
    for (const [call, { waiting }] of this.calls.size < MAX_CONCURRENT_CALLS ? this.queues : []) {
      for (const owner of waiting.keys()) atS = Math.min(atS, this.opensAtS(call, owner));
    }
    return atS;
  }

  enqueue(job: JobState, call: BackendCall): void {
    const nowS = this.deps.clock.nowS();
    const isTransferring = nowS < (this.slowTransfers.get(job.id) ?? -Infinity) + TRANSFER_TIMEOUT_S;
    if (isTransferring && call !== 'release') return this.deps.retryAt(job, nowS + CALL_TIMEOUT_S);
    const { waiting } = this.queues.get(call)!;
    if (!waiting.has(job.owner)) waiting.set(job.owner, new FlatQueue());
    waiting.get(job.owner)!.push(job, this.arrivals++);
    this.startCalls();
  }

  runDue(isClockSetBack: boolean): void {
    const nowS = this.deps.clock.nowS();
    if (isClockSetBack) {
      for (const queue of this.queues.values()) queue.opensAtS = this.pollAtS = -Infinity;
      this.overQuota.clear();
    }
    for (const call of this.pending()) if (nowS >= call.startedAtS + CALL_TIMEOUT_S) call.onTimeout();
    if (!this.poll && this.active.size && nowS >= this.pollAtS) this.startPoll();
    this.startCalls();
  }

  /** Called when a job's attempt has closed. */
  forget(id: string): void {
    for (const byJob of [this.active, this.failures, this.slowTransfers]) byJob.delete(id);
  }

  detachCalls(): void {
    for (const call of this.pending()) call.detach();
  }

  stop(): void {
    this.isStopped = true;
  }

  private pending(): PendingCall[] {
    return this.poll ? [this.poll, ...this.calls] : [...this.calls];
  }

  private delayS(failures: number): number {
    const { pollS = DEFAULT_POLL_S } = this.backend;
    return failures ? Math.max(pollS, backoff(failures, Math.max(pollS, 0.01), MAX_BACKOFF_S)) : pollS;
  }

  private track(work: Promise<void>, onTimeout: (reason: string) => void, method: string): PendingCall {
    const { tasks, clock } = this.deps;
    const detach = tasks.add(work.finally(() => this.deps.wake()));
    const reason = (): string =>
      `the backend "${this.backend.name}" has not answered ${method}() in ${formatDuration(CALL_TIMEOUT_S)}`;
    return { startedAtS: clock.nowS(), detach, onTimeout: () => (detach(), onTimeout(reason())) };
  }

  private startPoll(): void {
    const ids = new Map([...this.active].map(([id, { order }]) => [order.token, id]));
    const finish = (events: AttemptEvent[], hasFailed: boolean): void => {
      if (this.poll !== poll) return;
      this.failedPolls = hasFailed ? this.failedPolls + 1 : 0;
      [this.poll, this.pollAtS] = [undefined, this.deps.clock.nowS() + this.delayS(this.failedPolls)];
      for (const event of events) if (ids.has(event.token)) this.deps.onAnswer(ids.get(event.token)!, event);
    };
    const fail = (reason: string): void =>
      finish(
        [...ids.keys()].map((token) => ({ type: 'unreachable', token, reason })),
        true,
      );
    const answered = pollBackend(this.backend, [...this.active.values()]).then(
      (events) => finish(events, false),
      (error) => fail(errorMessage(error)),
    );
    const poll = (this.poll = this.track(answered, fail, 'poll'));
  }

  private opensAtS(call: BackendCall, owner: string): number {
    return Math.max(
      this.queues.get(call)!.opensAtS,
      (call === 'start' && this.overQuota.get(owner)?.untilS) || -Infinity,
    );
  }

  private startCalls(): void {
    for (const [call, { waiting }] of this.isStopped ? [] : this.queues) {
      // An owner who has more jobs goes to the back of the map, where this loop reaches it again.
      for (const [owner, jobs] of waiting) {
        if (this.calls.size >= MAX_CONCURRENT_CALLS) return;
        if (this.deps.clock.nowS() < this.opensAtS(call, owner)) continue;
        const job = jobs.pop()!;
        waiting.delete(owner);
        if (jobs.length) waiting.set(owner, jobs);
        this.startCall(job, call);
      }
    }
  }

  private startCall(job: JobState, wanted: BackendCall): void {
    const { deps, backend } = this;
    const attempt = job.attempts.at(-1)!;
    // The job may have been cancelled while its start was queued.
    const call = wanted === 'start' && deps.current(job.id)?.isCancelling ? 'find' : wanted;
    const finish = (event: AttemptEvent | undefined): void => {
      const isOnTime = this.calls.delete(pending);
      if (!isOnTime) this.slowTransfers.delete(job.id);
      if (isOnTime) this.recordResult(job, call, event);
      const { order, phase } = deps.current(job.id)?.attempts.at(-1) ?? {};
      const isGivenUp = order?.token !== attempt.order.token || phase === 'releasing' || phase === 'closed';
      // The attempt was released while its start hung, so the late start's machines are released too.
      if (!isOnTime && !this.isStopped && event?.type === 'started' && isGivenUp)
        deps.tasks.add(backend.release(attempt.order, event.handle));
      if (!this.failedPolls) this.pollAtS = Math.min(this.pollAtS, deps.clock.nowS() + this.delayS(0));
      if (event) deps.onAnswer(job.id, event);
      this.startCalls();
    };
    const onTimeout = (reason: string): void => {
      if (call === 'start' || call === 'collect') this.slowTransfers.set(job.id, pending.startedAtS);
      finish({ type: 'unreachable', token: attempt.order.token, reason });
    };
    const pending = this.track(callBackend(call, attempt, backend, deps.workspace).then(finish), onTimeout, call);
    this.calls.add(pending);
  }

  private recordResult(job: JobState, call: BackendCall, event: AttemptEvent | undefined): void {
    const [queue, nowS] = [this.queues.get(call)!, this.deps.clock.nowS()];
    const isOverQuota = event?.type === 'refused' && event.cause === 'quota';
    if (!isOverQuota && event?.type !== 'unreachable') {
      if (call === 'start') this.overQuota.delete(job.owner);
      queue.failedIds.clear();
      queue.trips = 0;
      // A `find` succeeds between any two failed starts.
      if (call !== 'find') this.failures.delete(job.id);
      return;
    }
    if (isOverQuota) {
      const { failures = 0, untilS = -Infinity } = this.overQuota.get(job.owner) ?? {};
      if (nowS >= untilS)
        this.overQuota.set(job.owner, { failures: failures + 1, untilS: nowS + this.delayS(failures + 1) });
    } else if (queue.failedIds.add(job.id).size >= BREAKER_THRESHOLD && nowS >= queue.opensAtS) {
      queue.opensAtS = nowS + this.delayS(++queue.trips);
    }
    const failures = (this.failures.get(job.id) ?? 0) + 1;
    if (this.deps.current(job.id)) this.failures.set(job.id, failures);
    this.deps.retryAt(job, nowS + this.delayS(failures));
  }
}
