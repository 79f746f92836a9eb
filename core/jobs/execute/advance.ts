import { match } from 'ts-pattern';
import { formatDuration } from '../../format.js';
import type { PartReport, PartStatus } from './backend.js';
import { close, verdictOn } from './finalize.js';
import type { AttemptEvent, CollectedPart, Effect, JobEvent } from './job-event.js';
import { hasEnded, openAttempt, partHasEnded } from '../../knowledge/job-state.js';
import type { Assignment, Attempt, JobState, JobStatus, PartState } from '../../knowledge/job-state.js';

export interface Step {
  job: JobState;
  effects: Effect[];
}

/** After this many starts that left no trace, the resource is taken to have no room. */
const MAX_MISSES = 5;
/** How long rented machines are kept for the sake of outputs that cannot be fetched. */
const COLLECTING_PATIENCE_S = 3600;
/** How many times a job leaves a queue for another. */
const MAX_MOVES = 3;

const step = (job: JobState, ...effects: Effect[]): Step => ({ job, effects });

/** A job's life. Pure, so that the same code runs in production, in simulated time and under injected faults. */
export function advance(job: JobState, fact: JobEvent, nowS: number): Step {
  if (hasEnded(job.status)) return step(job);
  const attempt = openAttempt(job);
  if ('token' in fact) return attempt?.order.token === fact.token ? onAttempt(job, attempt, fact, nowS) : step(job);
  const end = (status: JobStatus, reason?: string): Step => step({ ...job, status, reason, endedAtS: nowS });

  if (!attempt) {
    return match(fact)
      .with({ type: 'resumed' }, () => (job.isCancelling ? end('cancelled') : step(job, { type: 'plan' })))
      .with({ type: 'planned' }, ({ assignment }) => begin(job, assignment, nowS))
      .with({ type: 'deferred' }, ({ reason }) => step(reason === job.reason ? job : { ...job, reason }))
      .with({ type: 'unplannable' }, ({ reason }) => end('failed', reason))
      .with({ type: 'cancel' }, () => end('cancelled'))
      .exhaustive();
  }
  return match(fact.type)
    .with('resumed', () => resume(job, attempt, nowS))
    .with('cancel', () => (job.isCancelling ? step(job) : cancel({ ...job, isCancelling: true }, attempt)))
    .with('planned', 'deferred', 'unplannable', () => step(job))
    .exhaustive();
}

function begin(job: JobState, assignment: Assignment, nowS: number): Step {
  const attempt: Attempt = {
    ...assignment,
    number: job.attempts.length + 1,
    phase: 'starting',
    createdAtS: nowS,
    parts: assignment.order.parts.map(({ index }) => ({ index, status: 'queued' })),
  };
  return step({ ...job, status: 'queued', reason: undefined, attempts: [...job.attempts, attempt] }, { type: 'start' });
}

/** A start that is under way cannot be stopped: its answer will find `isCancelling`. */
function cancel(job: JobState, attempt: Attempt): Step {
  if (attempt.phase !== 'active') return step(job);
  return step(changed(job, { stopping: 'cancelled' }), { type: 'cancel' });
}

function resume(job: JobState, attempt: Attempt, nowS: number): Step {
  return match(attempt.phase)
    .with('starting', () => step(job, { type: 'find' }))
    .with('active', () => (attempt.stopping ? step(job, { type: 'cancel' }) : watchQueue(job, attempt, nowS)))
    .with('collecting', () => step(job, { type: 'collect' }))
    .with('releasing', () => step(job, { type: 'release' }))
    .with('closed', () => step(job))
    .exhaustive();
}

/** When a job gives up its place in a queue: after `maxWaitS`, where there is somewhere else to go. */
function movesAtS(job: JobState, { isMovable, stopping, parts, createdAtS }: Attempt): number {
  const { maxWaitS } = job.descriptor.job;
  if (maxWaitS === undefined || !isMovable || stopping || parts.some(({ status }) => status !== 'queued'))
    return Infinity;
  const moves = job.attempts.filter(({ end }) => end === 'waited-too-long').length;
  return moves < MAX_MOVES ? createdAtS + maxWaitS : Infinity;
}

function watchQueue(job: JobState, attempt: Attempt, nowS: number): Step {
  const atS = movesAtS(job, attempt);
  return nowS < atS && atS < Infinity ? step(job, { type: 'remind', atS }) : step(job);
}

/** Only on a fresh report: what was stored before a restart or an outage may call a running job queued. */
function moveIfDue({ job, effects }: Step, nowS: number): Step {
  if (nowS < movesAtS(job, job.attempts.at(-1)!)) return { job, effects };
  const reason = `still queued after ${formatDuration(job.descriptor.job.maxWaitS!)}`;
  return step(changed(job, { stopping: 'waited-too-long', reason }), { type: 'cancel' });
}

