import type { Observable, Subject } from 'rxjs';
import { z } from 'zod';
import { describeProblem, InputError, locatedInJob, parseJob, validate, type Job } from '../../descriptors/index.js';
import type { Controller, LogOptions, PlanOptions, RunRecord, SubmitOptions } from './api.js';
import { examine } from './doctor.js';
import type { DryRun, DryRunOptions, Rehearse, DryRunContext } from './dry-run/result.js';
import type { Emit, Event } from '../events.js';
import { announce } from './admission.js';
import type { Dispatcher, DispatcherParts } from './cycle.js';
import type { Executor } from './execute/executor.js';
import { hasEnded, JOB_STATUSES, type JobState } from '../knowledge/job-state.js';
import { toJobView, type JobView } from './execute/job-view.js';
import type { History } from '../knowledge/history.js';
import type { JobFilter } from '../knowledge/job-store.js';
import type { Documents, Knowledge } from '../knowledge/knowledge.js';
import { logsOf } from './execute/logs.js';
import type { Monitor } from './monitor/monitor.js';
import type { Observation } from './monitor/monitor-phase.js';
import type { Model } from './learn/model.js';
import type { Plan, Prediction } from './plan/plan.js';
import { parseConfiguration, type GivenConfiguration } from './analyze/pinned-configuration.js';
import { InfeasibleError } from './analyze/rejections.js';
import { runsOf } from './records.js';
import { KeyConflictError, Submissions } from './submission.js';

export interface JobLoopParts extends DispatcherParts {
  knowledge: Knowledge;
  monitors: readonly Monitor[];
  dispatcher: Dispatcher;
  executor: Executor;
  events: Subject<Event>;
  emit: Emit;
  newModel: () => Model;
  rehearse: Rehearse;
  seed: number;
}

const planOptions = z.strictObject({ top: z.int().min(1).max(100_000).default(50), owner: z.string().default('') });
const dryRunOptions = planOptions.extend({
  top: z.int().min(1).max(100).default(5),
  draws: z.int().min(1).max(100_000).default(500),
});
const jobFilter = z.strictObject({
  owner: z.string().optional(),
  key: z.string().optional(),
  status: z.enum(JOB_STATUSES).optional(),
  live: z.boolean().optional(),
  limit: z.int().min(1).max(100_000).optional(),
  after: z.string().optional(),
});

/** There is no job with this id. */
export class UnknownJobError extends InputError {
  override readonly name = 'UnknownJobError';

  constructor(id: string) {
    super(`there is no job "${id}"`);
  }
}

/** The controller's front: checks what callers bring, and hands it to the phases. */
export class JobLoop implements Controller {
  readonly history: History;
  readonly documents: Documents;
  readonly events$: Observable<Event>;
  readonly newModel: () => Model;
  private readonly submissions = new Submissions();
  /** Those who wait for a job, and must be told if the controller closes first. */
  private readonly waiters = new Set<(reason: Error) => void>();
  private closing?: Promise<void>;

  constructor(private readonly parts: JobLoopParts) {
    ({ history: this.history, documents: this.documents } = parts.knowledge);
    this.events$ = parts.events.asObservable();
    this.newModel = parts.newModel;
  }

  async plan(given: Job, options: PlanOptions = {}): Promise<Plan> {
    const { dispatcher, planning, emit } = this.parts;
    const { top, owner } = validate(planOptions, options);
    return this.surveyed(given, owner, async (survey) => {
      const plan = await planning.plan(survey, dispatcher.quoteRequest(top));
      const obstacles = survey.job.application.command ? dispatcher.obstacles(survey.job) : [];
      const problems = locatedInJob(given, [...obstacles, ...(survey.inputError?.problems ?? [])]);
      plan.warnings.push(...problems.map((problem) => `It cannot run yet: ${describeProblem(problem)}.`));
      announce(emit, plan, { owner });
      return plan;
    });
  }

  async predict(given: Job, configuration: GivenConfiguration): Promise<Prediction> {
    return this.surveyed(given, '', async (survey) =>
      this.parts.planning.predict(survey, parseConfiguration(configuration)),
    );
  }

  async dryRun(given: Job, options: DryRunOptions = {}): Promise<DryRun> {
    const { dispatcher, planning, workspace, clock, seed, rehearse } = this.parts;
    const { top, draws, owner } = validate(dryRunOptions, options);
    return this.surveyed(given, owner, async (survey) => {
      const plan = await planning.plan(survey, dispatcher.quoteRequest(top));
      const job = this.submissions.stateOf(survey.job, workspace.directoryOf(survey.job), { owner }, clock.nowS());
      const stage: DryRunContext = {
        plan,
        job,
        seed,
        appraisal: planning.appraise(survey, planning.wholeSpace(survey), {}),
        predict: await planning.predictorFor(survey),
        firstAttempt: (candidate) => dispatcher.assignmentOf(job, survey, plan, candidate),
        nextAttempt: async (state, nowS) =>
          (await dispatcher.decide(state, survey, 'dry-run', nowS).catch(unlessInputError))?.assignment,
      };
      return rehearse(stage, draws);
    });
  }

  async record(records: readonly RunRecord[]): Promise<number> {
    const { surveyor, planning, clock, emit } = this.parts;
    this.checkOpen();
    const runs = await runsOf(
      records,
      async (job) => planning.wholeSpace(await surveyor.survey(job, '')),
      clock.nowS(),
    );
    const added = await this.history.append(runs);
    for (const run of runs) emit(() => ({ phase: 'knowledge', type: 'learnt', run }), { owner: run.owner });
    return added;
  }

