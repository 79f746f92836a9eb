import type { Value } from 'mapek/plugin';
import { Factor, type NumericPrior, type Reader, type Role, type Scale } from './factor.js';
import { PRIORS } from './priors.js';
import type { Scope } from './scope.js';
import type { Trial } from './trial.js';

export const MAX_LEVELS = 48;
const MAX_INPUTS = 24;
const MAX_BENDS = 5;
/** A doubling either way, in logs. Priors for inputs and bends are stated for a range this wide. */
const DOUBLING = 0.7;
/** What a node is taken to have where nothing says. */
const USUAL_VCPUS = 4;
const SIZE_UNIT = /(Bytes|[KMGT]i?b)$/;

const isNumber = (value: unknown): value is number => typeof value === 'number';

/** The size of the machines that a trial ran on. */
export interface Gauge {
  nodes: (trial: Trial) => number;
  /** For each node, in all the parts of a study together. */
  cores: (trial: Trial) => number;
  memory: (trial: Trial) => number;
  knowsMemory: boolean;
}

export function gaugeOf(trials: readonly Trial[], { corners }: Scope): Gauge {
  const latest = (name: string): number | undefined =>
    (
      trials.findLast(({ parameters }) => isNumber(parameters[name])) ??
      corners.find(({ parameters }) => name in parameters)
    )?.parameters[name] as number | undefined;
  const knowsMemory = corners.some(({ parameters }) => 'memoryGib' in parameters);
  const [usualVcpus = USUAL_VCPUS, usualGib = 1, usualPrice] = ['vcpus', 'memoryGib', 'pricePerHour'].map(latest);
  const nodes = ({ parameters }: Trial): number => Number(parameters.nodes) || 1;
  const splits = ({ parameters }: Trial): number => Number(parameters.splits) || 1;
  const nodeMemory = knowsMemory
    ? ({ parameters }: Trial): number => Number(parameters.memoryGib) || usualGib
    : ({ parameters }: Trial): number => Number(parameters.pricePerHour) || usualPrice || 1;
  return {
    nodes,
    cores: (trial) => (Number(trial.parameters.vcpus) || usualVcpus) * splits(trial),
    memory: (trial) => nodeMemory(trial) * nodes(trial) * splits(trial),
    knowsMemory,
  };
}

/** The causes worth modelling, from what the runs and the job have. */
export function factorsOf(trials: readonly Trial[], scope: Scope, gauge: Gauge): Factor[] {
  const versions = new Factor(
    'version',
    'version',
    ({ version }) => version,
    flat(PRIORS.levels.version),
    undefined,
    levelsOf(trials, (trial) => trial.version),
  );
  const era = new Factor('era', 'era', ({ isOld }) => Number(isOld ?? 0), flat(PRIORS.levels.era), {
    isLog: false,
    centre: 0,
    half: 1,
    unit: 1,
    bends: 0,
  });
  return [
    ...hardwareFactors(trials, scope, gauge),
    ...[...scope.tunables].map(([name, values]) => tunableFactor(name, values, trials, scope.tunables.size)),
    ...inputFactors(trials, scope),
    versions,
    ...(trials.some(({ isOld }) => isOld) ? [era] : []),
  ];
}

function hardwareFactors(trials: readonly Trial[], { corners }: Scope, gauge: Gauge): Factor[] {
  const all = [...trials, ...corners];
  const has = (name: string): boolean => corners.some(({ parameters }) => name in parameters);
  const logarithmic = (name: string, prior: NumericPrior, read: Reader, role: Role = 'hardware'): Factor => {
    const scale = scaleOf(all.map(read), true);
    // The corners show only three values of an axis.
    const bends = role === 'cores' && scale.half > 0 ? MAX_BENDS : Math.min(scale.bends, 3);
    return new Factor(name, role, read, narrowed(prior, scale), { ...scale, bends });
  };
  const perCore: Reader = ({ parameters }) => Number(parameters.memoryGib) / Number(parameters.vcpus ?? 1) || undefined;
  const sizes = [
    logarithmic('cores', PRIORS.cores, (trial) => gauge.nodes(trial) * gauge.cores(trial), 'cores'),
    has('vcpus')
      ? logarithmic('vcpus', PRIORS.nodeSize, ({ parameters }) => parameters.vcpus)
      : has('pricePerHour') &&
        logarithmic('price', PRIORS.price, ({ parameters }) => parameters.pricePerHour || undefined),
    has('memoryGib') && logarithmic('memoryGib', PRIORS.memory, perCore),
    has('gpus') && logarithmic('gpus', PRIORS.gpus, ({ parameters }) => 1 + Number(parameters.gpus ?? 0)),
    has('splits') && logarithmic('splits', PRIORS.splits, ({ parameters }) => parameters.splits ?? 1),
  ];
  const resource: Reader = (trial) => trial.resource;
  const spread = has('vcpus') ? PRIORS.levels.resource : PRIORS.levels.unsizedResource;
  return [
    ...sizes.filter((factor) => factor !== false),
    new Factor('resource', 'resource', resource, flat(spread), undefined, levelsOf(trials, resource)),
  ];
}

