import type { PlotOptions, RectYOptions } from '@observablehq/plot';
import type { VNode } from 'preact';
import {
  describeConfiguration,
  formatDuration,
  formatInterval,
  formatProbability,
  pluralize,
} from '../../../core/index.js';
import type { DryRun, DryRunCandidate, Interval, PipelineDryRun } from '../../../core/index.js';
import { costTitle, optional } from '../format.js';
import { Chart, Plot, axisUnit } from '../ui/chart.js';
import { Table, type TableColumn } from '../ui/table.js';
import { Card } from '../ui/layout.js';
import { Notice } from '../ui/status.js';
import { runColumn, type OnRun } from './plan-result.js';

interface TimeDraws {
  timeS: Interval;
  samples: { timeS: readonly number[] };
}

const BINS = 48;
const HISTOGRAM_NOTE = 'The line is the median, and the last bar includes all longer times.';

export function DryRunResult({ dryRun, onRun }: { dryRun: DryRun; onRun: OnRun }): VNode {
  const { candidates, draws, runs, guess, tunable, costUnit } = dryRun;
  const names = candidates.map(({ configuration }) => describeConfiguration(configuration, tunable));
  const columns: TableColumn<DryRunCandidate>[] = [
    ['Runs on', (_, i) => names[i]],
    ['Time', (c) => formatDuration(c.timeS.p50), 'figure'],
    ['90% of draws', (c) => formatInterval(c.timeS), 'figure wide'],
    [`Mean ${costTitle(costUnit).toLowerCase()}`, (c) => optional(c.cost?.mean), 'figure wide'],
    [
      'Succeeds',
      (c) => (
        <>
          {formatProbability(c.success)}
          {c.withinDeadline !== undefined && <small>{formatProbability(c.withinDeadline)} in time</small>}
          {c.withinBudget !== undefined && <small>{formatProbability(c.withinBudget)} in budget</small>}
        </>
      ),
      'figure',
    ],
    runColumn(tunable, onRun),
  ];
  return (
    <Card title="How long it could take">
      {guess && <Notice>This application has no successful runs yet, so the dry run only repeats a guess.</Notice>}
      <small>
        {pluralize(draws, 'draw')} for each candidate, from {pluralize(runs, 'real run')}. {HISTOGRAM_NOTE}
      </small>
      <Chart
        label="The distribution of the time to result, for each candidate"
        height={50 + 72 * candidates.length}
        data={dryRun}
        options={() => histograms(candidates, names)}
      />
      <Table label="Simulated candidates" rows={candidates} columns={columns} />
    </Card>
  );
}

export function PipelineDryRunResult({ dryRun }: { dryRun: PipelineDryRun }): VNode {
  return (
    <Card title="How long it could take">
      <small>
        {pluralize(dryRun.draws, 'draw')}. {HISTOGRAM_NOTE}
      </small>
      <Chart
        label="The distribution of the time to result"
        height={160}
        data={dryRun}
        options={() => histograms([dryRun], [''])}
      />
    </Card>
  );
}

function histograms(candidates: TimeDraws[], names: string[]): PlotOptions {
  const unit = axisUnit(candidates.map(({ timeS }) => timeS.p95));
  // The slowest draws go into the last bin, as they would otherwise squeeze all others into one.
  const max = Math.max(...candidates.map(({ timeS }) => unit.from(timeS.p95 + (timeS.p95 - timeS.p50)))) * 1.01;
  const min = Math.min(...candidates.map(({ samples }) => unit.from(samples.timeS[0] ?? 0))) * 0.99;
  const thresholds = Array.from({ length: BINS + 1 }, (_, i) => min + ((max - min) * i) / BINS);
  const draws = candidates.flatMap(({ samples }, fy) =>
    samples.timeS.map((s) => ({ fy, x: Math.min(unit.from(s), max * 0.9999) })),
  );
  const fy = (_: unknown, i: number): number => i;
  const bars = Plot.binX<RectYOptions>({ y: 'count' }, { x: 'x', fy: 'fy', thresholds });
  return {
    marginLeft: 12,
    marginTop: 8,
    x: { label: `Time to result (${unit.name})`, ticks: 6, grid: true },
    y: { axis: null, insetTop: 20 },
    fy: { axis: null },
    marks: [
      Plot.rectY(draws, { ...bars, fill: 'var(--accent)', fillOpacity: 0.65 }),
      Plot.ruleY([0], { stroke: 'var(--line)' }),
      Plot.ruleX(candidates, { fy, x: (c: TimeDraws) => unit.from(c.timeS.p50), insetTop: 18, strokeWidth: 1.5 }),
      Plot.text(names, { fy, frameAnchor: 'top-left', dy: 3, fontWeight: 600 }),
    ],
  };
}
