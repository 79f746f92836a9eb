import { z } from 'zod';
import {
  describeProblem,
  InputError,
  isPipeline,
  locatedInPipeline,
  parsePipeline,
  problemsInStep,
} from '../../../descriptors/index.js';
import { stepJob, validate, type Job, type Pipeline, type Problem } from '../../../descriptors/index.js';
import { isPipelineId, type PipelineId } from '../../knowledge/job-state.js';
import type { Inputs } from '../../knowledge/order.js';
import type { Controller, PipelineSubmitOptions, PlanOptions, SubmitOptions } from '../api.js';
import { dryRunOptions, jobFilter, planOptions } from '../arguments.js';
import {
  inputFileNames,
  JobController,
  UnknownJobError,
  withLocatedProblems,
  type ControllerDeps,
} from '../controller.js';
import type { DryRun, DryRunOptions } from '../dry-run/result.js';
import { toJobView, type JobView, type SubmittedJob } from '../execute/job-view.js';
import type { LogOptions } from '../execute/logs.js';
import { referencedFiles } from '../monitor/job-outputs.js';
import { findInputs } from '../monitor/monitor-phase.js';
import type { Plan } from '../plan/plan.js';
import { checkDiskQuota } from '../quotas.js';
import { canonical, hashOf, KeyConflictError, newId, submitOptions } from '../submission.js';
import { PipelineGraph, type GraphSource } from './graph.js';
import type { PipelineRecord } from './pipeline-store.js';
import { planPipeline, type PlannedPipeline, type PipelinePlanRequest } from './planner.js';
import type { PipelineDryRun, PipelinePlan, PipelineView, SubmittedPipeline } from './results.js';
import { PipelineRunner, type PipelineRunnerDeps } from './runner.js';
import { jobFor } from './task-job.js';
import { toPipelineView } from './view.js';

type Deps = ControllerDeps & PipelineRunnerDeps;

const pipelineOptions = submitOptions.extend({
  configuration: z.undefined("cannot be pinned for a pipeline; fix the values in its steps' descriptors").optional(),
  resume: z.boolean().optional(),
});
const pipelineFilter = jobFilter.pick({ owner: true, limit: true, live: true });
/** How many of a pipeline's latest runs are searched for jobs to reuse. */
const EARLIER_RUNS = 20;

/** The job loop's facade, which also takes a pipeline wherever it takes a job. */
export class PipelineController extends JobController implements Controller {
  private readonly runner: PipelineRunner;

  constructor(protected override readonly deps: Deps) {
    super(deps);
    this.runner = new PipelineRunner(deps, (...submission) => this.submitJob(...submission));
  }

  override plan(pipeline: Pipeline, options?: PlanOptions): Promise<PipelinePlan>;
  override plan(job: Job, options?: PlanOptions): Promise<Plan>;
  override async plan(given: Job | Pipeline, options: PlanOptions = {}): Promise<Plan | PipelinePlan> {
    if (!isPipeline(given)) return super.plan(given, options);
    return (await this.preview(given, validate(planOptions, options))).plan;
  }

  override dryRun(pipeline: Pipeline, options?: DryRunOptions): Promise<PipelineDryRun>;
  override dryRun(job: Job, options?: DryRunOptions): Promise<DryRun>;
  override async dryRun(given: Job | Pipeline, options: DryRunOptions = {}): Promise<DryRun | PipelineDryRun> {
    if (!isPipeline(given)) return super.dryRun(given, options);
    const { plan, draws } = await this.preview(given, validate(dryRunOptions, options));
    const samples = { timeS: [...draws.timeS.sort()], cost: [...draws.cost.sort()] };
    return { ...plan, draws: samples.timeS.length, samples };
  }

  override submit(pipeline: Pipeline, options?: PipelineSubmitOptions): Promise<PipelineView>;
  override submit(job: Job, options?: SubmitOptions): Promise<JobView>;
  override async submit(given: Job | Pipeline, options: PipelineSubmitOptions = {}): Promise<JobView> {
    checkNamesNoPipeline(given, options);
    if (!isPipeline(given)) return super.submit(given, options);
    const checked = validate(pipelineOptions, options);
    const { id, planned } = await this.withPipeline(given, (pipeline) => this.accept(pipeline, checked));
    await this.runner.follow(id, { planned });
    return this.view(id);
  }

