import { z } from 'zod';
import { InputError, problemsInStep, stepJob, type Pipeline, type Problem } from '../../../descriptors/index.js';
import type { PipelineId } from '../../knowledge/job-state.js';
import type { Inputs } from '../../knowledge/order.js';
import { KeyConflictError } from '../errors.js';
import { toJobView, type JobView } from '../execute/job-view.js';
import { filterInputs } from '../execute/workspace.js';
import { canonical, hashOf, newId } from '../identifiers.js';
import { findInputs, referencedFiles, type InputsDeps } from '../monitor/inputs.js';
import { checkDiskQuota } from '../quotas.js';
import { checkAfter, submitOptions, type SubmitterDeps } from '../submission.js';
import { PipelineGraph, type GraphSource } from './graph.js';
import { PipelineStore, type PipelineRecord } from './pipeline-store.js';
import { planPipeline, type PipelinePlannerDeps, type PlannedPipeline } from './planner.js';
import { jobFor } from './task-job.js';

type PipelineSubmitterDeps = SubmitterDeps & PipelinePlannerDeps & { pipelines: PipelineStore };

export const pipelineOptions = submitOptions.extend({
  configuration: z.undefined("cannot be pinned for a pipeline; fix the values in its steps' descriptors").optional(),
  resume: z.boolean().optional(),
});
/** How many of a pipeline's latest runs are searched for jobs to reuse. */
const EARLIER_RUNS = 20;

/** Plans and stores a pipeline, unless it repeats a stored one. */
export async function acceptPipeline(
  given: Pipeline,
  options: z.output<typeof pipelineOptions>,
  deps: PipelineSubmitterDeps,
): Promise<{ id: string; planned?: PlannedPipeline }> {
  const { pipelines, workspace, lookup, clock, settings } = deps;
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
  const problems = pipelineRunProblems(pipeline, deps);
  if (problems.length) throw new InputError(problems);
  const running = resume && key === undefined ? await pipelines.live() : [];
  const source: GraphSource = { pipeline, inputs: await externalInputs(pipeline, owner, deps), tasks: {} };
  const isSame = (other: PipelineRecord): boolean =>
    other.fingerprint === fingerprint && canonical(other.inputs) === canonical(source.inputs);
  const live = running.find((other) => other.owner === owner && !other.isCancelling && isSame(other));
  if (live) return { id: live.id };

  if (settings.quotas) await checkDiskQuota(owner, deps);
  await checkAfter(after, lookup);
  const jobs = await reuseJobs(source, owner, deps);
  const planned = await planPipeline({ source, owner, jobs, isToRun: true }, deps);
  const record = { ...source, id, owner, key, priority, after, fingerprint, submittedAtS, plan: planned.plan };
  return { ...sameAs(await pipelines.add(record)), planned };
}

/** Gives `source` the jobs that did the same work in pipelines that failed or were cancelled, and returns them by id. */
async function reuseJobs(
  source: GraphSource,
  owner: string,
  deps: PipelineSubmitterDeps,
): Promise<Map<string, JobView>> {
  const earlier = await deps.pipelines.runsOf(owner, source.pipeline, EARLIER_RUNS);
  const reusable = new Map<string | undefined, string | undefined>();
  for (const { end, tasks } of earlier.toReversed()) {
    // The jobs of a pipeline that succeeded are not reused, even where an earlier, failed run had them too.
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
        const job = reusable.get(signature) && (await deps.store.get(reusable.get(signature)!));
        if (!job || job.status !== 'succeeded') continue;
        const view = toJobView(job);
        if (view.outputs.length) await referencedFiles({ from: job.id, input: '' }, owner, deps);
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
export async function externalInputs(
  pipeline: Pipeline,
  owner: string,
  deps: InputsDeps,
): Promise<Record<string, Inputs>> {
  const found: Record<string, Inputs> = {};
  for (const name of Object.keys(pipeline.steps)) {
    const job = filterInputs(
      stepJob(pipeline, name),
      (entry) => typeof entry === 'string' || !Object.hasOwn(pipeline.steps, entry.from),
    );
    found[name] = await findInputs(job, owner, deps).catch((error: unknown) => {
      throw error instanceof InputError ? new InputError(problemsInStep(pipeline, name, error.problems)) : error;
    });
  }
  return found;
}

export function pipelineRunProblems(pipeline: Pipeline, deps: SubmitterDeps): Problem[] {
  return Object.keys(pipeline.steps).flatMap((name) =>
    problemsInStep(pipeline, name, deps.runProblems(stepJob(pipeline, name))),
  );
}
