import type { RectYOptions } from '@observablehq/plot';
import { pluralize, describeConfiguration, formatDuration, formatPercent, type DryRun } from '../../core/index.js';
import { chart, Plot, unitFor } from './chart.js';
import type { Child } from './dom.js';
import { card, costTitle, maybe, notice, small, spanOf, table } from './widgets.js';

const BINS = 48;

export function dryRunResult(dryRun: DryRun): Child {
  const { candidates, draws, runs, guess, tunable, warnings, costUnit } = dryRun;
  const names = candidates.map(({ configuration }) => describeConfiguration(configuration, tunable));
  const list = table('Simulated candidates', candidates, [
    ['Configuration', (_, i) => names[i]],
    ['Time', (c) => formatDuration(c.timeS.p50), 'figure'],
    ['90% of draws', (c) => spanOf(c.timeS), 'figure wide'],
    [`Mean ${costTitle(costUnit).toLowerCase()}`, (c) => maybe(c.cost?.mean), 'figure wide'],
    ['Succeeds', (c) => formatPercent(c.success), 'figure'],
    candidates.some((c) => c.withinDeadline !== undefined) && [
      'In time',
      (c) => maybe(c.withinDeadline, formatPercent),
      'figure',
    ],
    candidates.some((c) => c.withinBudget !== undefined) && [
      'In budget',
      (c) => maybe(c.withinBudget, formatPercent),
      'figure',
    ],
  ]);
  return [
    guess && notice('warn', 'This application has no runs yet, so the dry run only repeats a guess.'),
    warnings.map((warning) => notice('warn', warning)),
    card(
      'How long it could take',
      small(
        `${pluralize(draws, 'draw')} for each candidate, from ${pluralize(runs, 'real run')}. The line is the median, and the last bar holds all that took longer.`,
      ),
      histogramsOf(dryRun, names),
      list,
    ),
  ];
}

function histogramsOf({ candidates }: DryRun, names: string[]): HTMLElement {
  const unit = unitFor(candidates.map(({ timeS }) => timeS.p95));
  // The rarest draws would squeeze all others into one bar, so they join the last.
  const most = Math.max(...candidates.map(({ timeS }) => unit.of(timeS.p95 + (timeS.p95 - timeS.p50)))) * 1.01;
  const least = Math.min(...candidates.map(({ samples }) => unit.of(samples.timeS[0] ?? 0))) * 0.99;
  const thresholds = Array.from({ length: BINS + 1 }, (_, i) => least + ((most - least) * i) / BINS);
  const draws = candidates.flatMap(({ samples }, fy) =>
    samples.timeS.map((s) => ({ fy, x: Math.min(unit.of(s), most * 0.9999) })),
  );
  const fy = (_: unknown, i: number): number => i;
  const bars = Plot.binX<RectYOptions>({ y: 'count' }, { x: 'x', fy: 'fy', thresholds });
  return chart('The distribution of the time to result, for each candidate', 50 + 72 * candidates.length, () => ({
    marginLeft: 12,
    marginTop: 8,
    x: { label: `Time to result (${unit.name})`, ticks: 6, grid: true },
    y: { axis: null, insetTop: 20 },
    fy: { axis: null },
    marks: [
      Plot.rectY(draws, { ...bars, fill: 'var(--accent)', fillOpacity: 0.65 }),
      Plot.ruleY([0], { stroke: 'var(--line)' }),
      Plot.ruleX(candidates, {
        fy,
        x: (c: DryRun['candidates'][number]) => unit.of(c.timeS.p50),
        insetTop: 18,
        strokeWidth: 1.5,
      }),
      Plot.text(names, { fy, frameAnchor: 'top-left', dy: 3, fontWeight: 600 }),
    ],
  }));
}
