import { formatDuration, formatNumber } from '../../../core/index.js';
import type { DistributionEntry } from '../../../descriptors/index.js';
import { renderReport, type Section } from '../../report/index.js';
import { formatShare } from '../site/measures.js';
import type { TextTable } from '../site/tables.js';
import type { SampleFit, TraceFit } from './fit.js';

const MAX_SIZES_SHOWN = 20;
const LINES = ['observed', 'exponential', 'lognormal', 'pareto', 'poisson'] as const;
/** Okabe and Ito's palette, which stays distinct with colour blindness. */
const COLOURS = ['#808080', '#0072b2', '#e69f00', '#009e73', '#cc79a7'];
const TICKS_S = [0.001, 0.01, 0.1, 1, 10, 120, 1200, 10_800, 86_400, 864_000, 8_640_000, 86_400_000];

export type FitTable = TextTable & { title: string };

/** The traces, the fits of the gaps, the fits of the lifetimes, and the commonest sizes. */
export function fitTables({ traces, interarrivalS, durationS, sizes, synthetic }: TraceFit): FitTable[] {
  const commonest = new Set(sizes.toSorted((a, b) => b.share - a.share).slice(0, MAX_SIZES_SHOWN));
  const isJobs = synthetic.type === 'job';
  return [
    {
      title: 'Traces',
      header: ['Trace', 'Format', isJobs ? 'Jobs' : 'VMs', 'Days', 'Hosts'],
      rows: traces.map(({ name, format, count, days, hosts }) => [
        name,
        format,
        formatNumber(count),
        days < 10 ? formatNumber(days) : days.toFixed(1),
        hosts ? formatNumber(hosts) : '-',
      ]),
    },
    fitTable('Gaps between arrivals', interarrivalS),
    fitTable(isJobs ? 'Runtimes' : 'Lifetimes', durationS),
    {
      title: 'Sizes',
      header: ['Cores', 'Share'],
      rows: sizes
        .filter((size) => commonest.has(size))
        .map((size) => [formatNumber(size.cores), formatShare(size.share)]),
    },
  ];
}

function fitTable(name: string, { mean, zeroShare, fits }: SampleFit): FitTable {
  const formatParameters = (distribution: DistributionEntry): string =>
    Object.entries(Object.values(distribution)[0] as Record<string, number>)
      .filter(([key]) => key !== 'zeroShare')
      .map(([key, value]) => `${key} ${formatNumber(value)}`)
      .join(', ');
  return {
    title: `${name}: mean ${formatNumber(mean)} s${zeroShare ? `, ${formatShare(zeroShare)} are zero` : ''}`,
    header: ['Family', 'Parameters', 'KS distance'],
    rows: fits.map(({ family, distribution, ks }) => [family, formatParameters(distribution), ks.toFixed(3)]),
  };
}

/** A self-contained HTML page. It has plots if the fit was asked for its `curves`. */
export function fitReport(result: TraceFit): Promise<string> {
  const [traces, gaps, durations, sizes] = fitTables(result);
  return renderReport({
    title: result.traces.length === 1 ? result.traces[0]!.name : `${result.traces.length} traces`,
    subtitle: 'A Kolmogorov-Smirnov (KS) distance is the widest gap between a fitted curve and the observed one.',
    warnings: result.warnings,
    sections: [traces!, gaps!, ...cdfPlot(result.interarrivalS), durations!, ...cdfPlot(result.durationS), sizes!],
  });
}

function cdfPlot({ curves }: SampleFit): Section[] {
  if (!curves) return [];
  const points = LINES.flatMap((name) => curves.map((point) => ({ name, x: point.x, y: point[name] })));
  const width = ({ name }: { name: string }): number => (name === 'observed' ? 3 : 1.3);
  const [minS, maxS] = [curves[0]!.x, curves.at(-1)!.x];
  const inRange = TICKS_S.filter((seconds) => seconds >= minS && seconds <= maxS);
  const ticks = inRange.length > 1 ? inRange : [2 * minS, maxS / 2];
  return [
    {
      plot: (Plot, plotWidth) => ({
        height: 320,
        x: { type: 'log' },
        y: { label: '% at or below', percent: true, grid: true, domain: [0, 100] },
        color: { domain: LINES, range: COLOURS, legend: true },
        marks: [
          Plot.axisX(
            ticks.filter((_, i) => plotWidth > 55 * ticks.length || i % 2 === 0),
            { text: (seconds: number) => formatDuration(seconds), label: null },
          ),
          Plot.line(points, { x: 'x', y: 'y', stroke: 'name', strokeWidth: width }),
        ],
      }),
    },
  ];
}
