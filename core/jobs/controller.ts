import { setMaxListeners } from 'node:events';
import type { Observable } from 'rxjs';
import { InputError, locatedInJob, parseJob, validate, type Job } from '../../descriptors/index.js';
import { withTimeout, TimeSlice } from '../concurrency.js';
import type { Event } from '../events.js';
import type { Configuration } from '../knowledge/configuration.js';
import type { History } from '../knowledge/history.js';
import { hasEnded, type JobState } from '../knowledge/job-state.js';
import type { JobFilter, JobStore } from '../knowledge/job-store.js';
import type { Documents } from '../knowledge/knowledge.js';
import type { Reader } from '../readers.js';
import { parseConfiguration, type GivenConfiguration } from './analyze/pinned-configuration.js';
import type { Controller, PlanOptions, RunRecord, SubmitOptions } from './api.js';
import {
  ageFilter,
  changeQuery,
  dryRunOptions,
  jobFilter,
  ownerName,
  ownerOption,
  planOptions,
  usageQuery,
} from './arguments.js';
import { diagnose, type DoctorDeps } from './doctor.js';
import type { DryRunner } from './dry-run/dry-runner.js';
import type { DryRun, DryRunOptions } from './dry-run/result.js';
import { UnknownJobError, withLocatedProblems } from './errors.js';
import { inputFileNames, toJobView, type JobView, type SubmittedJob } from './execute/job-view.js';
import { readLog, type LogOptions } from './execute/logs.js';
import type { Model } from './learn/model.js';
import { cannotRunWarnings, explain } from './plan/explanation.js';
import type { Plan, Prediction } from './plan/plan.js';
import { quotaStatuses } from './quotas.js';
import { recordRuns, type RecorderDeps } from './records.js';
import type { JobRemover } from './retention.js';
import { JobSubmitter, type SubmitterDeps } from './submission.js';

export interface ControllerDeps extends DoctorDeps, SubmitterDeps, RecorderDeps {
  jobRemover: JobRemover;
  dryRunner: DryRunner;
  readers: readonly Reader[];
  newModel: () => Model;
}

/** The job loop's facade: validates the arguments, and delegates to the cycle, the executor or the store. */
export class JobController {
  readonly history: History;
  readonly documents: Documents;
  readonly readers: readonly Reader[];
  readonly events$: Observable<Event>;
  readonly newModel: () => Model;
  protected readonly submitter: JobSubmitter;
  /** Ends the `wait` calls when the controller closes. */
  protected readonly closed = new AbortController();
  private closing?: Promise<void>;

  constructor(protected readonly deps: ControllerDeps) {
    ({ history: this.history, documents: this.documents } = deps.knowledge);
    ({ readers: this.readers, newModel: this.newModel } = deps);
    this.events$ = deps.events.asObservable();
    this.submitter = new JobSubmitter(deps);
    setMaxListeners(0, this.closed.signal);
  }

  async plan(given: Job, options: PlanOptions = {}): Promise<Plan> {
    const request = validate(planOptions, options);
    return this.withJob(given, async (job) => {
      const slice = new TimeSlice();
      const decision = await this.deps.cycle.decide({ job, ...request });
      if (slice.isDue) await slice.yield();
      const plan = explain(decision, request.top);
      const runProblems = job.application.command ? this.deps.runProblems(job) : [];
      const problems = locatedInJob(given, [...runProblems, ...(decision.observation.inputError?.problems ?? [])]);
      plan.warnings.push(...cannotRunWarnings(problems));
      return plan;
    });
  }

  async predict(given: Job, configuration: GivenConfiguration, options = {}): Promise<Prediction> {
    const { owner } = validate(ownerOption, options);
    return this.withJob(given, (job) => this.deps.cycle.predict(job, owner, parseConfiguration(configuration)));
  }

  async dryRun(given: Job, options: DryRunOptions = {}): Promise<DryRun> {
    const { owner, ...rest } = validate(dryRunOptions, options);
    return this.withJob(given, (job) => this.deps.dryRunner.run(this.submitter.initialState(job, { owner }), rest));
  }

  async record(records: readonly RunRecord[]): Promise<number> {
    this.checkOpen();
    return recordRuns(records, this.deps);
  }

  submit(given: Job, options: SubmitOptions = {}): Promise<JobView> {
    return this.submitJob(given, options);
  }

  protected async submitJob(given: Job, options: SubmitOptions, preferred?: Configuration): Promise<JobView> {
    return toJobView(await this.withJob(given, (job) => this.submitter.submit(job, options, preferred)));
  }