function onAttempt(job: JobState, attempt: Attempt, fact: AttemptEvent, nowS: number): Step {
  const { phase, misses = 0 } = attempt;
  const release = (change: Partial<Attempt>): Step =>
    step(changed(job, { ...change, phase: 'releasing', stale: undefined }), { type: 'release' });

  switch (fact.type) {
    case 'started': {
      if (phase !== 'starting') break;
      const next = changed(job, { phase: 'active', handle: fact.handle, stale: undefined });
      return (job.isCancelling ? cancel : watchQueue)(next, next.attempts.at(-1)!, nowS);
    }
    case 'absent':
      if (phase !== 'starting') break;
      if (job.isCancelling) return release({ end: 'cancelled' });
      if (misses >= MAX_MISSES) return release({ end: 'no-capacity', reason: attempt.stale?.reason });
      return step(changed(job, { misses: misses + 1 }), { type: 'start' });
    case 'refused':
      if (phase !== 'starting') break;
      return release({ end: fact.end, reason: fact.reason });
    case 'reported':
      if (phase !== 'active') break;
      return moveIfDue(report(job, attempt, fact.parts, fact.handle), nowS);
    case 'unreachable': {
      const { sinceS = nowS, reason } = attempt.stale ?? {};
      if (phase === 'collecting' && attempt.rents && nowS - sinceS > COLLECTING_PATIENCE_S) {
        const parts = attempt.parts.map((part) => ({ ...part, status: 'lost' as const }));
        return release({ parts, end: 'lost', reason: `the outputs could not be fetched: ${fact.reason}` });
      }
      return step(reason === fact.reason ? job : changed(job, { stale: { reason: fact.reason, sinceS } }));
    }
    case 'collected': {
      if (phase !== 'collecting') break;
      const parts = withOutputs(attempt.parts, fact.parts).map((part) =>
        part.transferS === undefined ? part : { ...part, transferS: part.transferS + fact.transferS },
      );
      return release({ parts, ...verdictOn(attempt, parts) });
    }
    case 'released':
      if (phase !== 'releasing') break;
      return close(job, attempt, nowS);
  }
  return step(job);
}

function report(job: JobState, attempt: Attempt, reports: PartReport[], handle = attempt.handle): Step {
  const byIndex = new Map(reports.map((part) => [part.index, part]));
  const parts = attempt.parts.map((part) => {
    const news = byIndex.get(part.index);
    if (!news || partHasEnded(part.status)) return part;
    const { status, reason } = isKnown(news.status)
      ? news
      : { status: 'unknown' as const, reason: `the backend reports "${String(news.status)}"` };
    return status === part.status && reason === part.reason ? part : sound({ ...part, ...news, status, reason });
  });
  const isSame = parts.every((part, i) => part === attempt.parts[i]) && !attempt.stale;
  if (isSame && (handle === attempt.handle || JSON.stringify(handle) === JSON.stringify(attempt.handle)))
    return step(job);

  const change = { parts, handle, stale: undefined };
  if (parts.every(({ status }) => partHasEnded(status))) {
    const status = job.status === 'queued' && attempt.stopping ? 'queued' : 'running';
    return step({ ...changed(job, { ...change, phase: 'collecting' }), status }, { type: 'collect' });
  }
  const some = (wanted: string): boolean => parts.some(({ status }) => status === wanted);
  const isQueued = parts.every(({ status }) => status === 'queued');
  const status = some('unknown') && !some('running') ? 'unknown' : isQueued ? 'queued' : 'running';
  return step({ ...changed(job, change), status });
}

const isKnown = (status: PartStatus): boolean => partHasEnded(status) || /^(queued|running|unknown)$/.test(status);

const MEASURES = ['runtimeS', 'peakMemoryGib', 'cpuS', 'waitS', 'bootS', 'transferS'] as const;

/** Drops what cannot have been measured, such as a negative time after a clock was set back. */
function sound(part: PartState): PartState {
  for (const key of MEASURES) if (!(part[key]! >= 0 && part[key]! < Infinity)) delete part[key];
  return part;
}

function withOutputs(parts: readonly PartState[], collected: CollectedPart[]): PartState[] {
  const byIndex = new Map(collected.map((part) => [part.index, part]));
  return parts.map((part) => {
    const { outputs, missing = [] } = byIndex.get(part.index) ?? {};
    if (missing.length) return { ...part, status: 'failed', reason: `no output matches ${missing.join(', ')}` };
    return outputs?.length ? { ...part, outputs } : part;
  });
}

function changed(job: JobState, change: Partial<Attempt>): JobState {
  return { ...job, attempts: job.attempts.with(-1, { ...job.attempts.at(-1)!, ...change }) };
}
