import {
  pluralize,
  configurationPhrase,
  formatChance,
  formatDuration,
  formatInterval,
  formatNumber,
} from '../../../core/index.js';
import type { Candidate, Plan } from '../../../core/index.js';
import { orDash, paragraphs, tableOf, type TextColumn } from '../text.js';
import { formatGib } from './cells.js';

export function describePlan(plan: Plan): string {
  const { ranked, frontier, rejected, tunable, size } = plan;
  const ifAny = (test: (candidate: Candidate) => unknown, column: TextColumn<Candidate>): TextColumn<Candidate>[] =>
    ranked.some(test) ? [column] : [];
  const notes = (c: Candidate): string[] => [
    ...(c.experiment ? ['experiment'] : []),
    ...(c.deferred ? ['must wait'] : []),
    ...(frontier.includes(c) ? ['frontier'] : []),
  ];
  const columns: TextColumn<Candidate>[] = [
    ['#', (c) => `${ranked.indexOf(c) + 1}`],
    ['resource', (c) => c.configuration.resource],
    ...tunable.map((name): TextColumn<Candidate> => [name, (c) => String(c.configuration.parameters[name] ?? '-')]),
    [plan.best.guess ? 'guessed runtime' : 'runtime', (c) => formatDuration(c.runtimeS.p50)],
    ['90% interval', (c) => formatInterval(c.runtimeS)],
    ...ifAny((c) => c.timeS.p50 > 1.02 * c.runtimeS.p50, ['with waits', (c) => formatDuration(c.timeS.p50)]),
    [plan.costUnit === 'price' ? 'cost' : 'core-hours', (c) => orDash(c.cost?.p50, formatNumber)],
    ...ifAny((c) => c.energyKwh, ['kWh', (c) => orDash(c.energyKwh?.p50, formatNumber)]),
    ...ifAny((c) => c.memoryGib, ['memory', (c) => orDash(c.memoryGib?.p50, formatGib)]),
    ...ifAny((c) => c.limits.memoryGib, ['memory limit', (c) => orDash(c.limits.memoryGib, formatGib)]),
    ...ifAny((c) => c.limits.timeS, ['time limit', (c) => orDash(c.limits.timeS, formatDuration)]),
    ...ifAny((c) => c.failure >= 0.1, ['fails', (c) => formatChance(c.failure)]),
    ['utility', (c) => c.utility.toFixed(3)],
    ['', (c) => notes(c).join(', ')],
  ];
  const how = (c: Candidate): string => configurationPhrase(c.configuration, tunable);
  const ends =
    frontier.length > 1
      ? [`The fastest choice is to run ${how(frontier[0]!)}. The cheapest is to run ${how(frontier.at(-1)!)}.`]
      : [];
  const rejections = rejected.map(({ by, reason, count }) => `  ${formatNumber(count)} by ${by}: ${reason}`);
  return paragraphs(
    [`The best ${ranked.length} of ${pluralize(size, 'configuration')}, for "${plan.goal}":`],
    tableOf(columns, ranked).split('\n'),
    [...plan.reasons, ...ends],
    rejections.length ? ['Rejected:', ...rejections] : [],
    plan.warnings.map((warning) => `Warning: ${warning}`),
  );
}
