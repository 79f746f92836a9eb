import { describeProblem, stepReferences } from '../../../descriptors/index.js';
import { hasEnded, type JobStatus } from '../../knowledge/job-state.js';
import { sum } from '../../statistics.js';
import type { JobOutput } from '../execute/job-lookup.js';
import type { JobView } from '../execute/job-view.js';
import type { PipelineGraph, StepNode, Task } from './graph.js';
import type { PipelineRecord } from './pipeline-store.js';
import type { PipelineView } from './results.js';
import { hasDuplicates } from './samples.js';

/** The jobs that this run of the pipeline submitted itself. */
export const ownJobs = ({ tasks, source }: PipelineGraph): JobView[] =>
  tasks.flatMap(({ key, job }) => (job && !source.tasks[key]!.isReused ? job : []));

export function toPipelineView(record: PipelineRecord, graph: PipelineGraph): PipelineView {
  const { id, owner, key, priority, pipeline, plan, submittedAtS, end } = record;
  const jobs = ownJobs(graph);
  const costs = jobs.flatMap(({ cost }) => cost ?? []);
  const startedAtS = jobs.flatMap((job) => job.startedAtS ?? []).sort((a, b) => a - b)[0];
  const name = pipeline.name ?? 'pipeline';
  const steps = [...graph.steps.values()].map((step) => ({
    name: step.name,
    needs: step.parents.map((parent) => parent.name),
    status: statusOf(step, record),
    jobs: [...step.tasks.values()].flatMap(({ key, job, sample }) =>
      job ? { id: job.id, sample, status: job.status, isReused: record.tasks[key]!.isReused } : [],
    ),
  }));
  return {
    ...{ id, name, application: name, owner, key, priority, submittedAtS, startedAtS, plan, steps },
    status: end?.status ?? liveStatus(jobs),
    reason: end?.reason,
    isCancelling: end ? undefined : record.isCancelling,
    endedAtS: end?.atS,
    runtimeS: end && startedAtS !== undefined ? end.atS - startedAtS : undefined,
    cost: costs.length ? sum(costs) : undefined,
    coreHours: sum(jobs.map(({ coreHours }) => coreHours)),
    outputs: finalOutputs(graph).map(({ jobId, ...output }) => output),
    attempts: [],
  };
}

/** Why the pipeline cannot succeed, if it cannot. */
export function failureOf({ steps, tasks }: PipelineGraph): string | undefined {
  const reasons = [
    ...tasks.flatMap(({ key, job, problem }) => {
      if (!job || !hasEnded(job.status) || job.status === 'succeeded')
        return problem ? `the step "${key}" failed: ${problem}` : [];
      return `the step "${key}" (job ${job.id}) ${job.status === 'failed' ? 'failed' : 'was cancelled'}${job.reason ? `: ${job.reason}` : ''}`;
    }),
    ...[...steps.values()].flatMap(({ name, error }) =>
      error ? `the step "${name}" failed: ${describeProblem(error.problems[0]!)}` : [],
    ),
  ];
  return reasons.length > 1 ? `${reasons[0]}; ${reasons.length - 1} more did not succeed` : reasons[0];
}

function liveStatus(jobs: readonly JobView[]): JobStatus {
  if (jobs.some(({ status }) => status !== 'waiting' && status !== 'queued')) return 'running';
  return jobs.some(({ status }) => status === 'queued') ? 'queued' : 'waiting';
}

function statusOf(step: StepNode, { end }: PipelineRecord): JobStatus {
  const tasks = [...step.tasks.values()];
  const jobs = tasks.flatMap(({ job }) => job ?? []);
  if (step.hasSucceeded || end?.status === 'succeeded') return 'succeeded';
  if (jobs.some(({ status }) => !hasEnded(status))) return liveStatus(jobs);
  if (step.error ?? tasks.some(({ job, problem }) => problem ?? job?.status === 'failed')) return 'failed';
  return end ? 'cancelled' : liveStatus(jobs);
}

/** The outputs of the steps that no other reads. If names clash, they start with their sample, or else also their step. */
export function finalOutputs({ pipeline, steps, tasks }: PipelineGraph): JobOutput[] {
  const read = new Set([...steps.keys()].flatMap((name) => stepReferences(pipeline, name).map(({ from }) => from)));
  const made = tasks.flatMap((task) =>
    read.has(task.step.name) || task.job?.status !== 'succeeded'
      ? []
      : task.job.outputs.map((output) => ({ task, output })),
  );
  const named = (folderOf: (task: Task) => string | undefined): JobOutput[] =>
    made.map(({ task, output }) => ({
      ...output,
      jobId: task.job!.id,
      name: [folderOf(task), output.name].filter(Boolean).join('/'),
    }));
  const choices = [named(() => undefined), named(({ sample }) => sample)];
  return choices.find((outputs) => !hasDuplicates(outputs.map(({ name }) => name))) ?? named(({ key }) => key);
}
