import { match } from 'ts-pattern';
import { formatDuration, formatNumber } from '../../format.js';
import { combinedMeasures, hasEnded, openAttempt, PART_ENDS, partHasEnded } from '../../knowledge/job-state.js';
import type { Assignment, Attempt, JobState, JobStatus, PartState } from '../../knowledge/job-state.js';
import { attemptCost, sizeOf } from '../cost.js';
import type { AttemptReport } from './backend.js';
import type { AttemptEvent, BackendCall, CollectedPart, Effect, JobEvent } from './job-event.js';
import { failsExperiment, statusAfter } from './retries.js';

export interface Transition {
  job: JobState;
  effects: Effect[];
}

/** After this many starts that left no trace, the resource is taken to have no capacity. */
const MAX_LOST_STARTS = 5;
/** How many times a job leaves one queue for another after `maxWaitS`. */
const MAX_MOVES = 3;
/** How long a call may keep failing before the attempt goes on without it. */
const GIVE_UP_S = { cancel: 3600, collectCancelled: 60, collectRented: 3600, collect: 6 * 3600, release: 24 * 3600 };

const step = (job: JobState, ...effects: Effect[]): Transition => ({ job, effects });

/** A job's state machine. It is pure, so the same code runs in production, in dry runs and under injected faults. */
export function advance(job: JobState, event: JobEvent, nowS: number): Transition {
  if (hasEnded(job.status)) return step(job);
  const attempt = openAttempt(job);
  if ('token' in event) return attempt?.order.token === event.token ? onAnswer(job, attempt, event, nowS) : step(job);
  if (attempt && event.type === 'resumed') return resume(job, attempt, nowS);
  if (attempt) return event.type === 'cancel' && !job.isCancelling ? cancel(job, attempt, nowS) : step(job);

  const end = (status: JobStatus, reason?: string): Transition => step({ ...job, status, reason, endedAtS: nowS });
  if ('inputs' in event && event.inputs && !job.inputs) job = { ...job, inputs: event.inputs };
  switch (event.type) {
    case 'resumed':
      return job.isCancelling ? end('cancelled') : step(job, { type: 'plan' });
    case 'planned':
      return begin(job, event.assignment, nowS);
    case 'deferred':
      return step(event.reason === job.reason ? job : { ...job, reason: event.reason });
    case 'unplannable':
      return end('failed', event.reason);
    case 'cancel':
      return end('cancelled');
  }
}

/** A runner's implementation of the effects, real or simulated. */
export interface EffectHandlers {
  plan(job: JobState): void;
  call(job: JobState, call: BackendCall): void;
  remind(job: JobState, atS: number): void;
}

/** `learn` needs no handler, as it is part of the commit. */
export function performEffects({ job, effects }: Transition, handlers: EffectHandlers): void {
  for (const effect of effects) {
    if (effect.type === 'plan') handlers.plan(job);
    else if (effect.type === 'remind') handlers.remind(job, effect.atS);
    else if (effect.type !== 'learn') handlers.call(job, effect.type);
  }
}

function begin(job: JobState, assignment: Assignment, nowS: number): Transition {
  const parts = assignment.order.parts.map(({ index }): PartState => ({ index, status: 'queued' }));
  const attempt: Attempt = Object.assign(
    { number: job.attempts.length + 1, phase: 'starting' as const, createdAtS: nowS, parts },
    assignment,
  );
  const status = assignment.kind === 'merge' ? 'running' : 'queued';
  return step({ ...job, status, reason: undefined, attempts: [...job.attempts, attempt] }, { type: 'start' });
}

/** A call that is in progress cannot be interrupted, so the cancel takes effect when it answers or times out. */
function cancel(before: JobState, attempt: Attempt, nowS: number): Transition {
  const job = { ...before, isCancelling: true, cancelledAtS: before.cancelledAtS ?? nowS };
  if (attempt.phase !== 'active') return step(job);
  const timeout = { type: 'remind', atS: job.cancelledAtS + GIVE_UP_S.cancel } as const;
  return step(changed(job, { stopping: 'cancelled' }), { type: 'cancel' }, timeout);
}

