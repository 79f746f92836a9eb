// Submits a pipeline's tasks as ordinary jobs when they are ready. Every action may be repeated, by any controller.
import pLimit from 'p-limit';
import { errorMessage, InputError, stepJob, type Job } from '../../../descriptors/index.js';
import { abortable, batched, PendingTasks } from '../../concurrency.js';
import type { Emit } from '../../events.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { hasEnded, requiredBackends } from '../../knowledge/job-state.js';
import type { SubmitOptions } from '../api.js';
import { KeyConflictError } from '../errors.js';
import type { Backend } from '../execute/backend.js';
import type { Executor, ExecutorOptions } from '../execute/executor.js';
import type { JobView } from '../execute/job-view.js';
import { defaultUtility } from '../plan/utility.js';
import { budgetShares, spentBy } from './budget.js';
import { PipelineGraph, type Task } from './graph.js';
import { loadGraph } from './load-graph.js';
import type { PipelineRecord, PipelineStore, TaskRecord } from './pipeline-store.js';
import { planPipeline, type PipelinePlannerDeps, type PlannedPipeline } from './planner.js';
import { tunedPart } from './step-options.js';
import { jobFor } from './task-job.js';
import { failureOf, ownJobs } from './view.js';

export interface PipelineRunnerDeps extends PipelinePlannerDeps, Pick<ExecutorOptions, 'adopt' | 'hasTimer'> {
  pipelines: PipelineStore;
  executor: Executor;
  backends: ReadonlyMap<string, Backend>;
  emit: Emit;
}

/** Submits one job, whose first attempt takes the `preferred` configuration. */
export type SubmitJob = (job: Job, options: SubmitOptions, preferred?: Configuration) => Promise<JobView>;

/** A live pipeline that this controller runs or waits for. */
interface FollowedPipeline {
  advance(): Promise<void>;
  /** Whether this controller submitted it. */
  isOwn: boolean;
  jobs: Map<string, JobView>;
  /** For each job that is listened to, how to stop. */
  listening: Map<string, () => void>;
  waiters: Set<() => void>;
  /** The latest plan, with how many steps and tasks had succeeded when it was made. */
  latest?: PlannedPipeline & { steps: number; tasks: number };
}

/** How often the store is polled for other processes' changes, and a failed action is retried. */
const POLL_MS = 2000;
/** Within a step, the rest is planned again whenever this share of all tasks has ended. */
const REPLAN_SHARE = 0.1;
const SUBMISSIONS_AT_ONCE = 64;

export class PipelineRunner {
  private readonly followed = new Map<string, FollowedPipeline>();
  private readonly pending: PendingTasks;
  private timer?: NodeJS.Timeout;
  private adoptAtMs = 0;
  private hasAdvanced = false;
  private isStopped = false;

  constructor(
    private readonly deps: PipelineRunnerDeps,
    private readonly submitJob: SubmitJob,
  ) {
    this.pending = new PendingTasks((error) => {
      if (!this.isStopped) deps.emit(() => ({ phase: 'execute', type: 'trouble', message: errorMessage(error) }));
    });
    // Adopted pipelines advance only at the first poll, so that a `submit` with `resume` finds one before it can end.
    if (deps.hasTimer) this.pending.add(this.adopt());
    this.updateTimer();
  }

  /** Submits a pipeline's ready tasks, now and as its jobs end. `planned` is given for a new one. */
  async follow(id: string, own?: { planned?: PlannedPipeline }): Promise<void> {
    const followed = this.entry(id);
    followed.isOwn ||= own !== undefined;
    if (own?.planned) followed.latest ??= { ...own.planned, steps: NaN, tasks: NaN };
    // A failure is reported as trouble, and the next poll tries again.
    await this.trigger(followed).catch(() => {});
  }

