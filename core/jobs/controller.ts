import type { Observable, Subject } from 'rxjs';
import {
  describeProblem,
  InputError,
  locatedInJob,
  outputReferences,
  parseJob,
  validate,
} from '../../descriptors/index.js';
import type { Job, Problem } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import { withTimeout } from '../concurrency.js';
import type { Emit, Event } from '../events.js';
import type { Configuration } from '../knowledge/configuration.js';
import type { History } from '../knowledge/history.js';
import { hasEnded, type JobState } from '../knowledge/job-state.js';
import type { JobFilter, JobStore } from '../knowledge/job-store.js';
import type { Documents, Knowledge } from '../knowledge/knowledge.js';
import type { Inputs } from '../knowledge/order.js';
import type { Reader } from '../readers.js';
import { InfeasibleError } from './analyze/chain.js';
import { checkNames } from './analyze/grid.js';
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
import type { SchedulingCycle } from './cycle.js';
import { diagnose, type DoctorDeps } from './doctor.js';
import type { DryRunner } from './dry-run/dry-runner.js';
import type { DryRun, DryRunOptions } from './dry-run/result.js';
import type { Executor } from './execute/executor.js';
import { toJobView, type JobView, type SubmittedJob } from './execute/job-view.js';
import { readLog, type LogOptions } from './execute/logs.js';
import type { Workspace } from './execute/workspace.js';
import type { Model } from './learn/model.js';
import { referencedFiles } from './monitor/job-outputs.js';
import type { MonitorPhase } from './monitor/monitor-phase.js';
import { explain } from './plan/explanation.js';
import type { Plan, Prediction } from './plan/plan.js';
import { checkDiskQuota, DiskQuotaError, quotaStatuses, type QuotaDeps } from './quotas.js';
import { runsFromRecords } from './records.js';
import type { JobRemover } from './retention.js';
import { KeyConflictError, Submissions } from './submission.js';

export interface ControllerDeps extends DoctorDeps, QuotaDeps {
  jobRemover: JobRemover;
  cycle: SchedulingCycle;
  monitorPhase: MonitorPhase;
  executor: Executor;
  dryRunner: DryRunner;
  knowledge: Knowledge;
  workspace: Workspace;
  readers: readonly Reader[];
  /** What keeps a job that can be planned from being run. */
  obstaclesTo: (job: Job) => Problem[];
  events: Subject<Event>;
  emit: Emit;
  newModel: () => Model;
  clock: Clock;
}

/** There is no job with this id. */
export class UnknownJobError extends InputError {
  override readonly name = 'UnknownJobError';

  constructor(id: string) {
    super(`there is no job "${id}"`);
  }
}

/** The job loop's facade: validates what callers pass, and hands it to the cycle, the executor or the store. */
export class JobController {
  readonly history: History;
  readonly documents: Documents;
  readonly readers: readonly Reader[];
  readonly events$: Observable<Event>;
  readonly newModel: () => Model;
  private readonly submissions = new Submissions();
  /** The `wait` calls to reject if the controller closes first. */
  private readonly waiters = new Set<(reason: Error) => void>();
  private closing?: Promise<void>;

  constructor(protected readonly deps: ControllerDeps) {
    ({ history: this.history, documents: this.documents } = deps.knowledge);
    ({ readers: this.readers, newModel: this.newModel } = deps);
    this.events$ = deps.events.asObservable();
  }

  async plan(given: Job, options: PlanOptions = {}): Promise<Plan> {
    const request = validate(planOptions, options);
    return this.withJob(given, async (job) => {
      const decision = await this.deps.cycle.decide({ job, ...request });
      const plan = explain(decision, request.top);
      const obstacles = job.application.command ? this.deps.obstaclesTo(job) : [];
      const problems = locatedInJob(given, [...obstacles, ...(decision.observation.inputError?.problems ?? [])]);
      plan.warnings.push(...problems.map((problem) => `It cannot run yet: ${describeProblem(problem)}.`));
      return plan;
    });
  }

  async predict(given: Job, configuration: GivenConfiguration, options = {}): Promise<Prediction> {
    const { owner } = validate(ownerOption, options);
    return this.withJob(given, (job) => this.deps.cycle.predict(job, owner, parseConfiguration(configuration)));
  }

  async dryRun(given: Job, options: DryRunOptions = {}): Promise<DryRun> {
    const { owner, ...rest } = validate(dryRunOptions, options);
    return this.withJob(given, (job) => this.deps.dryRunner.run(this.initialState(job, { owner }), rest));
  }

