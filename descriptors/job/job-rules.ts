import { parseFormula, type Value } from '../syntax/formula.js';
import { jobSchema, type Application, type Job, type Layer, type OutputReference, type Parameter } from './job.js';
import { didYouMean, InputError, located, errorMessage, type Locate, type Path, type Problem } from '../problem.js';
import { validate } from '../validation.js';

/** A parameter, and where the job defines it. */
export interface Definition {
  name: string;
  parameter: Parameter;
  path: Path;
}

/** The names that a utility's formula can read beside the parameters. */
export const OUTCOME_NAMES = ['timeS', 'runtimeS', 'waitS', 'cost', 'energyKwh'];
/** The placeholders that a command can use beside the parameters and inputs. */
export const COMMAND_NAMES = ['part', 'directory'];

const RESERVED = new Set(['resource', ...OUTCOME_NAMES, ...COMMAND_NAMES]);

type ValueRule = [holds: (value: number) => boolean, wording: string];
const COUNT: ValueRule = [(x) => Number.isInteger(x) && x >= 1, 'a whole number of at least 1'];
const SIZE: ValueRule = [(x) => x > 0, 'a number above 0'];
const AMOUNT: ValueRule = [(x) => x >= 0, 'a number of at least 0'];

/** The parameters that the controller interprets. */
const BUILT_IN = new Map<string, ValueRule>([
  ['nodes', COUNT],
  ['splits', COUNT],
  ['vcpus', SIZE],
  ['memoryGib', SIZE],
  ['requestedMemoryGib', SIZE],
  ['requestedTimeS', SIZE],
  ['gpus', AMOUNT],
  ['pricePerHour', AMOUNT],
  ['billingUnitS', SIZE],
  ['powerWatts', AMOUNT],
]);

/** Checks a job's form and all that can be checked without the plugins, which may add names of their own. */
export function parseJob(value: unknown, locate?: Locate): Job {
  const job = validate(jobSchema, value, locate);
  const shared = sharedDefinitions(job);
  const own = job.resources.map((resource, i) => definitionsOf(resource, ['resources', i]));
  const problems = [
    ...(['resources', 'environments', 'storage'] as const).flatMap((key) => [...repeatedLayers(job[key] ?? [], key)]),
    ...repeatedNames(job, shared, own),
    ...[...shared, ...own.flat()].flatMap(parameterProblems),
    ...(job.constraints ?? []).flatMap((text, i) => syntaxProblems(text, ['constraints', i])),
    ...applicationProblems(job),
  ];
  if (typeof job.utility === 'object' && !Object.values(job.utility).some(Boolean)) {
    problems.push({ path: ['utility'], message: 'needs a weight above 0 for time, cost or energy' });
  }
  if (problems.length) throw new InputError(located(problems.slice(0, 100), locate));
  return job;
}

export function outputReferences({ inputs = {} }: Application): OutputReference[] {
  return Object.entries(inputs).flatMap(([input, given]) =>
    [given].flat().flatMap((source) => (typeof source === 'string' ? [] : { ...source, input })),
  );
}

export function definitionsOf({ parameters = {} }: Layer, path: Path): Definition[] {
  return Object.entries(parameters).map(([name, parameter]) => ({
    name,
    parameter,
    path: [...path, 'parameters', name],
  }));
}

/** The parameters that apply on every resource. */
export function sharedDefinitions({ application, environments = [], storage = [] }: Job): Definition[] {
  const { split } = application;
  return [
    ...definitionsOf(application, ['application']),
    ...(split ? [{ name: 'splits', parameter: split.parts ?? 1, path: ['application', 'split', 'parts'] }] : []),
    ...environments.flatMap((layer, i) => definitionsOf(layer, ['environments', i])),
    ...storage.flatMap((layer, i) => definitionsOf(layer, ['storage', i])),
  ];
}

/** Why `value` is invalid for a built-in parameter, as 0.5 is for `nodes`. */
export function valueProblem(name: string, value: Value): string | undefined {
  const rule = BUILT_IN.get(name);
  if (!rule || (typeof value === 'number' && rule[0](value))) return undefined;
  return `must be ${rule[1]}, not ${typeof value === 'string' ? JSON.stringify(value) : value}`;
}

function* repeatedLayers(layers: Layer[], key: string): Generator<Problem> {
  const seen = new Set<string>();
  for (const [i, { name }] of layers.entries()) {
    if (seen.has(name)) yield { path: [key, i, 'name'], message: `"${name}" is defined twice` };
    seen.add(name);
  }
}

function* repeatedNames(job: Job, shared: Definition[], own: Definition[][]): Generator<Problem> {
  const inputs = Object.keys(job.application.inputs ?? {}).map((name) => ({
    name,
    path: ['application', 'inputs', name],
  }));
  const taken = new Map<string, Path>();
  for (const { name, path } of [...inputs, ...shared, ...own.flat()]) {
    const first = taken.get(name);
    if (RESERVED.has(name)) yield { path, message: `"${name}" is a name that the controller sets; choose another` };
    else if (first) yield { path, message: `"${name}" is defined twice; it is also in the ${first[0]} layer` };
    // Resources are alternatives, so they may repeat one another's names.
    else if (path[0] !== 'resources') taken.set(name, path);
  }
}

function parameterProblems({ name, parameter, path }: Definition): Problem[] {
  const at = (message: string | undefined): Problem[] => (message ? [{ path, message }] : []);
  const firstBad = (values: Value[]): Problem[] => values.flatMap((value) => at(valueProblem(name, value))).slice(0, 1);
  const meant = path[0] === 'resources' && !BUILT_IN.has(name) && similarBuiltIn(name);
  if (meant) return at(`the controller would not use "${name}"; did you mean "${meant}"?`);
  if (typeof parameter !== 'object') return firstBad([parameter]);
  if ('formula' in parameter) return syntaxProblems(parameter.formula, path);
  if ('values' in parameter) return firstBad(parameter.values);
  const { min, max, step = 1 } = parameter;
  if (min > max) return at(`the range is empty: min ${min} is above max ${max}`);
  if (parameter.step === undefined && !Number.isInteger(max - min)) return at('a range of fractions needs a step');
  if ((max - min) / step > Number.MAX_SAFE_INTEGER) return at('the range has too many steps to count');
  return firstBad([min, min + step]);
}

/** A misspelt name such as `vcpu` or `memoryGB` would otherwise pass as a new parameter, and request nothing. */
function similarBuiltIn(name: string): string | undefined {
  return SPELLINGS.get(stem(name));
}

const stem = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[-_ ]|s$/g, '')
    .replace(/gb$/, 'gib');
const SPELLINGS = new Map([...BUILT_IN.keys()].map((name) => [stem(name), name]));

function syntaxProblems(text: string, path: Path): Problem[] {
  try {
    parseFormula(text);
    return [];
  } catch (error) {
    return [{ path, message: errorMessage(error) }];
  }
}

function* applicationProblems({ application, environments = [] }: Job): Generator<Problem> {
  const { split, inputs = {}, launch, model } = application;
  if (split && !Object.hasOwn(inputs, split.over)) {
    const message = `there is no input "${split.over}"${didYouMean(split.over, Object.keys(inputs))}`;
    yield { path: ['application', 'split', 'over'], message };
  }
  const launches = ['single', 'mpi', ...environments.map(({ name }) => name)];
  if (launch !== undefined && !launches.includes(launch)) {
    yield {
      path: ['application', 'launch'],
      message: `there is no environment "${launch}"${didYouMean(launch, launches)}`,
    };
  }
  if (model) yield* syntaxProblems(model.formula, ['application', 'model', 'formula']);
}