  /** Resolves when the pipeline has ended. */
  wait(id: string, signals: AbortSignal[]): Promise<void> {
    return abortable((resolve) => {
      const { waiters } = this.entry(id);
      waiters.add(resolve);
      void this.follow(id);
      return () => waiters.delete(resolve);
    }, signals);
  }

  /** Adopts the live pipelines, if this controller adopts jobs, and advances every followed pipeline. */
  async poll(): Promise<void> {
    await this.adopt();
    for (const followed of this.followed.values()) void this.trigger(followed);
  }

  /** Waits for the actions in progress, and says whether there have been any since the last call. */
  async settle(): Promise<boolean> {
    await this.pending.idle();
    const { hasAdvanced } = this;
    this.hasAdvanced = false;
    return hasAdvanced;
  }

  stop(): void {
    this.isStopped = true;
    for (const id of this.followed.keys()) this.unfollow(id);
    clearInterval(this.timer);
  }

  private async adopt(): Promise<void> {
    if (this.deps.adopt !== true || performance.now() < this.adoptAtMs || this.isStopped) return;
    this.adoptAtMs = performance.now() + POLL_MS / 2;
    const ids = await this.deps.pipelines.liveIds();
    if (!this.isStopped) for (const id of ids) this.entry(id);
  }

  private entry(id: string): FollowedPipeline {
    let followed = this.followed.get(id);
    if (followed) return followed;
    const advance = batched(() => this.advance(id, followed!));
    followed = { advance, isOwn: false, jobs: new Map(), listening: new Map(), waiters: new Set() };
    this.followed.set(id, followed);
    this.updateTimer();
    return followed;
  }

  private trigger(followed: FollowedPipeline): Promise<void> {
    const advancing = followed.advance();
    this.hasAdvanced = true;
    this.pending.add(advancing);
    return advancing;
  }

  private unfollow(id: string): void {
    const { listening, waiters } = this.followed.get(id) ?? {};
    this.followed.delete(id);
    for (const stop of listening?.values() ?? []) stop();
    for (const resolve of waiters ?? []) if (!this.isStopped) resolve();
    this.updateTimer();
  }

  /** The timer keeps the process alive only while a pipeline is followed. */
  private updateTimer(): void {
    if (!this.deps.hasTimer || this.isStopped) return;
    this.timer ??= setInterval(() => this.pending.add(this.poll()), POLL_MS);
    if (this.followed.size) this.timer.ref();
    else this.timer.unref();
  }

  private async advance(id: string, followed: FollowedPipeline): Promise<void> {
    const { pipelines, executor, clock } = this.deps;
    while (this.followed.get(id) === followed) {
      const record = await pipelines.get(id);
      if (!record || record.end) {
        await pipelines.retire(id, record);
        return this.unfollow(id);
      }
      const graph = await loadGraph(record, this.deps.store, followed.jobs);
      const live = ownJobs(graph).filter(({ status }) => !hasEnded(status));
      const mayStart = this.mayStart(record, followed);
      if (!mayStart && !followed.waiters.size && !record.isCancelling) return this.unfollow(id);
      for (const job of live) {
        if (!followed.listening.has(job.id))
          followed.listening.set(
            job.id,
            executor.completions.listen(job.id, () => void this.trigger(followed)),
          );
      }
      if (record.isCancelling) await Promise.all(live.map((job) => executor.cancel(job.id)));

      const ready = record.isCancelling ? [] : graph.ready();
      if (ready.length ? !mayStart : live.length) return;
      if (ready.length) await this.start(ready, record, graph, followed);
      else {
        const hasSucceeded = [...graph.steps.values()].every((step) => step.hasSucceeded);
        const status = hasSucceeded ? 'succeeded' : record.isCancelling ? 'cancelled' : 'failed';
        const reason = status === 'failed' ? failureOf(graph) : undefined;
        await pipelines.update(record, (stored) => (stored.end ??= { status, reason, atS: clock.nowS() }));
      }
    }
  }