function tunableFactor(name: string, values: Value[], trials: readonly Trial[], tunables: number): Factor {
  const read: Reader = ({ parameters }) => parameters[name];
  if (!values.every(isNumber)) {
    return new Factor(name, 'tunable', read, flat(PRIORS.levels.tunable), undefined, levelsOf(trials, read));
  }
  const all = [...values, ...trials.map(read).filter(isNumber)];
  const scale = scaleOf(all, Math.min(...all) > 0 && Math.max(...all) > 10 * Math.min(...all));
  const bends = Math.min(scale.bends, tunables > 12 ? 2 : MAX_BENDS);
  return new Factor(name, 'tunable', read, PRIORS.tunable, { ...scale, unit: scale.half, bends });
}

function inputFactors(trials: readonly Trial[], { inputs }: Scope): Factor[] {
  const columns = inputs.map((name) => {
    const read: Reader = ({ parameters }) => parameters[name];
    const values = trials.map(read).filter((value) => value !== undefined);
    return { name, read, values, distinct: new Set(values).size };
  });
  // Text that hardly ever recurs, such as a sample's name, explains nothing.
  const isLabel = ({ values, distinct }: (typeof columns)[number]): boolean =>
    !values.every(isNumber) && distinct > 8 && distinct > 0.75 * values.length;
  const kept = columns
    .filter((column) => column.distinct > 0 && !isLabel(column))
    .sort((a, b) => Number(b.distinct > 1) - Number(a.distinct > 1))
    .slice(0, MAX_INPUTS);
  const measured = kept.filter(({ name, values }) => SIZE_UNIT.test(name) && values.every(isNumber));
  const sized = kept.find(({ values, distinct }) => !values.every(isNumber) && distinct > 1 && distinct <= 4);

  return kept.map((column) => {
    const { name, read, values } = column;
    if (values.every(isNumber))
      return numericInput(name, read, values, measured.includes(column) ? measured.length : 0);
    const spread = column === sized ? PRIORS.levels.sizedInput : PRIORS.levels.input;
    const factor = new Factor(name, 'input', read, flat(spread), undefined, levelsOf(trials, read));
    factor.isSize = column === sized;
    return factor;
  });
}

/** `sizes` is 0 unless its name says that it is a size, and then how many such inputs share the work. */
function numericInput(name: string, read: Reader, values: number[], sizes: number): Factor {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const isCount = least > 0 && values.every(Number.isInteger);
  // A share may well be 0 next time, which has no logarithm.
  const isShare = !isCount && most <= 1 && most >= 0.1 && most <= 5 * least;
  const isLog = sizes > 0 || (least > 0 && !isShare);
  const scale = scaleOf(values, isLog);
  const unit = isLog ? Math.max(1, scale.half / DOUBLING) : scale.half || Math.abs(scale.centre) || Infinity;
  const usual = isCount ? PRIORS.count : PRIORS.input;
  // A size keeps its slope however wide its range.
  const prior = sizes ? { ...PRIORS.size, mean: (PRIORS.size.mean * unit) / sizes } : usual;
  const bends = Math.min(scale.bends, 4);
  const factor = new Factor(name, 'input', read, narrowed(prior, scale), { ...scale, unit, bends });
  factor.isSize = sizes > 0 || (isCount && scale.half > 0);
  return factor;
}

const flat = (sd: number): NumericPrior => ({ mean: 0, sd, bend: 0 });

/** There is less room to bend in a narrow range. */
const narrowed = (prior: NumericPrior, { half }: Scale): NumericPrior => ({
  ...prior,
  bend: prior.bend * Math.min(1, half / DOUBLING),
});

function scaleOf(values: (Value | undefined)[], isLog: boolean): Scale {
  const numbers = [...new Set(values)].filter(isNumber);
  const positions = isLog ? numbers.filter((value) => value > 0).map(Math.log) : numbers;
  const [least, most] = positions.length ? [Math.min(...positions), Math.max(...positions)] : [0, 0];
  return {
    isLog,
    centre: (least + most) / 2,
    half: (most - least) / 2,
    unit: 1,
    bends: Math.max(0, positions.length - 2),
  };
}

/** The values met, the latest first. */
function levelsOf(trials: readonly Trial[], read: Reader): (Value | undefined)[] {
  return [...new Set(trials.map(read).reverse())].slice(0, MAX_LEVELS);
}
