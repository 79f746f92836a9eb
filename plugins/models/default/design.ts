import type { Factor, Role } from './factor.js';
import { selectFactors, machineSizeReader, MAX_LEVELS, type MachineSize } from './factors.js';
import { PRIORS } from './priors.js';
import type { SearchSpace } from './search-space.js';
import type { ModelInput } from './observation.js';

/** Neighbouring features whose weights share one prior. */
export interface Term {
  at: number;
  width: number;
  sd: number;
  kind: 'level' | 'main' | 'detail';
  factors: Factor[];
}

/** The features of one model input. */
export interface FeatureRow {
  /** Equal for inputs that have the same features. */
  key: number;
  /** Equal for the same job inputs and version, whatever the configuration. */
  settingKey: number;
  features: Float64Array;
  /** The linear model's prior mean, from the configuration and from the job's inputs. */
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
  /** The log runtime on each source curve, followed by their mean. */
  sourceCurves: number[];
}

interface Pair {
  a: Factor;
  b: Factor;
  at: number;
  /** The one column that is not 0. */
  nonZero: number;
}

const LEVEL_SD = 1.5;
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
  readonly machine: MachineSize;
  /** The least and the greatest log memory of the runs and the space. */
  readonly memory: [number, number];
  width = 0;
  private readonly pairs: Pair[] = [];
  private readonly salts: number[];
  private readonly point: FeatureRow;

  constructor(modelInputs: readonly ModelInput[], space: SearchSpace) {
    this.machine = machineSizeReader(modelInputs, space);
    this.factors = selectFactors(modelInputs, space, this.machine);
    const numeric = this.factors.filter(({ role, levels }) => role === 'input' && !levels);
    this.inputs = numeric.filter(({ varies }) => varies).slice(0, 8);
    this.sizes = numeric.filter(({ isSize }) => isSize).sort((a, b) => b.prior.mean - a.prior.mean);
    this.named = this.factors.find(({ isSize, levels }) => isSize && levels);
    const memories = [...modelInputs, ...space.corners].map(this.machine.memory);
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
    this.point = {
      key: 0,
      settingKey: 0,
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
      sourceCurves: [],
    };
  }

  /** The midpoint of the log cores of the runs and the space. */
  get midLogCores(): number {
    return this.factors[0]!.scale.centre;
  }

  /** Writes every factor's features and returns the row's key. Inputs and version are read from `setting`. */
  keyOf(input: ModelInput, setting: ModelInput = input): number {
    const { factors, salts, point } = this;
    let key = 0;
    for (let i = 0; i < factors.length; i++) {
      const factor = factors[i]!;
      factor.write(factor.read(factor.isSetting ? setting : input), point.features);
      key += factor.code * salts[i]!;
    }
    return key;
  }

  /** The result is overwritten by the next call to this or to `keyOf`. */
  locate(input: ModelInput, setting: ModelInput = input): FeatureRow {
    const { point, factors, machine } = this;
    const { features } = point;
    point.key = this.keyOf(input, setting);
    point.trend = point.inputTrend = point.settingKey = 0;
    for (let i = 0; i < factors.length; i++) {
      const factor = factors[i]!;
      if (factor.isSetting) {
        point.inputTrend += factor.prior.mean * factor.x;
        point.settingKey += factor.code * this.salts[i]!;
      } else point.trend += factor.prior.mean * factor.x;
    }
    for (const pair of this.pairs) {
      const { a, b } = pair;
      features[pair.nonZero] = 0;
      pair.nonZero = pair.at + a.level * b.width + b.level;
      features[pair.nonZero] = a.x * b.x;
    }
    point.nodes = machine.nodes(input);
    point.logCores = factors[0]!.offset + factors[0]!.scale.centre;
    point.logVcpus = point.logCores - Math.log(point.nodes);
    point.logMemory = Math.log(machine.memory(input));
    for (let i = 0; i < this.inputs.length; i++) point.inputs[i] = this.inputs[i]!.x;
    for (let i = 0; i < this.sizes.length; i++) point.sizes[i] = this.sizes[i]!.offset;
    point.named = this.named?.level ?? 0;
    return point;
  }

  /** Whether the input has a categorical value that would need a new column. */
  needsColumn(input: ModelInput): boolean {
    return this.factors.some(
      ({ levels, read }) => levels && levels.length < MAX_LEVELS && !levels.includes(read(input)),
    );
  }

  private add(width: number, sd: number, kind: Term['kind'], factors: Factor[]): number {
    this.terms.push({ at: this.width, width, sd, kind, factors });
    this.width += width;
    return this.width - width;
  }

  /** Adds two-factor interactions, largest prior first, up to the column limit. */
  private addPairs(): void {
    const paired = this.factors.filter(({ varies, role }) => varies || role === 'tunable');
    const pairs = paired.flatMap((a, i) => paired.slice(0, i).map((b) => ({ a, b, sd: pairSd(a, b) })));
    const urgency = ({ a, b, sd }: (typeof pairs)[number]): number =>
      sd + Number(a.role === 'cores' || b.role === 'cores');
    const end = this.width + MAX_PAIR_COLUMNS;
    for (const { a, b, sd } of pairs.sort((p, q) => urgency(q) - urgency(p))) {
      if (!sd || (this.width + a.width * b.width > end && a.role !== 'era')) continue;
      const at = this.add(a.width * b.width, sd, a.role === 'era' && b.role === 'resource' ? 'main' : 'detail', [a, b]);
      this.pairs.push({ a, b, at, nonZero: at });
    }
  }
}

function pairSd(a: Factor, b: Factor): number {
  const has = (role: Role): boolean => a.role === role || b.role === role;
  if (has('resource')) return has('era') ? PRIORS.pairs.eraAndResource : 0;
  if (has('indicator') || Math.max(a.width, b.width) > MAX_PAIRED_LEVELS) return 0;
  if (has('tunable')) return PRIORS.pairs.tunable;
  if (!has('input') && !has('version') && !has('era')) return PRIORS.pairs.hardware;
  return has('cores') ? PRIORS.pairs.inputAndCores : has('hardware') ? PRIORS.pairs.hardware : PRIORS.pairs.input;
}

/** Copies a row, so that it survives the next call to `locate`. */
export function copyRow(point: FeatureRow): FeatureRow {
  return { ...point, features: point.features.slice(), inputs: [...point.inputs], sizes: [...point.sizes] };
}