  async wait(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<JobView> {
    this.checkOpen();
    const { executor } = this.deps;
    const known = executor.runs(id) ? undefined : await this.stored(id);
    if (known && hasEnded(known.status)) return toJobView(known);
    const ended = await executor.completions.wait(id, signal ? [signal, this.closed.signal] : [this.closed.signal]);
    return toJobView(ended ?? (await this.stored(id)));
  }

  async cancel(id: string): Promise<JobView> {
    const job = await this.stored(id);
    if (hasEnded(job.status)) return toJobView(job);
    await this.deps.executor.cancel(id);
    return toJobView(await this.stored(id));
  }

  async job(id: string): Promise<JobView | undefined> {
    const job = await this.store.get(String(id));
    return job && ((await this.areFilesGone(job)) ? { ...toJobView(job), areFilesGone: true } : toJobView(job));
  }

  async descriptor(id: string): Promise<SubmittedJob> {
    const { descriptor, inputs = {} } = await this.stored(id);
    return { job: descriptor.job, inputs: inputFileNames(inputs) };
  }

  async jobs(filter: JobFilter = {}): Promise<JobView[]> {
    return (await this.store.list(validate(jobFilter, filter))).map(toJobView);
  }

  async logs(id: string, options: LogOptions = {}): Promise<string> {
    const job = await this.stored(id);
    if (await this.areFilesGone(job)) throw new InputError(`the files of job ${id} have been deleted`);
    return readLog(job, options, this.deps);
  }

  async totals(filter: JobFilter = {}): ReturnType<Controller['totals']> {
    return this.store.totals({ ...validate(jobFilter, filter), after: undefined });
  }

  async changes(query = {}): ReturnType<Controller['changes']> {
    return this.store.changes(validate(changeQuery, query));
  }

  async usage(query = {}): ReturnType<Controller['usage']> {
    const { by, ...filter } = validate(usageQuery, query);
    return this.store.usage(filter, [...new Set(by)]);
  }

  async quotas(owner: string): ReturnType<Controller['quotas']> {
    this.checkOpen();
    return quotaStatuses(validate(ownerName, owner), this.deps);
  }

  async remove(id: string): Promise<void> {
    const { status } = await this.stored(id);
    if (!hasEnded(status)) throw new InputError(`job ${id} is ${status}; cancel it, and remove it once it has ended`);
    const isRemoved = (await this.deps.jobRemover.remove({ id })) > 0 || !(await this.store.get(id));
    if (!isRemoved)
      throw new InputError(
        `a live job comes after job ${id}, or a live pipeline uses it; remove it once that one has ended`,
      );
  }

  async removeEnded(filter: { endedBeforeS: number; owner?: string }): Promise<number> {
    this.checkOpen();
    return this.deps.jobRemover.remove(validate(ageFilter, filter));
  }

  async erase(owner: string): ReturnType<Controller['erase']> {
    this.checkOpen();
    return this.deps.jobRemover.erase(validate(ownerName, owner));
  }

  async doctor(jobs: readonly Job[] = []): ReturnType<Controller['doctor']> {
    return diagnose(await Promise.all(jobs.map((given) => this.withJob(given, async (job) => job))), this.deps);
  }

  tick(): Promise<{ nextAtS?: number }> {
    return this.deps.executor.tick();
  }

  close(): Promise<void> {
    const { executor, backends, knowledge, events } = this.deps;
    return (this.closing ??= (async () => {
      await executor.close();
      this.closed.abort(new Error('the controller was closed before the job ended'));
      await Promise.allSettled([...backends.values()].map((backend) => withTimeout(() => backend.close?.(), 10)));
      events.complete();
      await knowledge.close();
    })());
  }

  /** Validates a job, and adds the file and line to whatever `use` finds wrong with it. */
  private async withJob<T>(given: Job, use: (job: Job) => Promise<T>): Promise<T> {
    this.checkOpen();
    return withLocatedProblems(
      () => use(parseJob(given)),
      (problems) => locatedInJob(given, problems),
    );
  }

  private async stored(id: string): Promise<JobState> {
    const job = await this.store.get(String(id));
    if (!job) throw new UnknownJobError(id);
    return job;
  }

  private async areFilesGone({ id, status, attempts }: JobState): Promise<boolean> {
    const hadFiles = attempts.some(({ diskBytes, parts }) => diskBytes ?? parts.some(({ outputs }) => outputs));
    return hasEnded(status) && hadFiles && (await this.deps.workspace.hasFiles?.(id)) === false;
  }

  private get store(): JobStore {
    this.checkOpen();
    return this.deps.store;
  }

  protected checkOpen(): void {
    if (this.closing) throw new Error('the controller is closed');
  }
}
