import type { Value } from 'mapek/plugin';
import { Factor, type NumericPrior, type Reader, type Role, type Scale } from './factor.js';
import { PRIORS } from './priors.js';
import type { SearchSpace } from './search-space.js';
import type { ModelInput } from './observation.js';

export const MAX_LEVELS = 48;
const MAX_INPUTS = 24;
const MAX_BENDS = 5;
/** A doubling either way, in logs. Priors for inputs and bends are stated for a range this wide. */
const DOUBLING = 0.7;
/** The cores assumed for a node that does not state them. */
const USUAL_VCPUS = 4;
const MIN_POSITIVE_SHARE = 0.75;
const INDICATOR: Scale = { isLog: false, centre: 0, half: 1, unit: 1, bends: 0 };
const SIZE_UNIT = /(Bytes|[KMGT]i?b)$/;

const isNumber = (value: unknown): value is number => typeof value === 'number';

/** Reads the size of the machines from a model input. */
export interface MachineSize {
  nodes: (input: ModelInput) => number;
  /** For each node, in all the parts of a study together. */
  cores: (input: ModelInput) => number;
  memory: (input: ModelInput) => number;
  knowsMemory: boolean;
}

export function machineSizeReader(modelInputs: readonly ModelInput[], { corners }: SearchSpace): MachineSize {
  const latest = (name: string): number | undefined =>
    (
      modelInputs.findLast(({ parameters }) => isNumber(parameters[name])) ??
      corners.find(({ parameters }) => name in parameters)
    )?.parameters[name] as number | undefined;
  const knowsMemory = corners.some(({ parameters }) => 'memoryGib' in parameters);
  const [usualVcpus = USUAL_VCPUS, usualGib = 1, usualPrice] = ['vcpus', 'memoryGib', 'pricePerHour'].map(latest);
  const nodes = ({ parameters }: ModelInput): number => Number(parameters.nodes) || 1;
  const splits = ({ parameters }: ModelInput): number => Number(parameters.splits) || 1;
  const nodeMemory = knowsMemory
    ? ({ parameters }: ModelInput): number => Number(parameters.memoryGib) || usualGib
    : ({ parameters }: ModelInput): number => Number(parameters.pricePerHour) || usualPrice || 1;
  return {
    nodes,
    cores: (input) => (Number(input.parameters.vcpus) || usualVcpus) * splits(input),
    memory: (input) => nodeMemory(input) * nodes(input) * splits(input),
    knowsMemory,
  };
}

/** The model's factors, chosen from the runs and the search space. */
export function selectFactors(modelInputs: readonly ModelInput[], space: SearchSpace, machine: MachineSize): Factor[] {
  const versions = new Factor(
    'version',
    'version',
    ({ version }) => version,
    flat(PRIORS.levels.version),
    undefined,
    distinctValues(modelInputs, (input) => input.version),
  );
  const era = new Factor('era', 'era', ({ isOld }) => Number(isOld ?? 0), flat(PRIORS.levels.era), INDICATOR);
  return [
    ...hardwareFactors(modelInputs, space, machine),
    ...[...space.tunables].map(([name, values]) => tunableFactor(name, values, modelInputs, space.tunables.size)),
    ...inputFactors(modelInputs, space),
    versions,
    ...(modelInputs.some(({ isOld }) => isOld) ? [era] : []),
  ];
}

function hardwareFactors(modelInputs: readonly ModelInput[], space: SearchSpace, machine: MachineSize): Factor[] {
  const { corners } = space;
  const all = [...modelInputs, ...corners];
  const has = (name: string): boolean => corners.some(({ parameters }) => name in parameters);
  const logarithmic = (name: string, prior: NumericPrior, read: Reader, role: Role = 'hardware'): Factor => {
    const scale = scaleOf(all.map(read), true);
    // The corners show only three values of an axis.
    const bends = role === 'cores' && scale.half > 0 ? MAX_BENDS : Math.min(scale.bends, 3);
    return new Factor(name, role, read, narrowed(prior, scale), { ...scale, bends });
  };
  const perCore: Reader = ({ parameters }) => Number(parameters.memoryGib) / Number(parameters.vcpus ?? 1) || undefined;
  const machineTypes = [...space.hardware.values()].filter((fixed) => 'memoryGib' in fixed);
  const sizes = [
    logarithmic('cores', PRIORS.cores, (input) => machine.nodes(input) * machine.cores(input), 'cores'),
    has('vcpus')
      ? logarithmic('vcpus', PRIORS.nodeSize, ({ parameters }) => parameters.vcpus)
      : has('pricePerHour') &&
        logarithmic('price', PRIORS.price, ({ parameters }) => parameters.pricePerHour || undefined),
    has('memoryGib') &&
      logarithmic('memoryGib', machineTypes.length > 1 ? PRIORS.memory : PRIORS.allocatedMemory, perCore),
    has('gpus') && logarithmic('gpus', PRIORS.gpus, ({ parameters }) => 1 + Number(parameters.gpus ?? 0)),
    has('splits') && logarithmic('splits', PRIORS.splits, ({ parameters }) => parameters.splits ?? 1),
  ];
  const resource: Reader = (input) => input.resource;
  // Machine types such as c5.large and c5.xlarge share a processor, and the first word of their names.
  const families = new Map([...space.hardware.keys()].map((name) => [name, name.split(/[-_.]/)[0]]));
  const family: Reader = (input) => families.get(input.resource);
  const spread = has('vcpus') ? PRIORS.levels.resource : PRIORS.levels.unsizedResource;
  return [
    ...sizes.filter((factor) => factor !== false),
    ...(space.hardware.size > 1
      ? [
          new Factor(
            'family',
            'resource',
            family,
            flat(PRIORS.levels.family),
            undefined,
            distinctValues(modelInputs, family),
          ),
        ]
      : []),
    new Factor('resource', 'resource', resource, flat(spread), undefined, distinctValues(modelInputs, resource)),
  ];
}

