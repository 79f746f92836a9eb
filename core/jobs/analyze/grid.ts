import { COMMAND_NAMES, didYouMean, InputError, parseFormula, placeholdersIn } from '../../../descriptors/index.js';
import type { Formula, Job, Path, Problem, Resource, Value, Values } from '../../../descriptors/index.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { axisOf, isFormula, type Axis, type Branch } from './space.js';

const MAX_FORMULA_DEPTH = 100;

/** The configurations on one resource, after the analyzers have shaped the space. */
export interface Grid {
  resource: Resource;
  /** The parameters that have one value. */
  fixed: Values;
  /** The parameters that have several. */
  axes: readonly Axis[];
  /** The parameters that formulas derive from the axes. */
  derived: readonly string[];
  size: number;
  /** The configuration with one index on each axis. */
  at(indices: ArrayLike<number>): Configuration;
  /** The configuration with these values, on the axes or not; the rest are the fixed and derived ones. */
  withValues(values: Values): Configuration;
}

/** Throws an `InputError` if a formula reads an unknown name or, through others, itself. */
export function buildGrid({ resource, parameters }: Branch, pathOf: (name: string) => Path): Grid {
  const fixed: Record<string, Value> = {};
  const axes: Axis[] = [];
  const formulas = new Map<string, Formula>();
  for (const [name, parameter] of Object.entries(parameters)) {
    if (isFormula(parameter)) formulas.set(name, parseFormula(parameter.formula));
    else if (typeof parameter !== 'object') fixed[name] = parameter;
    else {
      const axis = axisOf(name, parameter);
      if (axis.size === 1) fixed[name] = axis.at(0);
      else axes.push(axis);
    }
  }
  const steps = sortTopologically(formulas, Object.keys(parameters), resource.name, pathOf);
  // Every configuration is a copy of this one, so that all have one hidden class.
  const template = Object.fromEntries(Object.keys(parameters).map((name) => [name, fixed[name] ?? 0]));
  return {
    resource,
    fixed,
    axes,
    derived: steps.map(([name]) => name),
    size: axes.reduce((size, axis) => size * axis.size, 1),
    at(indices) {
      const values = { ...template };
      for (let i = 0; i < axes.length; i++) values[axes[i]!.name] = axes[i]!.at(indices[i]!);
      for (const [name, formula] of steps) values[name] = formula.evaluate(values);
      return { resource: resource.name, parameters: values };
    },
    withValues(given) {
      const values = { ...template, ...given };
      for (const [name, formula] of steps) values[name] = given[name] ?? formula.evaluate(values);
      return { resource: resource.name, parameters: values };
    },
  };
}

/** Every configuration of a grid, the last axis turning fastest. */
export function* configurationsOf(grid: Grid): Generator<Configuration> {
  const indices = grid.axes.map(() => 0);
  for (let count = 0; count < grid.size; count++) {
    yield grid.at(indices);
    for (let i = indices.length - 1; i >= 0 && ++indices[i]! === grid.axes[i]!.size; i--) indices[i] = 0;
  }
}

/** The formulas, each after those that it reads. */
function sortTopologically(
  formulas: Map<string, Formula>,
  known: string[],
  resource: string,
  pathOf: (name: string) => Path,
): [string, Formula][] {
  const ordered = new Map<string, Formula>();
  const names = new Set(known);
  const visit = (name: string, trail: string[]): void => {
    const formula = formulas.get(name);
    if (!formula || ordered.has(name)) return;
    const inputError = (message: string): InputError => new InputError({ path: pathOf(name), message });
    if (trail.includes(name)) {
      throw inputError(`the formulas make a cycle: ${[...trail.slice(trail.indexOf(name)), name].join(' → ')}`);
    }
    if (trail.length >= MAX_FORMULA_DEPTH)
      throw inputError(`formulas can build on each other ${MAX_FORMULA_DEPTH} deep at most`);
    for (const read of formula.names) {
      if (!names.has(read)) throw inputError(`unknown name "${read}" on ${resource}${didYouMean(read, known)}`);
      visit(read, [...trail, name]);
    }
    ordered.set(name, formula);
  };
  for (const name of formulas.keys()) visit(name, []);
  return [...ordered];
}

export function namesOf({ fixed, axes, derived }: Grid): string[] {
  return [...Object.keys(fixed), ...axes.map(({ name }) => name), ...derived];
}

/** Checks that every name which the job reads is defined, by the job or by an analyzer. */
export function checkNames(job: Job, grids: readonly Grid[]): void {
  if (!grids.length) return;
  const problems = [...constraintProblems(job, grids), ...commandProblems(job, grids), ...modelProblems(job, grids)];
  if (problems.length) throw new InputError(problems);
}

/** A problem for each of `names` that is neither in `others` nor a parameter on every resource. */
export function* unknownNames(
  names: readonly string[],
  others: readonly string[],
  grids: readonly Grid[],
  path: Path,
): Generator<Problem> {
  for (const name of names.filter((candidate) => !others.includes(candidate))) {
    const lacking = grids.filter((grid) => !namesOf(grid).includes(name));
    if (lacking.length === 0) continue;
    const message =
      lacking.length < grids.length
        ? `"${name}" is not defined on ${lacking.map(({ resource }) => resource.name).join(', ')}`
        : `unknown name "${name}"${didYouMean(name, new Set([...others, ...grids.flatMap(namesOf)]))}`;
    yield { path, message };
  }
}

/** A constraint may read what only some resources have. It then does not hold on the others. */
function* constraintProblems({ constraints = [], resources }: Job, grids: readonly Grid[]): Generator<Problem> {
  if (!constraints.length) return;
  const written = resources.flatMap(({ parameters = {} }) => Object.keys(parameters));
  const known = [...new Set(['resource', ...written, ...grids.flatMap(namesOf)])];
  for (const [i, text] of constraints.entries()) {
    yield* unknownNames(parseFormula(text).names, known, grids, ['constraints', i]);
  }
}

function* commandProblems({ application }: Job, grids: readonly Grid[]): Generator<Problem> {
  const { command, resumeCommand, outputs, env = {}, inputs = {}, split } = application;
  const known = [...COMMAND_NAMES, ...Object.keys(inputs)];
  const templates: [Path, object | undefined, string[]][] = [
    [['command'], command, known],
    [['resumeCommand'], resumeCommand, known],
    [['outputs'], outputs, ['part']],
    [['env'], env, ['directory']],
    [['split', 'merge', 'command'], split?.merge?.command, ['outputs', ...known.filter((n) => n !== split?.over)]],
    [['split', 'merge', 'outputs'], split?.merge?.outputs, []],
  ];
  for (const [path, texts = {}, others] of templates) {
    for (const [key, text] of Object.entries(texts)) {
      const step = Array.isArray(texts) ? Number(key) : key;
      for (const problem of unknownNames(placeholdersIn(String(text)), others, grids, ['application', ...path, step])) {
        yield { ...problem, message: `${problem.message} (write $\${ for a literal \${)` };
      }
    }
  }
}

function* modelProblems({ application: { model } }: Job, grids: readonly Grid[]): Generator<Problem> {
  if (!model) return;
  const { names } = parseFormula(model.formula);
  yield* unknownNames(names, model.coefficients, grids, ['application', 'model', 'formula']);
  for (const [i, name] of model.coefficients.entries()) {
    const path = ['application', 'model', 'coefficients', i];
    if (!names.includes(name)) yield { path, message: `the formula does not use "${name}"` };
    else if (grids.some((grid) => namesOf(grid).includes(name))) yield { path, message: `"${name}" is a parameter` };
  }
}