function resume(job: JobState, attempt: Attempt, nowS: number): Transition {
  const { phase, stale, rents, backend, parts } = attempt;
  const failingS = stale ? nowS - stale.sinceS : -Infinity;
  if (job.isCancelling && nowS - (job.cancelledAtS ?? attempt.createdAtS) >= GIVE_UP_S.cancel) {
    const reason = `the backend "${backend}" did not confirm the cancel, so the job may still be running there`;
    if (phase !== 'releasing') return release(job, { end: 'cancelled', reason, isAbandoned: true });
    if (stale) return close(job, { ...attempt, reason: attempt.reason ?? reason }, nowS);
  }
  return match(phase)
    .with('starting', () => step(job, { type: 'find' }))
    .with('active', () => {
      if (job.isCancelling) return cancel(job, attempt, nowS);
      return attempt.stopping ? step(job, { type: 'cancel' }) : awaitMove(job, attempt, nowS);
    })
    .with('collecting', () => {
      if (job.isCancelling && failingS >= GIVE_UP_S.collectCancelled) return release(job, { end: 'cancelled' });
      if (failingS < (rents ? GIVE_UP_S.collectRented : GIVE_UP_S.collect)) return step(job, { type: 'collect' });
      const [end, reason] = [rents ? 'lost' : 'failed', `the outputs could not be fetched: ${stale!.reason}`] as const;
      return release(job, { parts: parts.map((part) => ({ ...part, status: end })), end, reason, isAbandoned: true });
    })
    .with('releasing', () =>
      failingS < GIVE_UP_S.release ? step(job, { type: 'release' }) : close(job, attempt, nowS),
    )
    .with('closed', () => step(job))
    .exhaustive();
}

/** The time at which a queued job is moved: after `maxWaitS`, if its plan had another candidate. */
function moveAtS(job: JobState, { isMovable, stopping, parts, createdAtS }: Attempt): number {
  const { maxWaitS } = job.descriptor.job;
  if (maxWaitS === undefined || !isMovable || stopping || parts.some(({ status }) => status !== 'queued'))
    return Infinity;
  return countEnds(job, 'waited-too-long') < MAX_MOVES ? createdAtS + maxWaitS : Infinity;
}

function awaitMove(job: JobState, attempt: Attempt, nowS: number): Transition {
  const atS = moveAtS(job, attempt);
  return nowS < atS && atS < Infinity ? step(job, { type: 'remind', atS }) : step(job);
}

function onAnswer(job: JobState, attempt: Attempt, event: AttemptEvent, nowS: number): Transition {
  const { phase, misses = 0 } = attempt;
  switch (event.type) {
    case 'started': {
      if (phase !== 'starting') return step(job);
      const next = changed({ ...job, reason: undefined }, { phase: 'active', handle: event.handle, stale: undefined });
      return (job.isCancelling ? cancel : awaitMove)(next, next.attempts.at(-1)!, nowS);
    }
    case 'absent':
      if (phase !== 'starting') return step(job);
      if (job.isCancelling) return release(job, { end: 'cancelled' });
      if (misses >= MAX_LOST_STARTS) return release(job, { end: 'no-capacity', reason: attempt.stale?.reason });
      return step(changed(job, { misses: misses + 1 }), { type: 'start' });
    case 'refused': {
      if (phase !== 'starting') return step(job);
      const { cause, reason } = event;
      if (cause !== 'quota') return release(job, { end: cause, reason });
      // Rented machines of a partial start must go. Otherwise, with nowhere else to try, the same start is repeated.
      const mayMove = attempt.isMovable && countEnds(job, 'no-capacity') < MAX_MOVES;
      if (attempt.rents || mayMove) return release(job, { end: 'no-capacity', reason, isOverQuota: true });
      return step(changed({ ...job, reason }, { misses: 0, stale: undefined }));
    }
    case 'reported': {
      if (phase !== 'active') return step(job);
      const next = applyReport(job, attempt, event, nowS);
      // Only after a fresh report: a status stored before a restart or an outage may show a running job as queued.
      if (nowS < moveAtS(next.job, next.job.attempts.at(-1)!)) return next;
      const reason = `still queued after ${formatDuration(job.descriptor.job.maxWaitS!)}`;
      return step(changed(next.job, { stopping: 'waited-too-long', reason }), { type: 'cancel' });
    }
    case 'unreachable': {
      const { sinceS = nowS, reason } = attempt.stale ?? {};
      return step(reason === event.reason ? job : changed(job, { stale: { reason: event.reason, sinceS } }));
    }
    case 'collected': {
      if (phase !== 'collecting') return step(job);
      const parts = withOutputs(attempt.parts, event.parts, event.transferS);
      return release(job, { parts, ...attemptEnd(attempt, parts) });
    }
    case 'released':
      return phase === 'releasing' ? close(job, { ...attempt, diskBytes: event.diskBytes }, nowS) : step(job);
  }
}

