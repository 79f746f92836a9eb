import { didYouMean, InputError, parseFormula } from '../../../descriptors/index.js';
import type { Formula, Path, Resource, Value, Values } from '../../../descriptors/index.js';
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