  private mayStart({ pipeline }: PipelineRecord, { isOwn }: FollowedPipeline): boolean {
    const { adopt, backends } = this.deps;
    const hasBackends = (step: string): boolean =>
      requiredBackends(stepJob(pipeline, step)).every((name) => backends.has(name));
    return isOwn || (adopt === true && Object.keys(pipeline.steps).every(hasBackends));
  }

  private async start(
    ready: Task[],
    record: PipelineRecord,
    graph: PipelineGraph,
    followed: FollowedPipeline,
  ): Promise<void> {
    const { pipelines, executor } = this.deps;
    const { id, owner, priority, after, pipeline } = record;
    const planned = await this.replan(record, graph, followed);
    const budgetOf = budgetShares(ready, record, graph, planned);
    const entries: Record<string, TaskRecord> = {};
    const recordingProblem = async (key: string, work: () => unknown): Promise<void> => {
      try {
        await work();
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        // After a conflict, another controller has submitted the task, and `loadGraph` finds its job.
        if (!(error instanceof KeyConflictError)) entries[key] = { problem: error.message };
      }
    };
    const submissions: [key: string, submit: () => Promise<JobView>][] = [];
    for (const task of ready) {
      await recordingProblem(task.key, () => {
        const [{ job, signature }, cost] = [jobFor(task, graph), budgetOf(task)];
        const step = planned?.plan.steps.find(({ name }) => name === task.step.name);
        const preferred = step && tunedPart(step.configuration, step.tunable);
        // The plan has already made sure of the budget, so the job's own check is lenient.
        const budget = cost && { cost, probability: 0.5 };
        const given = { ...job, utility: job.utility ?? defaultUtility(pipeline.targets), budget };
        const options = { key: `${id}/${task.key}`, owner, priority, after: task.step.parents.length ? [] : after };
        entries[task.key] = { signature, budget: cost };
        submissions.push([task.key, () => this.submitJob(given, options, preferred)]);
      });
    }
    const store = async (): Promise<boolean> => {
      const stored = await pipelines.update(record, ({ tasks }) => {
        for (const [key, entry] of Object.entries(entries)) if (!tasks[key]?.id) tasks[key] = entry;
      });
      return !stored.isCancelling && !stored.end;
    };
    if (!(await store())) return;
    const limit = pLimit(SUBMISSIONS_AT_ONCE);
    const submitOne = async ([key, submit]: (typeof submissions)[number]): Promise<void> =>
      recordingProblem(key, async () => (entries[key]!.id = (await submit()).id));
    await Promise.all(submissions.map((submission) => limit(submitOne, submission)));
    // Another controller may have ended a cancelled pipeline without seeing these jobs.
    if (!(await store())) for (const entry of Object.values(entries)) if (entry.id) await executor.cancel(entry.id);
  }

  /** Returns nothing if some step cannot be planned. Each job is then planned alone, and reports its own error. */
  private async replan(
    record: PipelineRecord,
    graph: PipelineGraph,
    followed: FollowedPipeline,
  ): Promise<PlannedPipeline | undefined> {
    const steps = [...graph.steps.values()].filter(({ hasSucceeded }) => hasSucceeded).length;
    const tasks = graph.tasks.filter(({ job }) => job?.status === 'succeeded').length;
    const { latest, jobs } = followed;
    if (latest && Number.isNaN(latest.steps)) Object.assign(latest, { steps, tasks });
    if (latest?.steps === steps && tasks - latest.tasks < REPLAN_SHARE * graph.tasks.length) return latest;
    const used = { elapsedS: this.deps.clock.nowS() - record.submittedAtS, spent: spentBy(graph) };
    try {
      const planned = await planPipeline(
        { source: record, owner: record.owner, jobs, isAccepted: true, isToRun: true, ...used },
        this.deps,
      );
      followed.latest = { ...planned, steps, tasks };
      return planned;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return (followed.latest = undefined);
    }
  }
}
