import { InputError, LATEST_S } from 'mapek/plugin';
import type { DistributionEntry, ProfileEntry, Random, Synthetic } from 'mapek/plugin';
import type { Arrival, Profile } from '../../readers/index.js';
import { createSampler } from './distributions.js';

export const BATCH = 1000;

const exponential = (mean: number): DistributionEntry => ({ exponential: { mean } });
const mills = (hours: number): Partial<Synthetic> => ({
  interarrivalS: exponential(1800),
  durationS: { pareto: { shape: 2, min: (hours * 3600) / 2 } },
  sizes: [1, 2, 2, 4, 4, 8, 8].map((cores) => ({ cores })),
});

/**
 * Table I of Yao and Papapanagiotou. It gives neither the shape of the Pareto lifetimes nor the VMs' sizes, so those
 * are our choice, and its "time unit" is taken as a second.
 */
const GENERATORS: Record<NonNullable<Synthetic['generator']>, Partial<Synthetic>> = {
  'pucher-1': { interarrivalS: exponential(80), durationS: exponential(500) },
  'pucher-2': { interarrivalS: { lognormal: { mu: 3.8, sigma: 1 } }, durationS: { lognormal: { mu: 4.5, sigma: 1 } } },
  'mills-1': mills(8),
  'mills-2': mills(4),
  calcavecchia: {
    interarrivalS: { poisson: { mean: 5 } },
    durationS: { poisson: { mean: 110 } },
    sizes: [0.3, 0.25, 0.25, 0.2].map((share, i) => ({ cores: 2 ** i, share })),
  },
};

/** Draws a source's arrivals as they are needed. The first comes at 0. */
export function* generate(source: Synthetic, random: Random): Generator<Arrival[]> {
  const filled = { ...(source.generator && GENERATORS[source.generator]), ...source };
  const { type = 'vm', name = type, count, interarrivalS, durationS } = filled;
  const nextGapS = createSampler(interarrivalS!, random);
  let shares = 0;
  const sizes = (filled.sizes?.length ? filled.sizes : [{}]).map(({ share = 1, durationS: own, load, ...shape }) => ({
    upTo: (shares += share),
    nextDurationS: createSampler((own ?? durationS)!, random),
    model: { type, name, atS: 0, durationS: 0, cores: 1, ...shape, load: profileOf(load) },
  }));

  for (let made = 0, atS = 0; made < count;) {
    const batch: Arrival[] = [];
    for (; batch.length < BATCH && made < count; atS += nextGapS()) {
      if (atS > LATEST_S) {
        yield batch;
        throw new InputError(`the synthetic source "${name}" runs past ${LATEST_S} s; shorten its gaps or its count`);
      }
      const pick = sizes.length > 1 ? random() * shares : 0;
      const { model, nextDurationS } = sizes.find(({ upTo }) => pick < upTo)!;
      batch.push({ ...model, name: `${name}-${made++}`, atS, durationS: nextDurationS() });
    }
    yield batch;
  }
}

export function profileOf(entry: ProfileEntry | undefined): Profile | number | undefined {
  if (typeof entry !== 'object') return entry;
  return { values: entry.values, endsS: entry.values.map((_, i) => (i + 1) * entry.stepS) };
}