function applyReport(job: JobState, attempt: Attempt, report: AttemptReport, nowS: number): Transition {
  const { handle = attempt.handle } = report;
  const byIndex = new Map(report.parts.map((part) => [part.index, part]));
  const parts = attempt.parts.map((part) => {
    const news = byIndex.get(part.index);
    if (!news || partHasEnded(part.status) || (news.status === part.status && news.reason === part.reason)) return part;
    const next = { ...part, ...news, reason: news.reason };
    return news.status === 'running' ? { ...next, startedAtS: part.startedAtS ?? nowS } : next;
  });
  const isSame = parts.every((part, i) => part === attempt.parts[i]) && !attempt.stale;
  if (isSame && (handle === attempt.handle || JSON.stringify(handle) === JSON.stringify(attempt.handle)))
    return step(job);

  const some = (wanted: string): PartState | undefined => parts.find(({ status }) => status === wanted);
  // A part that is shorter than the interval between polls is never seen running.
  const ranS = combinedMeasures(parts).runtimeS ?? (some('running') && 0);
  const startedAtS = attempt.startedAtS ?? (ranS === undefined ? undefined : Math.max(attempt.createdAtS, nowS - ranS));
  const change = { parts, handle, startedAtS, stale: undefined };
  if (parts.every(({ status }) => partHasEnded(status))) {
    const status = job.status === 'queued' && attempt.stopping ? 'queued' : 'running';
    return step(changed({ ...job, status, reason: undefined }, { ...change, phase: 'collecting' }), {
      type: 'collect',
    });
  }
  const isQueued = attempt.kind === 'work' && parts.every(({ status }) => status === 'queued');
  const status = some('unknown') && !some('running') ? 'unknown' : isQueued ? 'queued' : 'running';
  const reason = some('running') ? undefined : (some('unknown') ?? some('queued'))?.reason;
  return step(changed({ ...job, status, reason }, change));
}

function withOutputs(parts: readonly PartState[], collected: CollectedPart[], transferS: number): PartState[] {
  const byIndex = new Map(collected.map((part) => [part.index, part]));
  return parts.map((before) => {
    const part = before.transferS === undefined ? before : { ...before, transferS: before.transferS + transferS };
    const { outputs, problem } = byIndex.get(part.index) ?? {};
    if (problem) return { ...part, status: 'failed', reason: problem };
    return outputs?.length ? { ...part, outputs } : part;
  });
}

/** An attempt ends as its worst part did. */
function attemptEnd(attempt: Attempt, parts: readonly PartState[]): Pick<Attempt, 'end' | 'reason'> {
  const end = PART_ENDS.find((worst) => parts.some(({ status }) => status === worst))!;
  if (end === 'succeeded') return { end, reason: undefined };
  if (attempt.stopping) return { end: attempt.stopping };
  const { index, reason, exitCode } = parts.find(({ status }) => status === end)!;
  const { timeLimitS, memoryGib } = attempt.order;
  const cause = match(end)
    .with('cancelled', () => 'cancelled from outside')
    .with('failed', () => (exitCode ? `exit code ${exitCode}` : 'failed'))
    .with('out-of-memory', () => `ran out of memory${memoryGib ? ` at ${formatNumber(memoryGib)} GiB` : ''}`)
    .with('timeout', () => `ran out of time${timeLimitS ? ` at ${formatDuration(timeLimitS)}` : ''}`)
    .with('lost', () => 'lost with its machine');
  const isStudy = (sizeOf(attempt.configuration).splits ?? 1) > 1;
  const subject = attempt.kind === 'merge' ? 'merge: ' : isStudy ? `part ${index}: ` : '';
  return { end, reason: subject + (reason ?? cause.exhaustive()) };
}

const release = (job: JobState, change: Partial<Attempt>): Transition =>
  step(changed(job, { ...change, phase: 'releasing', stale: undefined }), { type: 'release' });

/** Closes an attempt, and either ends the job or has it planned again. */
function close(before: JobState, open: Attempt, nowS: number): Transition {
  const attempt: Attempt = {
    ...open,
    phase: 'closed',
    closedAtS: nowS,
    stale: undefined,
    cost: attemptCost(open, nowS),
    failsExperiment: failsExperiment(before, open) || undefined,
  };
  const job = { ...before, attempts: before.attempts.with(-1, attempt) };
  const { status, reason } = statusAfter(job, attempt);
  if (hasEnded(status)) return step({ ...job, status, reason, endedAtS: nowS }, { type: 'learn' });
  return step({ ...job, status, reason }, { type: 'learn' }, { type: 'plan' });
}

const countEnds = ({ attempts }: JobState, wanted: Attempt['end']): number =>
  attempts.filter(({ end }) => end === wanted).length;

function changed(job: JobState, change: Partial<Attempt>): JobState {
  return { ...job, attempts: job.attempts.with(-1, { ...job.attempts.at(-1)!, ...change }) };
}
