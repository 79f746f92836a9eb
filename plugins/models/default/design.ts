import type { Factor, Role } from './factor.js';
import { factorsOf, gaugeOf, MAX_LEVELS, type Gauge } from './factors.js';
import { PRIORS } from './priors.js';
import type { Scope } from './scope.js';
import type { Trial } from './trial.js';

/** Neighbouring features whose weights share one prior. */
export interface Term {
  at: number;
  width: number;
  sd: number;
  kind: 'level' | 'main' | 'detail';
  factors: Factor[];
}

/** A trial in the model's terms. */
export interface Place {
  /** Equal for trials that the model cannot tell apart. */
  key: number;
  features: Float64Array;
  /** What the slopes that the priors expect come to, for the machines and for the inputs. */
  trend: number;
  inputTrend: number;
  nodes: number;
  /** The cores of one node, and the cores and memory of all. */
  logVcpus: number;
  logCores: number;
  logMemory: number;
  /** The numeric inputs that vary, and the logs of those that measure the work. */
  inputs: number[];
  sizes: number[];
  /** The level of the text input that stands for a size. */
  named: number;
  /** What each other application takes here, and their mean. */
  lessons: number[];
}

interface Pair {
  a: Factor;
  b: Factor;
  at: number;
  /** The one column that is not 0. */
  lit: number;
}

const LEVEL_SD = 3;
const MAX_PAIR_COLUMNS = 64;
const MAX_PAIRED_LEVELS = 6;

/** The features of one application on one space. */
export class Design {
  readonly terms: Term[] = [];
  readonly factors: Factor[];
  readonly inputs: Factor[];
  /** The inputs that may measure the data, the likeliest first. */
  readonly sizes: Factor[];
  readonly named: Factor | undefined;
  readonly gauge: Gauge;
  /** The least and the greatest log memory of the runs and the space. */
  readonly memory: [number, number];
  width = 0;
  private readonly pairs: Pair[] = [];
  private readonly salts: number[];
  private readonly place: Place;

  constructor(trials: readonly Trial[], scope: Scope) {
    this.gauge = gaugeOf(trials, scope);
    this.factors = factorsOf(trials, scope, this.gauge);
    const numeric = this.factors.filter(({ role, levels }) => role === 'input' && !levels);
    this.inputs = numeric.filter(({ varies }) => varies).slice(0, 8);
    this.sizes = numeric.filter(({ isSize }) => isSize).sort((a, b) => b.prior.mean - a.prior.mean);
    this.named = this.factors.find(({ isSize, levels }) => isSize && levels);
    const memories = [...trials, ...scope.corners].map(this.gauge.memory);
    this.memory = [Math.log(Math.min(...memories)), Math.log(Math.max(...memories))];
    this.salts = this.factors.map((_, i) => Math.sin(i + 1));

    this.add(1, LEVEL_SD, 'level', []);
    for (const factor of this.factors) {
      factor.at = this.add(factor.width, factor.prior.sd, factor.role === 'resource' ? 'detail' : 'main', [factor]);
      if (factor.scale.bends) this.add(factor.scale.bends, factor.prior.bend, 'detail', [factor]);
    }
    this.addPairs();
    const features = new Float64Array(this.width);
    features[0] = 1;
    const [inputs, sizes] = [this.inputs.map(() => 0.5), this.sizes.map(() => 0.5)];
    this.place = {
      key: 0,
      features,
      trend: 0,
      inputTrend: 0,
      nodes: 1,
      logVcpus: 0,
      logCores: 0,
      logMemory: 0,
      inputs,
      sizes,
      named: 0,
      lessons: [],
    };
  }

  /** Sets every factor to its value in a trial. Inputs and version are read from `setting`. */
  keyOf(trial: Trial, setting: Trial = trial): number {
    const { factors, salts, place } = this;
    let key = 0;
    for (let i = 0; i < factors.length; i++) {
      const factor = factors[i]!;
      factor.write(factor.read(factor.isSetting ? setting : trial), place.features);
      key += factor.code * salts[i]!;
    }
    return key;
  }

  /** The result is overwritten by the next call to this or to `keyOf`. */
  locate(trial: Trial, setting: Trial = trial): Place {
    const { place, factors, gauge } = this;
    const { features } = place;
    place.key = this.keyOf(trial, setting);
    place.trend = place.inputTrend = 0;
    for (const factor of factors) {
      if (factor.isSetting) place.inputTrend += factor.prior.mean * factor.x;
      else place.trend += factor.prior.mean * factor.x;
    }
    for (const pair of this.pairs) {
      const { a, b } = pair;
      features[pair.lit] = 0;
      pair.lit = pair.at + a.level * b.width + b.level;
      features[pair.lit] = a.x * b.x;
    }
    place.nodes = gauge.nodes(trial);
    place.logCores = factors[0]!.offset + factors[0]!.scale.centre;
    place.logVcpus = place.logCores - Math.log(place.nodes);
    place.logMemory = Math.log(gauge.memory(trial));
    for (let i = 0; i < this.inputs.length; i++) place.inputs[i] = this.inputs[i]!.x;
    for (let i = 0; i < this.sizes.length; i++) place.sizes[i] = this.sizes[i]!.offset;
    place.named = this.named?.level ?? 0;
    return place;
  }

  /** Whether a design made with this trial among its runs would have a column more. */
  lacks(trial: Trial): boolean {
    return this.factors.some(
      ({ levels, read }) => levels && levels.length < MAX_LEVELS && !levels.includes(read(trial)),
    );
  }

  private add(width: number, sd: number, kind: Term['kind'], factors: Factor[]): number {
    this.terms.push({ at: this.width, width, sd, kind, factors });
    this.width += width;
    return this.width - width;
  }

  /** The pairs most likely to matter, as far as there is room. */
  private addPairs(): void {
    const paired = this.factors.filter(({ varies, role }) => varies || role === 'tunable');
    const pairs = paired.flatMap((a, i) => paired.slice(0, i).map((b) => ({ a, b, sd: pairSd(a, b) })));
    const urgency = ({ a, b, sd }: (typeof pairs)[number]): number =>
      sd + Number(a.role === 'cores' || b.role === 'cores');
    const end = this.width + MAX_PAIR_COLUMNS;
    for (const { a, b, sd } of pairs.sort((p, q) => urgency(q) - urgency(p))) {
      if (!sd || (this.width + a.width * b.width > end && a.role !== 'era')) continue;
      const at = this.add(a.width * b.width, sd, a.role === 'era' && b.role === 'resource' ? 'main' : 'detail', [a, b]);
      this.pairs.push({ a, b, at, lit: at });
    }
  }
}

function pairSd(a: Factor, b: Factor): number {
  const has = (role: Role): boolean => a.role === role || b.role === role;
  if (has('resource')) return has('era') ? PRIORS.pairs.eraAndResource : 0;
  if (Math.max(a.width, b.width) > MAX_PAIRED_LEVELS) return 0;
  if (has('tunable')) return PRIORS.pairs.tunable;
  if (!has('input') && !has('version') && !has('era')) return PRIORS.pairs.hardware;
  return has('cores') ? PRIORS.pairs.inputAndCores : has('hardware') ? PRIORS.pairs.hardware : PRIORS.pairs.input;
}

/** A place that outlives the next call to `locate`. */
export function kept(place: Place): Place {
  return { ...place, features: place.features.slice(), inputs: [...place.inputs], sizes: [...place.sizes] };
}
