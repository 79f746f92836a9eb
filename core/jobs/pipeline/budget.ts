import { InputError } from '../../../descriptors/index.js';
import { formatNumber } from '../../format.js';
import { hasEnded } from '../../knowledge/job-state.js';
import { sum } from '../../statistics.js';
import { boundsOf } from '../plan/evaluator.js';
import type { PipelineGraph, Task } from './graph.js';
import type { PipelineRecord } from './pipeline-store.js';
import type { PlannedPipeline } from './planner.js';
import { ownJobs } from './view.js';

export const spentBy = (graph: PipelineGraph): number =>
  sum(ownJobs(graph).map((job) => (hasEnded(job.status) ? (job.cost ?? job.coreHours) : 0)));

/**
 * Divides the part of the budget that is neither spent nor given to live jobs. Later tasks keep only their predicted need.
 * The ready ones share the rest, and pass on what they do not use.
 */
export function budgetShares(
  ready: Task[],
  { pipeline, tasks }: PipelineRecord,
  graph: PipelineGraph,
  planned?: PlannedPipeline,
): (task: Task) => number | undefined {
  const limit = boundsOf(pipeline).budget?.cost;
  if (!limit) return () => undefined;
  const held = sum(graph.tasks.map(({ key, job }) => (job && !hasEnded(job.status) ? (tasks[key]!.budget ?? 0) : 0)));
  const left = limit - spentBy(graph) - held;
  const needOf = ({ step, key }: Task): number => planned?.budgetNeeds.get(step.name)?.ofTask.get(key) ?? 0;
  const unexpanded = [...graph.steps.values()].filter((step) => !step.tasks.size);
  const needed =
    sum(graph.tasks.filter(({ job, problem }) => !job && !problem).map(needOf)) +
    sum(unexpanded.map(({ name }) => planned?.budgetNeeds.get(name)?.total ?? 0));
  return (task) => {
    const share = left > needed ? needOf(task) + (left - needed) / ready.length : (left * needOf(task)) / needed;
    if (!(share > 0)) throw new InputError(`too little is left of the pipeline's budget of ${formatNumber(limit)}`);
    return share;
  };
}