  async record(records: readonly RunRecord[]): Promise<number> {
    const { cycle, monitorPhase, clock, emit, events } = this.deps;
    this.checkOpen();
    const spaceOf = async (job: Job): Promise<ReturnType<typeof cycle.wholeSpace>> =>
      cycle.wholeSpace(await monitorPhase.observe(job, ''));
    const runs = await runsFromRecords(records, spaceOf, clock.nowS());
    const before = events.observed ? await this.history.head() : undefined;
    const added = await this.history.append(runs);
    if (before && added) {
      // Only the runs that were new are announced. Other controllers may have stored runs in the meantime.
      const stored = await this.history.since(before.cursor, (await this.history.head()).cursor - before.cursor);
      const newKeys = new Set(stored.map(({ key }) => key));
      for (const run of runs)
        if (newKeys.delete(run.key)) emit(() => ({ phase: 'knowledge', type: 'learnt', run }), { owner: run.owner });
    }
    return added;
  }

  submit(given: Job, options: SubmitOptions = {}): Promise<JobView> {
    return this.submitJob(given, options);
  }

  protected async submitJob(given: Job, options: SubmitOptions, preferred?: Configuration): Promise<JobView> {
    return this.withJob(given, async (job) => {
      const state = { ...this.initialState(job, options), ...(preferred && { preferred }) };
      const earlier = await this.withSameKey(state);
      if (earlier) return toJobView(earlier);
      const obstacles = this.deps.obstaclesTo(job);
      if (obstacles.length) throw new InputError(obstacles);
      if (this.deps.settings.quotas) await checkDiskQuota(state.owner, this.deps);
      if (state.after.length) await this.checkDependant(state);
      return toJobView((await this.deps.executor.submit(state)) ?? (await this.withSameKey(state))!);
    });
  }

  async wait(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<JobView> {
    this.checkOpen();
    const { executor } = this.deps;
    const known = executor.runs(id) ? undefined : await this.stored(id);
    if (known && hasEnded(known.status)) return toJobView(known);
    signal?.throwIfAborted();
    this.checkOpen();
    let cleanUp = (): void => {};
    const ended = new Promise<JobState | undefined>((resolve, reject) => {
      const abort = (): void => reject(signal!.reason as Error);
      const stop = executor.completions.listen(id, (_, job) => resolve(job));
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
      for (const reject of this.waiters) reject(new Error('the controller was closed before the job ended'));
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

  private initialState(job: Job, options: SubmitOptions): JobState {
    const { workspace, clock } = this.deps;
    return this.submissions.initialState(job, workspace.directoryOf(job), options, clock.nowS());
  }

  private async withSameKey({ owner, key, fingerprint }: JobState): Promise<JobState | undefined> {
    const [earlier] = key === undefined ? [] : await this.deps.knowledge.jobs.list({ owner, key });
    if (earlier && earlier.fingerprint !== fingerprint) throw new KeyConflictError(earlier);
    return earlier;
  }

  /** A job that comes `after` others is planned later, as its inputs may not exist yet. Its names are checked now. */
  private async checkDependant({ after, descriptor: { job }, owner }: JobState): Promise<void> {
    const { knowledge, cycle, monitorPhase } = this.deps;
    for (const reference of outputReferences(job.application)) await referencedFiles(reference, owner, this.deps);
    const statuses = await knowledge.jobs.statuses(after);
    const unknown = after.find((id) => !statuses.has(id));
    if (unknown !== undefined) throw new InputError(`after: there is no job "${unknown}"`);
    const noFiles = Object.fromEntries(Object.keys(job.application.inputs ?? {}).map((name) => [name, []]));
    checkNames(job, cycle.wholeSpace(await monitorPhase.observe(job, owner, noFiles)));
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

/** Runs `work`, and passes the problems of an `InputError` about the descriptor through `locate`. */
export async function withLocatedProblems<T>(
  work: () => Promise<T>,
  locate: (problems: readonly Problem[]) => Problem[],
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof InputError) || error instanceof KeyConflictError || error instanceof DiskQuotaError)
      throw error;
    const problems = locate(error.problems);
    throw error instanceof InfeasibleError
      ? new InfeasibleError(error.rejected, problems, error.wouldDo)
      : new InputError(problems);
  }
}

export const inputFileNames = (inputs: Inputs): SubmittedJob['inputs'] =>
  Object.fromEntries(Object.entries(inputs).map(([input, files]) => [input, files.map(({ name }) => name)]));
