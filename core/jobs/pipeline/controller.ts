import { InputError, isPipeline, locatedInPipeline, parsePipeline, validate } from '../../../descriptors/index.js';
import type { Job, Pipeline } from '../../../descriptors/index.js';
import { isPipelineId, type PipelineId } from '../../knowledge/job-state.js';
import type { Controller, PipelineSubmitOptions, PlanOptions, SubmitOptions } from '../api.js';
import { dryRunOptions, jobFilter, planOptions } from '../arguments.js';
import { JobController, type ControllerDeps } from '../controller.js';
import type { DryRun, DryRunOptions } from '../dry-run/result.js';
import { UnknownJobError, withLocatedProblems } from '../errors.js';
import { inputFileNames, type JobView, type SubmittedJob } from '../execute/job-view.js';
import type { LogOptions } from '../execute/logs.js';
import { cannotRunWarnings } from '../plan/explanation.js';
import type { Plan } from '../plan/plan.js';
import { loadGraph } from './load-graph.js';
import type { PipelineRecord } from './pipeline-store.js';
import { planPipeline, type PipelinePlanRequest, type PlannedPipeline } from './planner.js';
import type { PipelineDryRun, PipelinePlan, PipelineView, SubmittedPipeline } from './results.js';
import { PipelineRunner, type PipelineRunnerDeps } from './runner.js';
import { acceptPipeline, externalInputs, pipelineOptions, pipelineRunProblems } from './submission.js';
import { toPipelineView } from './view.js';

type PipelineControllerDeps = ControllerDeps & PipelineRunnerDeps;

const pipelineFilter = jobFilter.pick({ owner: true, limit: true, live: true });

/** The job loop's facade, which also takes a pipeline wherever it takes a job. */
export class PipelineController extends JobController implements Controller {
  private readonly runner: PipelineRunner;

  constructor(protected override readonly deps: PipelineControllerDeps) {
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
    if (!isPipeline(given)) return super.submit(given, options);
    const checked = validate(pipelineOptions, options);
    const { id, planned } = await this.withPipeline(given, (pipeline) => acceptPipeline(pipeline, checked, this.deps));
    await this.runner.follow(id, { planned });
    return this.view(id);
  }

  override wait(id: PipelineId, options?: { signal?: AbortSignal }): Promise<PipelineView>;
  override wait(id: string, options?: { signal?: AbortSignal }): Promise<JobView>;
  override async wait(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<JobView> {
    if (!isPipelineId(id)) return super.wait(id, { signal });
    const signals = signal ? [signal, this.closed.signal] : [this.closed.signal];
    while (!(await this.storedPipeline(id)).end) await this.runner.wait(id, signals);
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
    const records = await (live
      ? this.deps.pipelines.live()
      : this.deps.pipelines.list(owner, live === false ? undefined : limit));
    const matching = records.filter(
      (record) => record.owner === (owner ?? record.owner) && (live ?? !record.end) === !record.end,
    );
    return Promise.all(matching.slice(0, limit).map((record) => this.viewOf(record)));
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
    if ((await jobRemover.inUse()).includes(id))
      throw new InputError(`a live job or pipeline comes after ${id}; remove it once that one has ended`);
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
      const source = { pipeline, inputs: await externalInputs(pipeline, owner, this.deps), tasks: {} };
      const planned = await planPipeline({ source, owner, signal, draws }, this.deps);
      const hasCommands = Object.values(pipeline.steps).some(({ application }) => application.command);
      const problems = hasCommands ? pipelineRunProblems(pipeline, this.deps) : [];
      planned.plan.warnings.push(...cannotRunWarnings(locatedInPipeline(given, problems)));
      return planned;
    });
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
    return toPipelineView(record, await loadGraph(record, this.deps.store));
  }
}
