import pLimit from 'p-limit';
import { errorMessage, InputError } from '../../descriptors/index.js';
import { TimeSlice } from '../concurrency.js';
import type { Clock } from '../clock.js';
import type { Emit } from '../events.js';
import type { Observation } from './monitor/monitor-phase.js';
import type { Plan } from './plan/plan.js';
import type { Dispatcher } from './cycle.js';
import type { SchedulingEvent } from './execute/job-event.js';
import type { JobState } from '../knowledge/job-state.js';
import { describeShortage, type Reservations } from './execute/reservations.js';
import { Lines } from './execute/claim-queue.js';

interface Parts {
  dispatcher: Dispatcher;
  ledger: Reservations;
  clock: Clock;
  emit: Emit;
}

export function announce(
  emit: Emit,
  { readings, size, rejected, best, reasons }: Plan,
  about: Parameters<Emit>[1],
): void {
  emit(() => ({ phase: 'monitor', type: 'monitored', readings }), about);
  emit(() => ({ phase: 'analyze', type: 'analyzed', size, rejected }), about);
  emit(() => ({ phase: 'plan', type: 'planned', best, reasons }), about);
}

/** Plans waiting jobs one at a time, so that each sees what those before it have claimed. */
export class Admission {
  readonly lines: Lines;
  private readonly serial = pLimit(1);
  private readonly slice = new TimeSlice();

  constructor(private readonly parts: Parts) {
    this.lines = new Lines(parts.ledger);
  }

  /**
   * Hands the decision to `apply`, which must book its claims before it returns. `isInLine` says whether the job
   * will be called when its claims fit. A job that is not yet accepted throws where an accepted one would fail.
   */
  async consider(
    job: JobState,
    isAccepted: boolean,
    apply: (fact: SchedulingEvent, isInLine: boolean) => void,
  ): Promise<void> {
    try {
      // The turn is taken now, so that jobs are decided in order of arrival however long each survey takes.
      const survey = this.parts.dispatcher.prepare(job.descriptor.job, job.owner, job.attempts);
      survey.catch(() => {});
      await this.serial(async () => {
        // A burst of jobs must not hold up commits, polls and the lease.
        if (this.slice.isDue) await this.slice.yield();
        apply(...(await this.decide(job, await survey, isAccepted)));
      });
    } catch (error) {
      if (!isAccepted) throw error;
      this.lines.leave(job.id);
      // Only the job's own faults end it: a database or a plugin may recover.
      if (!(error instanceof InputError)) return apply({ type: 'deferred', reason: errorMessage(error) }, false);
      apply(
        { type: 'unplannable', reason: [job.attempts.at(-1)?.reason, error.message].filter(Boolean).join('; ') },
        false,
      );
    }
  }

  private async decide(job: JobState, survey: Observation, isAccepted: boolean): Promise<[SchedulingEvent, boolean]> {
    const { dispatcher, clock, emit } = this.parts;
    const { assignment, deferred, plan } = await dispatcher.decide(
      job,
      survey,
      isAccepted ? 'later' : 'submission',
      clock.nowS(),
    );
    const short = this.lines.shortOf(job.id, assignment.claims, clock.nowS());
    if (short) {
      this.lines.join(job.id, short, clock.nowS());
      return [{ type: 'deferred', reason: describeShortage(short) }, true];
    }
    this.lines.leave(job.id);
    if (deferred) return [{ type: 'deferred', reason: deferred }, false];
    if (plan) announce(emit, plan, job);
    return [{ type: 'planned', assignment }, false];
  }
}