function tunableFactor(name: string, values: Value[], modelInputs: readonly ModelInput[], tunables: number): Factor {
  const read: Reader = ({ parameters }) => parameters[name];
  if (!values.every(isNumber)) {
    return new Factor(name, 'tunable', read, flat(PRIORS.levels.tunable), undefined, distinctValues(modelInputs, read));
  }
  const all = [...values, ...modelInputs.map(read).filter(isNumber)];
  const scale = scaleOf(all, Math.min(...all) > 0 && Math.max(...all) > 10 * Math.min(...all));
  const bends = Math.min(scale.bends, tunables > 12 ? 2 : MAX_BENDS);
  return new Factor(name, 'tunable', read, PRIORS.tunable, { ...scale, unit: scale.half, bends });
}

function inputFactors(modelInputs: readonly ModelInput[], { inputs }: SearchSpace): Factor[] {
  const columns = inputs.map((name) => {
    const read: Reader = ({ parameters }) => parameters[name];
    const values = modelInputs.map(read).filter((value) => value !== undefined);
    return { name, read, values, distinct: new Set(values).size };
  });
  // Text that rarely recurs, such as a sample's name, is an identifier and not a predictor.
  const isLabel = ({ values, distinct }: (typeof columns)[number]): boolean =>
    !values.every(isNumber) && distinct > 8 && distinct > 0.75 * values.length;
  const modelled = columns
    .filter((column) => column.distinct > 0 && !isLabel(column))
    .sort((a, b) => Number(b.distinct > 1) - Number(a.distinct > 1))
    .slice(0, MAX_INPUTS);
  const measured = modelled.filter(({ name, values }) => SIZE_UNIT.test(name) && values.every(isNumber));
  const sized = modelled.find(({ values, distinct }) => !values.every(isNumber) && distinct > 1 && distinct <= 4);

  return modelled.flatMap((column) => {
    const { name, read, values } = column;
    if (values.every(isNumber)) {
      const factor = numericInput(name, read, values, measured.includes(column) ? measured.length : 0);
      if (!factor.scale.isLog || values.every((value) => value > 0)) return factor;
      // A value without a logarithm gets an effect of its own, so that it does not distort the slope.
      const isZero: Reader = (input) => Number(Number(read(input)) <= 0);
      return [factor, new Factor(name, 'indicator', isZero, flat(PRIORS.levels.zeroInput), INDICATOR)];
    }
    const spread = column === sized ? PRIORS.levels.sizedInput : PRIORS.levels.input;
    const factor = new Factor(name, 'input', read, flat(spread), undefined, distinctValues(modelInputs, read));
    factor.isSize = column === sized;
    return factor;
  });
}

/** `sizes` is the number of inputs whose names end in a unit of size, or 0 if this input's name does not. */
function numericInput(name: string, read: Reader, values: number[], sizes: number): Factor {
  // A few values of 0 or less are odd runs, and must not change the scale of all the others.
  const positive = values.filter((value) => value > 0);
  const typical =
    positive.length >= MIN_POSITIVE_SHARE * values.length && new Set(positive).size > 2 ? positive : values;
  const [least, most] = [Math.min(...typical), Math.max(...typical)];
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

/** Scales down the prior of the nonlinear part for a narrow range. */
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

/** The distinct values, latest first. */
function distinctValues(modelInputs: readonly ModelInput[], read: Reader): (Value | undefined)[] {
  return [...new Set(modelInputs.map(read).reverse())].slice(0, MAX_LEVELS);
}
