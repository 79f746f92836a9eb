import { pluralize, describeConfiguration, formatDuration, formatNumber, formatPercent } from '../../../core/index.js';
import type { Candidate, Interval, Plan } from '../../../core/index.js';
import { printable, table } from '../text.js';

export const formatInterval = ({ p05, p95 }: Interval): string => `${formatDuration(p05)} to ${formatDuration(p95)}`;

export const gib = (value: number | undefined): string => (value === undefined ? '-' : `${formatNumber(value)} GiB`);

type Column = [title: string, cell: (candidate: Candidate) => string];

export function describePlan(plan: Plan): string {
  const { ranked, frontier, rejected, tunable, size } = plan;
  const some = (test: (candidate: Candidate) => unknown, column: Column): Column[] =>
    ranked.some(test) ? [column] : [];
  const notes = (c: Candidate): string[] => [
    ...(c.experiment ? ['experiment'] : []),
    ...(c.deferred ? ['must wait'] : []),
    ...(frontier.includes(c) ? ['frontier'] : []),
  ];
  const columns: Column[] = [
    ['#', (c) => `${ranked.indexOf(c) + 1}`],
    ['resource', (c) => c.configuration.resource],
    ...tunable.map((name): Column => [name, (c) => String(c.configuration.parameters[name] ?? '-')]),
    [plan.best.guess ? 'guessed runtime' : 'runtime', (c) => formatDuration(c.runtimeS.p50)],
    ['90% interval', (c) => formatInterval(c.runtimeS)],
    ...some((c) => c.timeS.p50 > 1.02 * c.runtimeS.p50, ['with waits', (c) => formatDuration(c.timeS.p50)]),
    [plan.costUnit === 'price' ? 'cost' : 'core-hours', (c) => (c.cost ? formatNumber(c.cost.p50) : '-')],
    ...some((c) => c.energyKwh, ['kWh', (c) => (c.energyKwh ? formatNumber(c.energyKwh.p50) : '-')]),
    ...some((c) => c.memoryGib, ['memory', (c) => gib(c.memoryGib?.p50)]),
    ...some((c) => c.limits.memoryGib, ['memory limit', (c) => gib(c.limits.memoryGib)]),
    ...some((c) => c.limits.timeS, ['time limit', (c) => (c.limits.timeS ? formatDuration(c.limits.timeS) : '-')]),
    ...some((c) => c.failure >= 0.1, ['fails', (c) => formatPercent(c.failure)]),
    ['utility', (c) => c.utility.toFixed(3)],
    ['', (c) => notes(c).join(', ')],
  ];
  const name = (c: Candidate): string => describeConfiguration(c.configuration, tunable);
  const ends =
    frontier.length > 1 ? [`The fastest is ${name(frontier[0]!)}; the cheapest is ${name(frontier.at(-1)!)}.`] : [];
  const rejections = rejected.map(({ by, reason, count }) => `  ${formatNumber(count)} by ${by}: ${reason}`);
  const paragraphs = [
    [`The best ${ranked.length} of ${pluralize(size, 'configuration')}, for "${plan.goal}":`],
    table(
      columns.map(([title]) => title),
      ranked.map((c) => columns.map(([, cell]) => cell(c))),
    ).split('\n'),
    [...plan.reasons, ...ends],
    rejections.length ? ['Rejected:', ...rejections] : [],
    plan.warnings.map((warning) => `Warning: ${warning}`),
  ];
  return paragraphs.flatMap((lines) => (lines.length ? lines.map(printable).join('\n') : [])).join('\n\n');
}
