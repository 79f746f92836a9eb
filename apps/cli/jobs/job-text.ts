import { relative } from 'node:path';
import { describeConfiguration, formatDuration, formatNumber, type Event, type JobView } from '../../../core/index.js';
import { printable, table, timestamp } from '../text.js';
import { spanOf } from './plan-text.js';

const MAX_OUTPUTS_SHOWN = 20;

/** What to tell someone who is watching a job. */
export function progressOf(event: Event): string[] {
  if (event.type === 'trouble') return [printable(`Trouble: ${event.message}`)];
  if (event.type === 'planned') {
    const { guess, runtimeS } = event.best;
    const estimate = guess
      ? 'It has no runs to go by.'
      : `It should take ${formatDuration(runtimeS.p50)} (${spanOf(runtimeS)}).`;
    return [printable(`${event.reasons[0]} ${estimate}`)];
  }
  if (event.type !== 'submitted' && event.type !== 'changed') return [];
  return [printable(`Job ${event.job.id} is ${stateOf(event.job)}`)];
}

function stateOf({ status, reason, stale }: JobView): string {
  return `${status}${reason ? `: ${reason}` : ''}${stale ? ` (out of date: ${stale.reason})` : ''}`;
}

export function describeResult(job: JobView, log: string): string {
  const { id, status, reason, runtimeS, cost, outputs } = job;
  const time = runtimeS === undefined ? '' : ` ${status === 'succeeded' ? 'in' : 'after'} ${formatDuration(runtimeS)}`;
  const verdict = `Job ${id} ${status === 'cancelled' ? 'was ' : ''}${status}${time}`;
  const paths = outputs.slice(0, MAX_OUTPUTS_SHOWN).map(({ path, url }) => `  ${url ?? relative('.', path)}`);
  const more = outputs.length > paths.length ? [`  and ${outputs.length - paths.length} more`] : [];
  return [
    ...(log.trim()
      ? log
          .trimEnd()
          .split(/\r?\n/)
          .map((line) => `  | ${line}`)
      : []),
    `${verdict}${cost ? `, for ${formatNumber(cost)}` : ''}${reason ? `: ${reason}` : ''}.`,
    ...(paths.length ? ['Outputs:', ...paths, ...more] : []),
  ]
    .map(printable)
    .join('\n');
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
      job.configuration ? describeConfiguration(job.configuration, ['nodes', 'vcpus', 'splits']) : '-',
      job.estimate?.runs ? formatDuration(job.estimate.runtimeS.p50) : '-',
      job.runtimeS === undefined ? '-' : formatDuration(job.runtimeS),
      stateOf(job),
    ]),
  );
}
