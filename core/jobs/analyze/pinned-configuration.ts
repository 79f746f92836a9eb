import { configurationSchema, didYouMean, InputError, validate, valueProblem } from '../../../descriptors/index.js';
import type { Problem } from '../../../descriptors/index.js';
import type { Configuration } from '../../knowledge/configuration.js';
import type { Analyzer } from './analyzer.js';
import { namesOf, type Grid } from './grid.js';
import { axisOf, isFormula } from './space.js';

/** A configuration as a user gives it: the tunable parameters suffice. */
export interface GivenConfiguration {
  resource: string;
  parameters?: Configuration['parameters'];
}

const problem = (message: string, ...path: string[]): Problem => ({ path: ['configuration', ...path], message });

export function parseConfiguration(given: unknown): Configuration {
  try {
    return validate(configurationSchema, given);
  } catch (error) {
    const { problems } = error as InputError;
    throw new InputError(problems.map(({ message, path = [] }) => ({ message, path: ['configuration', ...path] })));
  }
}

/** Fills in omitted parameters. The values need not be in the job's space: a recorded run may have used others. */
export function withDefaults(
  { resource, parameters }: Configuration,
  grids: readonly Grid[],
  { mayBePartial = false } = {},
): Configuration {
  const grid = grids.find((candidate) => candidate.resource.name === resource);
  if (!grid) {
    const names = grids.map((candidate) => candidate.resource.name);
    throw new InputError(problem(`the job has no resource "${resource}"${didYouMean(resource, names)}`, 'resource'));
  }
  const known = [...namesOf(grid), 'inputFiles', 'inputBytes', 'pricePerHour', 'requestedMemoryGib', 'requestedTimeS'];
  const missing = grid.axes.filter(({ name }) => !mayBePartial && !Object.hasOwn(parameters, name));
  const problems = [
    ...Object.entries(parameters).flatMap(([name, value]) => {
      const message = known.includes(name)
        ? valueProblem(name, value)
        : `the job has no such parameter${didYouMean(name, known)}`;
      return message ? problem(message, 'parameters', name) : [];
    }),
    ...missing.map(({ name }) => problem('is missing', 'parameters', name)),
  ];
  if (problems.length) throw new InputError(problems);
  return grid.withValues(parameters);
}

/** Restricts the space to these values. It is last in the chain, so the values must be among the feasible ones. */
export function pinningAnalyzer({ resource, parameters }: Partial<Configuration>): Analyzer {
  return {
    name: 'configuration',
    shape(space) {
      for (const branch of space.branches) {
        const here = branch.resource.name;
        if (resource !== undefined && here !== resource) space = space.drop(here, `${resource} was asked for`);
        for (const [name, value] of Object.entries(parameters ?? {})) {
          const parameter = branch.parameters[name];
          // The inputs' count and sizes are measured, so a pinned configuration cannot change them.
          if (parameter === undefined || isFormula(parameter) || (typeof parameter === 'number' && isMeasured(name)))
            continue;
          const isOffered = axisOf(name, parameter).indexOf(value) >= 0;
          space = isOffered
            ? space.define(name, value, here)
            : space.drop(here, `${name} cannot be ${value} on ${here}`);
        }
      }
      return space;
    },
  };
}

const isMeasured = (name: string): boolean => name === 'inputFiles' || name.endsWith('Bytes');
