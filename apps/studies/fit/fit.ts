import { basename } from 'node:path';
import { mean, type Plugin } from '../../../core/index.js';
import { InputError, type DistributionEntry, type Synthetic } from '../../../descriptors/index.js';
import { openTrace, type Arrival, type Warn } from '../../../plugins/readers/index.js';
import { fitFamilies, ksDistance, type Family, type FittedFamily } from './families.js';

const CURVE_POINTS = 120;
/** A size with fewer lifetimes than this takes the fit of all sizes together. */
const MIN_SAMPLES_PER_SIZE = 30;
const MAX_SIZES = 1000;

export interface FitOptions {
  /** Their `readers` are used beside the built-in ones. */
  plugins?: readonly Plugin[];
  format?: string;
  /** Keeps the points of each CDF, for plots. */
  curves?: boolean;
}

export interface SampleFit {
  count: number;
  mean: number;
  zeroShare: number;
  /** By increasing KS distance. Empty if the sample has nothing above zero. */
  fits: { family: Family; distribution: DistributionEntry; ks: number }[];
  /** The share at or below `x`: as observed, and under each family. */
  curves?: ({ x: number; observed: number } & Record<Family, number>)[];
}

export interface TraceSummary {
  name: string;
  format: string;
  /** The number of VMs or jobs. */
  count: number;
  /** From the first arrival to the last event. */
  days: number;
  /** The number of hosts that the trace names. */
  hosts: number;
}

export interface TraceFit {
  traces: TraceSummary[];
  interarrivalS: SampleFit;
  durationS: SampleFit;
  sizes: { cores: number; share: number }[];
  /** The nearest fits, as a source for a scenario's `workload.synthetic` or for `writeSynthetic`. */
  synthetic: Synthetic;
  warnings: string[];
}

class Samples {
  type: 'vm' | 'job' = 'vm';
  readonly gapsS: number[] = [];
  readonly bySize = new Map<number, { count: number; durationsS: number[] }>();

  async add(path: string, { format, plugins }: FitOptions, warn: Warn): Promise<TraceSummary> {
    const trace = await openTrace(path, format, { plugins });
    const open = new Map<Arrival['name'], Arrival>();
    const hosts = new Set<string>();
    let [count, firstS, lastS, endS] = [0, 0, 0, 0];
    for await (const batch of trace.entries(warn)) {
      for (const entry of batch) {
        endS = Math.max(endS, entry.atS);
        if (entry.type === 'stop') {
          const { cores, atS } = open.get(entry.name)!;
          this.bySize.get(cores)!.durationsS.push(entry.atS - atS);
          open.delete(entry.name);
          continue;
        }
        if (count++ === 0) firstS = entry.atS;
        else this.gapsS.push(entry.atS - lastS);
        lastS = entry.atS;
        if (entry.type === 'job') this.type = 'job';
        if (entry.recordedHost) hosts.add(entry.recordedHost);
        const size = this.bySize.get(entry.cores) ?? { count: 0, durationsS: [] };
        if (size.count++ === 0) this.bySize.set(entry.cores, size);
        if (entry.durationS === undefined) open.set(entry.name, entry);
        else size.durationsS.push(entry.durationS);
        endS = Math.max(endS, entry.atS + (entry.durationS ?? 0));
      }
    }
    return { name: basename(path), format: trace.format, count, days: (endS - firstS) / 86_400, hosts: hosts.size };
  }
}

/** Fits distributions to the gaps between arrivals and to the lifetimes in a trace, or in several taken together. */
export async function fit(paths: string | readonly string[], options: FitOptions = {}): Promise<TraceFit> {
  const warnings: string[] = [];
  const samples = new Samples();
  const traces: TraceSummary[] = [];
  for (const path of [paths].flat()) traces.push(await samples.add(path, options, (text) => warnings.push(text)));

  const fitSample = (values: number[], hasCurves = false): SampleFit => {
    const sorted = Float64Array.from(values).sort();
    const zeros = sorted.findLastIndex((value) => value === 0) + 1;
    const fitted = zeros < sorted.length ? fitFamilies(sorted) : [];
    const fits = fitted.map(({ family, distribution, cdf }) => ({ family, distribution, ks: ksDistance(sorted, cdf) }));
    return {
      count: sorted.length,
      mean: mean(sorted),
      zeroShare: zeros / sorted.length,
      fits: fits.sort((a, b) => a.ks - b.ks),
      curves: hasCurves && fitted.length ? cdfCurves(sorted, zeros, fitted) : undefined,
    };
  };
  const nearest = ({ fits }: SampleFit): DistributionEntry => fits[0]?.distribution ?? 0;

  const all = [...samples.bySize].sort(([, a], [, b]) => b.count - a.count);
  const durationsS = all.flatMap(([, size]) => size.durationsS);
  if (samples.gapsS.length === 0 || durationsS.length === 0) {
    throw new InputError('a fit takes a trace with at least two jobs or VMs, one of which ends');
  }
  if (all.length > MAX_SIZES) warnings.push(`only the ${MAX_SIZES} commonest of ${all.length} sizes are kept`);
  const [interarrivalS, durationS] = [fitSample(samples.gapsS, options.curves), fitSample(durationsS, options.curves)];
  const count = traces.reduce((sum, trace) => sum + trace.count, 0);
  const sizes = all
    .slice(0, MAX_SIZES)
    .sort(([a], [b]) => a - b)
    .map(([cores, size]) => ({
      cores,
      share: size.count / count,
      durationS: size.durationsS.length >= MIN_SAMPLES_PER_SIZE ? nearest(fitSample(size.durationsS)) : undefined,
    }));
  return {
    traces,
    interarrivalS,
    durationS,
    sizes: sizes.map(({ cores, share }) => ({ cores, share })),
    synthetic: {
      type: samples.type,
      count,
      interarrivalS: nearest(interarrivalS),
      durationS: nearest(durationS),
      sizes,
    },
    warnings,
  };
}

/** At points that are evenly spaced on a logarithmic axis. */
function cdfCurves(sorted: Float64Array, zeros: number, fitted: FittedFamily[]): SampleFit['curves'] {
  const [min, max] = [sorted[zeros]! / 2, sorted.at(-1)! * 2];
  let upTo = 0;
  return Array.from({ length: CURVE_POINTS }, (_, i) => {
    const x = min * (max / min) ** (i / (CURVE_POINTS - 1));
    while (sorted[upTo]! <= x) upTo++;
    const shares = Object.fromEntries(fitted.map(({ family, cdf }) => [family, cdf(x)])) as Record<Family, number>;
    return { x, observed: upTo / sorted.length, ...shares };
  });
}
