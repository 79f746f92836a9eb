import { formatDuration, formatNumber, pluralize } from '../../../core/index.js';
import type { Rehearsal, RehearsedJob } from '../../studies/rehearsal/index.js';
import { orDash, table } from '../text.js';
import { formatWhere } from './cells.js';

const ROWS_SHOWN = 20;

export function describeRehearsal({ jobs, totals, real }: Rehearsal): string {
  const stride = Math.ceil(jobs.length / ROWS_SHOWN);
  const rowOf = (job: RehearsedJob, i: number): string[] => [
    `${i + 1}`,
    job.application,
    orDash(job.configuration, formatWhere),
    ...[job.estimateS, job.runtimeS, job.waitS].map((seconds) => orDash(seconds, formatDuration)),
    orDash(job.cost, formatNumber),
    job.reason ? `${job.status}: ${job.reason}` : job.status,
  ];
  const sumOf = (who: string, { jobs, cost, meanWaitS, meanRuntimeS }: NonNullable<Rehearsal['real']>): string[] => [
    who,
    formatNumber(jobs),
    orDash(cost, formatNumber),
    orDash(meanWaitS, formatDuration),
    orDash(meanRuntimeS, formatDuration),
  ];
  return [
    table(
      ['#', 'application', 'where', 'estimate', 'runtime', 'wait', 'cost', 'status'],
      jobs.map(rowOf).filter((_, i) => i % stride === 0),
    ),
    table(
      ['', 'jobs', 'cost', 'mean wait', 'mean runtime'],
      [sumOf('simulated', totals), ...(real ? [sumOf('real', real)] : [])],
    ),
    `${formatNumber(totals.succeeded)} of ${pluralize(jobs.length, 'job')} succeeded.${stride > 1 ? ' --json lists them all.' : ''}`,
  ].join('\n\n');
}
