import type { Order, PartReport } from 'mapek/plugin';
import { reportOfOutcome, type PartOutcome, type PartClaim } from '../claims.js';
import type { SchedulerJob } from './scheduler.js';

/** The evidence on how a part ended, once the scheduler no longer lists it as queued or running. */
export interface EndEvidence {
  order: Order;
  index: number;
  isCancelled: boolean;
  claim?: PartClaim;
  /** The scheduler's final record, from its accounting or else from its queue. */
  end?: SchedulerJob;
  accounts: 'written' | 'awaited' | 'not kept' | 'unreadable';
  /** How long ago a poll first missed the part in the queue. */
  goneS: number;
}

/** How a part ended, or `unknown` while the evidence may still change. */
export function decideEnd(
  evidence: EndEvidence,
  { lagS, lostAfterS }: { lagS: number; lostAfterS: number },
): PartReport {
  const { order, index, isCancelled, claim, end, accounts, goneS } = evidence;
  const outcome = claim?.outcome;
  const unknown = (reason: string): PartReport => ({ index, status: 'unknown', reason });
  const allocation = end?.cpus ? { allocatedCores: end.cpus } : {};
  // A killed wrapper writes no outcome, and a shared file system may show one late.
  const ranS = outcome?.runtimeS ?? (end?.runtimeS || undefined);
  const cancelled: PartReport = { index, status: 'cancelled', runtimeS: ranS, ...allocation };
  if (isCancelled && outcome?.cause !== 'exit') return cancelled;
  if (end?.isStuck) return { index, status: 'failed', reason: end.reason };
  if ((accounts === 'awaited' || accounts === 'unreadable') && goneS < lagS) {
    return unknown('has left the queue, and is not yet in the accounts');
  }

  const measures = { ...mergeMeasures(end, outcome), ...allocation };
  const fromOutcome = (known: PartOutcome): PartReport => ({
    ...reportOfOutcome(order, index, known, false),
    ...measures,
  });
  if (outcome?.cause === 'timeout') return fromOutcome(outcome);
  // A program that is told to stop may exit with any status, so the scheduler's reason comes first.
  if (end && end.state !== 'succeeded' && end.state !== 'failed') {
    const status = isCancelled ? 'cancelled' : (end.state as PartReport['status']);
    // The scheduler measures with the wall clock, which may have been set meanwhile.
    const runtimeS = outcome?.runtimeS ?? (status === 'timeout' ? order.timeLimitS : undefined) ?? end.runtimeS;
    return { ...measures, index, status, runtimeS, reason: end.reason };
  }
  if (outcome && (outcome.cause === 'exit' || end || accounts !== 'unreadable')) {
    return isCancelled && outcome.exitCode !== 0 ? cancelled : fromOutcome(outcome);
  }

  if (end) {
    if (goneS < lagS) return unknown('has ended, and its outcome has not yet appeared in its folder');
    const cause = claim ? 'it was killed' : "it never began: do the nodes see the attempt's folder?";
    const reason = [end.reason, cause].filter(Boolean).join('; ');
    return {
      ...measures,
      index,
      status: 'failed',
      exitCode: end.exitCode || undefined,
      runtimeS: end.runtimeS,
      reason,
    };
  }
  return accounts === 'unreadable' || goneS < lostAfterS
    ? unknown('has left the queue with no record and no outcome')
    : { index, status: 'lost', reason: 'left the queue with no record and no outcome' };
}

/** The wrapper samples memory more often than a scheduler, which alone sees the tasks on other nodes. */
function mergeMeasures(job: SchedulerJob | undefined, outcome: PartOutcome | undefined): Partial<PartReport> {
  const { submittedAtS, startedAtS, cpuS, peakMemoryGib: recordedGib = 0, peakIsLowerBound } = job ?? {};
  const waitS = submittedAtS && startedAtS && Math.max(0, startedAtS - submittedAtS);
  const peakMemoryGib = Math.max(recordedGib, outcome?.peakMemoryGib ?? 0);
  return {
    ...(waitS !== undefined && { waitS }),
    ...(cpuS && { cpuS }),
    ...(peakMemoryGib && { peakMemoryGib }),
    ...(peakMemoryGib && peakIsLowerBound && !outcome?.peakMemoryGib && { peakIsLowerBound }),
  };
}
