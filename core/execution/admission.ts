import { InputError, messageOf } from '../../descriptors/index.js';
import { Breather } from '../breather.js';
import type { Clock } from '../clock.js';
import type { Emit } from '../events.js';
import type { Survey } from '../monitoring/survey.js';
import type { Plan } from '../planning/plan.js';
import { Serial } from '../serial.js';
import type { Dispatcher } from './dispatcher.js';
import type { JobFact } from './fact.js';
import type { JobState } from './job-state.js';
import { describeShortage, type Ledger } from './ledger.js';
import { Lines } from './lines.js';

interface Parts {
  dispatcher: Dispatcher;
  ledger: Ledger;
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
  private readonly serial = new Serial();
  private readonly breather = new Breather();

  constructor(private readonly parts: Parts) {
    this.lines = new Lines(parts.ledger);
  }

  /**
   * Hands the decision to `apply`, which must book its claims before it returns. `isInLine` says whether the job
   * will be called when its claims fit. A job that is not yet accepted throws where an accepted one would fail.
   */
  async consider(job: JobState, isAccepted: boolean, apply: (fact: JobFact, isInLine: boolean) => void): Promise<void> {
    try {
      // The turn is taken now, so that jobs are decided in order of arrival however long each survey takes.
      const survey = this.parts.dispatcher.prepare(job.descriptor.job, job.owner, job.attempts);
      survey.catch(() => {});
      await this.serial.run(async () => {
        // A burst of jobs must not hold up commits, polls and the lease.
        if (this.breather.isDue) await this.breather.breathe();
        apply(...(await this.decide(job, await survey, isAccepted)));
      });
    } catch (error) {
      if (!isAccepted) throw error;
      this.lines.leave(job.id);
      // Only the job's own faults end it: a database or a plugin may recover.
      if (!(error instanceof InputError)) return apply({ type: 'deferred', reason: messageOf(error) }, false);
      apply(
        { type: 'unplannable', reason: [job.attempts.at(-1)?.reason, error.message].filter(Boolean).join('; ') },
        false,
      );
    }
  }

  private async decide(job: JobState, survey: Survey, isAccepted: boolean): Promise<[JobFact, boolean]> {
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