  async submit(given: Job, options: SubmitOptions = {}): Promise<JobView> {
    const { dispatcher, executor, workspace, clock } = this.parts;
    return this.located(given, async (job) => {
      const state = this.submissions.stateOf(job, workspace.directoryOf(job), options, clock.nowS());
      const earlier = await this.withKeyOf(state);
      if (earlier) return toJobView(earlier);
      const obstacles = dispatcher.obstacles(job);
      if (obstacles.length) throw new InputError(obstacles);
      if (state.after.length) await this.checkDependant(state);
      return toJobView((await executor.submit(state)) ?? (await this.withKeyOf(state))!);
    });
  }

  async wait(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<JobView> {
    this.checkOpen();
    const { executor } = this.parts;
    const known = executor.runs(id) ? undefined : await this.stored(id);
    if (known && hasEnded(known.status)) return toJobView(known);
    signal?.throwIfAborted();
    this.checkOpen();
    let cleanUp = (): void => {};
    const ended = new Promise<JobState | undefined>((resolve, reject) => {
      const abort = (): void => reject(signal!.reason as Error);
      const stop = executor.endings.listen(id, (_, job) => resolve(job));
      signal?.addEventListener('abort', abort);
      this.waiters.add(reject);
      cleanUp = () => {
        stop();
        signal?.removeEventListener('abort', abort);
        this.waiters.delete(reject);
      };
    });
    return toJobView((await ended.finally(() => cleanUp())) ?? (await this.stored(id)));
  }

  async cancel(id: string): Promise<JobView> {
    const job = await this.stored(id);
    if (hasEnded(job.status)) return toJobView(job);
    await this.parts.executor.cancel(id);
    return toJobView(await this.stored(id));
  }

  async job(id: string): Promise<JobView | undefined> {
    this.checkOpen();
    const job = await this.parts.knowledge.jobs.get(String(id));
    return job && toJobView(job);
  }

  async jobs(filter: JobFilter = {}): Promise<JobView[]> {
    this.checkOpen();
    return (await this.parts.knowledge.jobs.list(validate(jobFilter, filter))).map(toJobView);
  }

  async logs(id: string, options: LogOptions = {}): Promise<string> {
    return logsOf(await this.stored(id), options, this.parts);
  }

  async doctor(jobs: readonly Job[] = []): ReturnType<Controller['doctor']> {
    return examine(jobs, this.parts);
  }

  tick(): Promise<{ nextAtS?: number }> {
    return this.parts.executor.tick();
  }

  close(): Promise<void> {
    const { executor, backends, knowledge, events } = this.parts;
    return (this.closing ??= (async () => {
      await executor.close();
      for (const reject of this.waiters) reject(new Error('the controller was closed before the job ended'));
      await Promise.allSettled([...backends.values()].map(async (backend) => backend.close?.()));
      events.complete();
      await knowledge.close();
    })());
  }

  /** Checks a job, surveys for it, and gives what is wrong its file and line. */
  private surveyed<T>(given: Job, owner: string, use: (survey: Observation) => Promise<T>): Promise<T> {
    return this.located(given, async (job) => {
      const survey = await this.parts.dispatcher.prepare(job, owner);
      return use(survey).catch((error: unknown) => {
        // Without the files, their count and size are unknown names.
        const isCause = error instanceof InputError && /"input(Files|Bytes)"/.test(error.message);
        throw (isCause && survey.inputError) || error;
      });
    });
  }

  private async located<T>(given: Job, use: (job: Job) => Promise<T>): Promise<T> {
    this.checkOpen();
    try {
      return await use(parseJob(given));
    } catch (error) {
      if (!(error instanceof InputError) || error instanceof KeyConflictError) throw error;
      const problems = locatedInJob(given, error.problems);
      throw error instanceof InfeasibleError ? new InfeasibleError(error.rejected, problems) : new InputError(problems);
    }
  }

  private async withKeyOf({ owner, key, fingerprint }: JobState): Promise<JobState | undefined> {
    const [earlier] = key === undefined ? [] : await this.parts.knowledge.jobs.list({ owner, key });
    if (earlier && earlier.fingerprint !== fingerprint) throw new KeyConflictError(earlier);
    return earlier;
  }

  /** Such a job is planned when its turn comes, as its inputs may not exist before. Its names are checked now. */
  private async checkDependant({ after, descriptor: { job }, owner }: JobState): Promise<void> {
    const { knowledge, dispatcher, planning } = this.parts;
    const statuses = await knowledge.jobs.statuses(after);
    const unknown = after.find((id) => !statuses.has(id));
    if (unknown !== undefined) throw new InputError(`after: there is no job "${unknown}"`);
    const inputs = Object.fromEntries(Object.keys(job.application.inputs ?? {}).map((name) => [name, []]));
    const survey = { inputs, ...(await dispatcher.prepare(job, owner)) };
    planning.appraise(survey, planning.wholeSpace(survey), {});
  }

  private async stored(id: string): Promise<JobState> {
    this.checkOpen();
    const job = await this.parts.knowledge.jobs.get(String(id));
    if (!job) throw new UnknownJobError(id);
    return job;
  }

  private checkOpen(): void {
    if (this.closing) throw new Error('the controller is closed');
  }
}

function unlessInputError(error: unknown): undefined {
  if (error instanceof InputError) return undefined;
  throw error;
}
