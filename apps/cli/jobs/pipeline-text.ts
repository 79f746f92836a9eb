import {
  describeConfiguration,
  formatDuration,
  formatInterval,
  formatNumber,
  formatProbability,
  pluralize,
  sum,
} from '../../../core/index.js';
import type { Event, PipelineDryRun, PipelinePlan, PipelineView } from '../../../core/index.js';
import { printable, table } from '../text.js';

export const describeSize = ({ steps }: PipelinePlan): string =>
  `${pluralize(steps.length, 'step')} and ${pluralize(sum(steps.map(({ jobs }) => jobs)), 'job')}`;

export function describePipelinePlan(plan: PipelinePlan | PipelineDryRun): string {
  const { steps, timeS, cost, costUnit, withinDeadline, withinBudget, utility } = plan;
  const rows = steps.map((step) => [
    step.name,
    formatNumber(step.jobs),
    describeConfiguration(step.configuration, step.tunable),
    formatDuration(step.runtimeS.p50),
    formatDuration(step.endS.p50),
    formatNumber(step.cost.p50),
    [step.critical && 'critical path', step.guess && 'guess'].filter(Boolean).join(', '),
  ]);
  const unit = costUnit === 'price' ? '' : ' core-hours';
  const summary = [
    `It should take ${formatDuration(timeS.p50)} (90% interval: ${formatInterval(timeS)}).`,
    `It should cost ${formatNumber(cost.p50)}${unit} (${formatNumber(cost.p05)} to ${formatNumber(cost.p95)}).`,
    ...(withinDeadline === undefined
      ? []
      : [`The chance of meeting the deadline is ${formatProbability(withinDeadline)}.`]),
    ...(withinBudget === undefined
      ? []
      : [`The chance of keeping to the budget is ${formatProbability(withinBudget)}.`]),
    ...(utility === undefined ? [] : [`The expected utility is ${utility.toFixed(3)}.`]),
    ...plan.warnings.map((warning) => `Warning: ${warning}`),
  ];
  return [
    printable(
      `${describeSize(plan)}, for "${plan.goal}"${'draws' in plan ? `, simulated ${pluralize(plan.draws, 'time')}` : ''}:`,
    ),
    table(
      [
        'step',
        'jobs',
        'where',
        'median runtime',
        'ends after',
        `median ${costUnit === 'price' ? 'cost' : 'core-hours'}`,
        '',
      ],
      rows,
    ),
    summary.map(printable).join('\n'),
  ].join('\n\n');
}

/** The line that `mapek run` prints after submitting a pipeline. */
export function describeSubmission({ id, plan, steps }: PipelineView): string {
  const reused = steps.flatMap(({ jobs }) => jobs).filter(({ isReused }) => isReused).length;
  const estimate = plan.steps.some(({ guess }) => guess)
    ? 'Some have no earlier runs to estimate from.'
    : `It should take ${formatDuration(plan.timeS.p50)} (${formatInterval(plan.timeS)}).`;
  return `Pipeline ${id} has ${describeSize(plan)} to run${reused ? `, and reuses ${pluralize(reused, 'job')}` : ''}. ${estimate}`;
}

/** One line when a job of the pipeline starts or ends. */
export function describeStepProgress(event: Event, id: string): string[] {
  if (event.type === 'trouble') return [printable(`Trouble: ${event.message}`)];
  if (!('job' in event) || !event.job.key?.startsWith(`${id}/`)) return [];
  const { key, status, reason } = event.job;
  const isShown = event.type === 'ended' || status === 'running';
  return isShown
    ? [printable(`${key.slice(id.length + 1)} (job ${event.job.id}): ${status}${reason ? `: ${reason}` : ''}`)]
    : [];
}

export function describeSteps({ steps }: PipelineView): string {
  const rows = steps.map(({ name, status, jobs }) => {
    const shown =
      jobs.find((job) => job.status === 'failed') ?? jobs.find((job) => job.status !== 'succeeded') ?? jobs[0];
    const ids = shown ? `${shown.id}${jobs.length > 1 ? ` and ${jobs.length - 1} more` : ''}` : '-';
    return [name, status, `${jobs.filter((job) => job.status === 'succeeded').length}`, ids];
  });
  return table(['step', 'status', 'succeeded', 'jobs'], rows);
}