  override wait(id: PipelineId, options?: { signal?: AbortSignal }): Promise<PipelineView>;
  override wait(id: string, options?: { signal?: AbortSignal }): Promise<JobView>;
  override async wait(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<JobView> {
    if (!isPipelineId(id)) return super.wait(id, { signal });
    while (!(await this.storedPipeline(id)).end) {
      signal?.throwIfAborted();
      this.checkOpen();
      await this.runner.wait(id, signal);
    }
    return this.view(id);
  }

  override cancel(id: PipelineId): Promise<PipelineView>;
  override cancel(id: string): Promise<JobView>;
  override async cancel(id: string): Promise<JobView> {
    if (!isPipelineId(id)) return super.cancel(id);
    const record = await this.storedPipeline(id);
    if (!record.end) {
      await this.deps.pipelines.update(record, (stored) => (stored.isCancelling = true));
      await this.runner.follow(id);
    }
    return this.view(id);
  }

  override job(id: PipelineId): Promise<PipelineView | undefined>;
  override job(id: string): Promise<JobView | undefined>;
  override async job(id: string): Promise<JobView | undefined> {
    if (!isPipelineId(id)) return super.job(id);
    this.checkOpen();
    const record = await this.deps.pipelines.get(id);
    return record && this.viewOf(record);
  }

  async pipelines(filter: { owner?: string; live?: boolean; limit?: number } = {}): Promise<PipelineView[]> {
    this.checkOpen();
    const { owner, live, limit = 100 } = validate(pipelineFilter, filter);
    const records = live
      ? (await this.deps.pipelines.live()).filter((record) => record.owner === (owner ?? record.owner)).slice(0, limit)
      : await this.deps.pipelines.list(owner, limit);
    return Promise.all(records.map((record) => this.viewOf(record)));
  }

  override descriptor(id: PipelineId): Promise<SubmittedPipeline>;
  override descriptor(id: string): Promise<SubmittedJob>;
  override async descriptor(id: string): Promise<SubmittedJob | SubmittedPipeline> {
    if (!isPipelineId(id)) return super.descriptor(id);
    const { pipeline, inputs } = await this.storedPipeline(id);
    const names = Object.entries(inputs).map(([step, given]) => [step, inputFileNames(given)] as const);
    return { pipeline, inputs: Object.fromEntries(names) };
  }

  /** A pipeline's log is that of its first job that failed, or else of its last job. */
  override async logs(id: string, options?: LogOptions): Promise<string> {
    if (!isPipelineId(id)) return super.logs(id, options);
    const jobs = (await this.view(id)).steps.flatMap((step) => step.jobs);
    const job = jobs.find(({ status }) => status === 'failed') ?? jobs.at(-1);
    return job ? super.logs(job.id, options) : '';
  }

  /** Removes a pipeline with its jobs, except those that another of the owner's pipelines has too. */
  override async remove(id: string): Promise<void> {
    if (!isPipelineId(id)) return super.remove(id);
    const { pipelines, jobRemover } = this.deps;
    const { end, owner, tasks } = await this.storedPipeline(id);
    if (!end) throw new InputError(`${id} has not ended; cancel it, and remove it once it has ended`);
    const others = (await pipelines.list(owner)).filter((other) => other.id !== id);
    const shared = new Set(others.flatMap((other) => Object.values(other.tasks).map((task) => task.id)));
    for (const task of Object.values(tasks))
      if (task.id && !shared.has(task.id)) await jobRemover.remove({ id: task.id });
    await pipelines.remove({ id });
  }

  override async tick(): Promise<{ nextAtS?: number }> {
    await this.runner.poll();
    await this.runner.settle();
    for (;;) {
      const due = await super.tick();
      if (!(await this.runner.settle())) return due;
    }
  }

  override close(): Promise<void> {
    this.runner.stop();
    return super.close();
  }

  private preview(
    given: Pipeline,
    { owner, signal, draws }: Omit<PipelinePlanRequest, 'source'>,
  ): Promise<PlannedPipeline> {
    return this.withPipeline(given, async (pipeline) => {
      const source = { pipeline, inputs: await this.givenInputs(pipeline, owner), tasks: {} };
      const planned = await planPipeline({ source, owner, signal, draws }, this.deps);
      const hasCommands = Object.values(pipeline.steps).some(({ application }) => application.command);
      const obstacles = locatedInPipeline(given, hasCommands ? this.obstaclesTo(pipeline) : []);
      planned.plan.warnings.push(
        ...new Set(obstacles.map((problem) => `It cannot run yet: ${describeProblem(problem)}.`)),
      );
      return planned;
    });
  }

  /** Plans and stores a pipeline, unless it repeats a stored one. */
  private async accept(
    given: Pipeline,
    options: z.output<typeof pipelineOptions>,
  ): Promise<{ id: string; planned?: PlannedPipeline }> {
    const { pipelines, workspace, store, clock, settings } = this.deps;
    const { key, owner, priority, after, resume } = options;
    const submittedAtS = clock.nowS();
    const id: PipelineId = `pipeline-${key === undefined ? newId(submittedAtS) : hashOf(owner, key).slice(0, 24)}`;
    const fingerprint = hashOf(canonical([given, after.toSorted()]));
    const sameAs = (stored: PipelineRecord): { id: string } => {
      if (stored.fingerprint !== fingerprint) throw new KeyConflictError(stored);
      return { id: stored.id };
    };
    const withKey = key === undefined ? undefined : await pipelines.get(id);
    if (withKey) return sameAs(withKey);

    const pipeline = { ...given, directory: workspace.directoryOf(stepJob(given, Object.keys(given.steps)[0]!)) };
    const obstacles = this.obstaclesTo(pipeline);
    if (obstacles.length) throw new InputError(obstacles);
    const running = resume && key === undefined ? await pipelines.live() : [];
    const source: GraphSource = { pipeline, inputs: await this.givenInputs(pipeline, owner), tasks: {} };
    const isSame = (other: PipelineRecord): boolean =>
      other.fingerprint === fingerprint && canonical(other.inputs) === canonical(source.inputs);
    const live = running.find((other) => other.owner === owner && !other.isCancelling && isSame(other));
    if (live) return { id: live.id };

    if (settings.quotas) await checkDiskQuota(owner, this.deps);
    const statuses = await store.statuses(after);
    const unknown = after.find((other) => !statuses.has(other));
    if (unknown !== undefined) throw new InputError(`after: there is no job "${unknown}"`);
    const jobs = await this.reuse(source, owner, await pipelines.runsOf(owner, pipeline, EARLIER_RUNS));
    const planned = await planPipeline({ source, owner, jobs, isToRun: true }, this.deps);
    const record = { ...source, id, owner, key, priority, after, fingerprint, submittedAtS, plan: planned.plan };
    return { ...sameAs(await pipelines.add(record)), planned };
  }

  /** Gives `source` the jobs that did the same work in pipelines that failed or were cancelled, and returns them by id. */
  private async reuse(source: GraphSource, owner: string, earlier: PipelineRecord[]): Promise<Map<string, JobView>> {
    const reusable = new Map<string | undefined, string | undefined>();
    for (const { end, tasks } of earlier.toReversed()) {
      // What a successful run has used up is run anew.
      for (const { signature, id } of end ? Object.values(tasks) : [])
        reusable.set(signature, end!.status === 'succeeded' ? undefined : id);
    }
    const jobs = new Map<string, JobView>();
    for (let before = -1; reusable.size && jobs.size > before;) {
      before = jobs.size;
      const graph = new PipelineGraph(source, jobs);
      for (const task of graph.ready()) {
        try {
          const { signature } = jobFor(task, graph);
          const job = reusable.get(signature) && (await this.deps.store.get(reusable.get(signature)!));
          if (!job || job.status !== 'succeeded') continue;
          const view = toJobView(job);
          if (view.outputs.length) await referencedFiles({ from: job.id, input: '' }, owner, this.deps);
          source.tasks[task.key] = { signature, id: job.id, isReused: true };
          jobs.set(job.id, view);
        } catch (error) {
          // Its files are gone, so it is run again.
          if (!(error instanceof InputError)) throw error;
        }
      }
    }
    return jobs;
  }

  /** For each step, the input files that no step makes. */
  private async givenInputs(pipeline: Pipeline, owner: string): Promise<Record<string, Inputs>> {
    const found: Record<string, Inputs> = {};
    for (const name of Object.keys(pipeline.steps)) {
      const job = stepJob(pipeline, name);
      const entries = Object.entries(job.application.inputs ?? {}).map(
        ([input, given]) =>
          [
            input,
            [given].flat().filter((entry) => typeof entry === 'string' || !Object.hasOwn(pipeline.steps, entry.from)),
          ] as const,
      );
      const application = { ...job.application, inputs: Object.fromEntries(entries) };
      found[name] = await findInputs({ ...job, application }, owner, this.deps).catch((error: unknown) => {
        throw error instanceof InputError ? new InputError(problemsInStep(pipeline, name, error.problems)) : error;
      });
    }
    return found;
  }

  private obstaclesTo(pipeline: Pipeline): Problem[] {
    return Object.keys(pipeline.steps).flatMap((name) =>
      problemsInStep(pipeline, name, this.deps.obstaclesTo(stepJob(pipeline, name))),
    );
  }

  /** Validates a pipeline, and adds the file and line to whatever `use` finds wrong with it. */
  private async withPipeline<T>(given: Pipeline, use: (pipeline: Pipeline) => Promise<T>): Promise<T> {
    this.checkOpen();
    return withLocatedProblems(
      () => use(parsePipeline(given)),
      (problems) => locatedInPipeline(given, problems),
    );
  }

  private async storedPipeline(id: string): Promise<PipelineRecord> {
    this.checkOpen();
    const record = await this.deps.pipelines.get(id);
    if (!record) throw new UnknownJobError(id);
    return record;
  }

  private async view(id: string): Promise<PipelineView> {
    return this.viewOf(await this.storedPipeline(id));
  }

  private async viewOf(record: PipelineRecord): Promise<PipelineView> {
    return toPipelineView(record, await this.runner.load(record));
  }
}

/** `after` and `from` take jobs' ids. The arguments have not been validated yet. */
function checkNamesNoPipeline(given: Job | Pipeline, options: PipelineSubmitOptions): void {
  const entries = Object.values((given as Partial<Job> | undefined)?.application?.inputs ?? {}).flat();
  const named = [options?.after, ...entries.map((entry) => (entry as { from?: string } | null)?.from)]
    .flat()
    .find(isPipelineId);
  if (named) throw new InputError(`"${named}" is a pipeline's id; name the job of one of its steps`);
}
