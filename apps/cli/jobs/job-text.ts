import { relative } from 'node:path';
import {
  combinedMeasures,
  formatDuration,
  formatInterval,
  formatNumber,
  pluralize,
  type Event,
  type JobTotals,
  type JobView,
  type PipelineView,
} from '../../../core/index.js';
import { orDash, printable, table, timestamp } from '../text.js';
import { formatGib, formatWhere } from './cells.js';
import { describeSteps } from './pipeline-text.js';

const MAX_OUTPUTS_SHOWN = 20;

/** The lines that `mapek run` prints for an event. */
export function describeProgress(event: Event): string[] {
  if (event.type === 'trouble') return [printable(`Trouble: ${event.message}`)];
  if (event.type === 'planned') {
    const { guess, runtimeS } = event.best;
    const estimate = guess
      ? 'It has no earlier runs to estimate from.'
      : `It should take ${formatDuration(runtimeS.p50)} (${formatInterval(runtimeS)}).`;
    return [printable(`${event.reasons[0]} ${estimate}`)];
  }
  if (event.type !== 'submitted' && event.type !== 'changed') return [];
  return [printable(`Job ${event.job.id} is ${describeStatus(event.job)}`)];
}

const nounFor = (job: JobView): string => ('steps' in job ? 'Pipeline' : 'Job');

function describeStatus({ status, reason, stale }: JobView): string {
  return `${status}${reason ? `: ${reason}` : ''}${stale ? ` (out of date: ${stale.reason})` : ''}`;
}

export function describeResult(job: JobView, log: string): string {
  const { id, status, reason, runtimeS, cost, outputs } = job;
  const time = runtimeS === undefined ? '' : ` ${status === 'succeeded' ? 'in' : 'after'} ${formatDuration(runtimeS)}`;
  const verdict = `${nounFor(job)} ${id} ${status === 'cancelled' ? 'was ' : ''}${status}${time}`;
  return [
    ...(log.trim()
      ? log
          .trimEnd()
          .split(/\r?\n/)
          .map((line) => `  | ${line}`)
      : []),
    `${verdict}${cost ? `, at a cost of ${formatNumber(cost)}` : ''}${reason ? `: ${reason}` : ''}.`,
    ...listOutputs(outputs),
  ]
    .map(printable)
    .join('\n');
}

/** One job in full: what it is doing or why it waits, and what each attempt was given and used. */
export function describeJob(job: JobView): string {
  const { id, name, owner, submittedAtS, endedAtS, attempts, coreHours, cost, outputs } = job;
  const rows = attempts.map(({ number, kind, configuration, parts, timeLimitS, memoryGib, phase, end, reason }) => {
    const { runtimeS, peakMemoryGib } = combinedMeasures(parts);
    const where = formatWhere(configuration);
    const outcome = `${end ?? phase}${reason ? `: ${reason}` : ''}`;
    return [
      `${number}`,
      kind === 'merge' ? `merge on ${where}` : where,
      orDash(runtimeS, formatDuration),
      orDash(timeLimitS, formatDuration),
      orDash(peakMemoryGib, formatGib),
      orDash(memoryGib, formatGib),
      outcome,
    ];
  });
  const lines = [
    `${nounFor(job)} ${id} (${name}${owner && `, of ${owner}`}) ${endedAtS === undefined ? 'is ' : job.status === 'cancelled' ? 'was ' : ''}${describeStatus(job)}.`,
    ...(job.isCancelling ? ['It is being cancelled.'] : []),
    `Submitted ${timestamp(submittedAtS)}${endedAtS === undefined ? '' : `, ended ${timestamp(endedAtS)}`}.`,
    ...(coreHours
      ? [`It has used ${formatNumber(coreHours)} core-hours${cost ? `, at a cost of ${formatNumber(cost)}` : ''}.`]
      : []),
    ...(job.areFilesGone ? ['Its files have been deleted.'] : listOutputs(outputs)),
  ];
  if ('steps' in job) return `${lines.map(printable).join('\n')}\n\n${describeSteps(job as PipelineView)}`;
  const header = ['attempt', 'where', 'runtime', 'time limit', 'peak memory', 'memory limit', 'outcome'];
  return lines.map(printable).join('\n') + (rows.length ? `\n\n${table(header, rows)}` : '');
}

function listOutputs(outputs: JobView['outputs']): string[] {
  const paths = outputs.slice(0, MAX_OUTPUTS_SHOWN).map(({ path }) => `  ${relative('.', path)}`);
  const more = outputs.length > paths.length ? [`  and ${outputs.length - paths.length} more`] : [];
  return paths.length ? ['Outputs:', ...paths, ...more] : [];
}

export function describeTotals({ jobs, byStatus, coreHours, cost }: JobTotals): string {
  const counts = Object.entries(byStatus).flatMap(([status, count]) =>
    count ? `${formatNumber(count)} ${status}` : [],
  );
  return `${pluralize(jobs, 'job')} in all: ${counts.join(', ')}; ${formatNumber(coreHours)} core-hours${cost ? `, at a cost of ${formatNumber(cost)}` : ''}.`;
}

export function describeJobs(jobs: JobView[]): string {
  if (!jobs.length) return 'There are no jobs.';
  const hasOwners = jobs.some(({ owner }) => owner);
  return table(
    ['id', 'name', ...(hasOwners ? ['owner'] : []), 'submitted', 'where', 'estimate', 'runtime', 'status'],
    jobs.map((job) => [
      job.id,
      job.name,
      ...(hasOwners ? [job.owner] : []),
      timestamp(job.submittedAtS),
      orDash(job.configuration, formatWhere),
      job.estimate?.runs ? formatDuration(job.estimate.runtimeS.p50) : '-',
      orDash(job.runtimeS, formatDuration),
      describeStatus(job),
    ]),
  );
}
