import { sharedDefinitions, type Job, type Parameter, type Resource, type Value } from '../../../descriptors/index.js';

/** The configurations on one resource. */
export interface Branch {
  readonly resource: Resource;
  readonly parameters: Readonly<Record<string, Parameter>>;
}

/** Configurations that `narrow` or `drop` removed. */
export interface Exclusion {
  resource: string;
  reason: string;
  count: number;
  /** One of the values that were removed, if a parameter was narrowed. */
  example: Record<string, Value>;
}

export interface Bounds {
  min?: number;
  max?: number;
}

/**
 * A job's configurations, described rather than listed, so that its size costs nothing. Each method returns a new
 * space, and applies to every resource unless it is given one.
 */
export class Space {
  private constructor(
    readonly branches: readonly Branch[],
    readonly exclusions: readonly Exclusion[],
    private readonly keepsAll: boolean,
  ) {}

  /** The space as the job is written. With `keepsAll`, `narrow` and `drop` do nothing. */
  static of(job: Job, keepsAll = false): Space {
    const shared = Object.fromEntries(sharedDefinitions(job).map(({ name, parameter }) => [name, parameter]));
    const branchOf = (resource: Resource): Branch => ({
      resource,
      parameters: { nodes: 1, ...shared, ...resource.parameters },
    });
    return new Space(job.resources.map(branchOf), [], keepsAll);
  }

  /** Adds or replaces a parameter: a value, `{ values }`, `{ min, max }` or `{ formula }`. */
  define(name: string, parameter: Parameter, resource?: string): Space {
    return this.change(resource, (branch) => withParameter(branch, name, parameter));
  }

  /** Adds a parameter where the job does not have it. */
  complete(name: string, parameter: Parameter, resource?: string): Space {
    return this.change(resource, (branch) =>
      Object.hasOwn(branch.parameters, name) ? branch : withParameter(branch, name, parameter),
    );
  }

  /** Keeps the values of `name` within `bounds`. A formula's value is not known yet: refuse it in `check`. */
  narrow(name: string, bounds: Bounds, reason: string, resource?: string): Space {
    if (this.keepsAll) return this;
    return this.change(resource, (branch, exclusions) => {
      const parameter = branch.parameters[name];
      if (parameter === undefined || isFormula(parameter)) return branch;
      const [before, kept] = [axisOf(name, parameter), within(parameter, bounds)];
      const after = axisOf(name, kept);
      if (after.size === before.size) return branch;
      const gone = after.indexOf(before.at(before.size - 1)) < 0 ? before.size - 1 : firstMissing(before, after);
      const count = (countOf(branch) / before.size) * (before.size - after.size);
      exclusions.push({ resource: branch.resource.name, reason, count, example: { [name]: before.at(gone) } });
      return after.size ? withParameter(branch, name, kept) : undefined;
    });
  }

  /** Takes a whole resource out. */
  drop(resource: string, reason: string): Space {
    if (this.keepsAll) return this;
    return this.change(resource, (branch, exclusions) => {
      exclusions.push({ resource, reason, count: countOf(branch), example: {} });
      return undefined;
    });
  }

  private change(
    resource: string | undefined,
    edit: (branch: Branch, exclusions: Exclusion[]) => Branch | undefined,
  ): Space {
    const exclusions = [...this.exclusions];
    const applies = (branch: Branch): boolean => resource === undefined || branch.resource.name === resource;
    return new Space(
      this.branches.flatMap((branch) => (applies(branch) ? (edit(branch, exclusions) ?? []) : branch)),
      exclusions,
      this.keepsAll,
    );
  }
}

function withParameter({ resource, parameters }: Branch, name: string, parameter: Parameter): Branch {
  return { resource, parameters: { ...parameters, [name]: parameter } };
}

function within(parameter: EnumerableParameter, { min = -Infinity, max = Infinity }: Bounds): EnumerableParameter {
  if (typeof parameter !== 'object' || 'values' in parameter) {
    const values = typeof parameter === 'object' ? parameter.values : [parameter];
    return { values: values.filter((value) => typeof value !== 'number' || (value >= min && value <= max)) };
  }
  const { step = 1 } = parameter;
  const skipped = Math.max(0, Math.ceil((min - parameter.min) / step - ROUNDING));
  return { min: parameter.min + skipped * step, max: Math.min(max, parameter.max), step };
}

function firstMissing(before: Axis, after: Axis): number {
  let index = 0;
  while (after.indexOf(before.at(index)) >= 0) index++;
  return index;
}

function countOf({ parameters }: Branch): number {
  return Object.entries(parameters).reduce(
    (count, [name, parameter]) => count * (isFormula(parameter) ? 1 : axisOf(name, parameter).size),
    1,
  );
}

/** The values of one parameter, without listing them. Those of a range ascend; a choice keeps its written order. */
export interface Axis {
  name: string;
  size: number;
  at(index: number): Value;
  /** -1 for a value that is not on the axis. */
  indexOf(value: Value): number;
}

type EnumerableParameter = Exclude<Parameter, { formula: string }>;

export const isFormula = (parameter: Parameter): parameter is { formula: string } =>
  typeof parameter === 'object' && 'formula' in parameter;

/** Lets 0.1 + 0.2 count as three steps of 0.1. */
const ROUNDING = 1e-9;

export function axisOf(name: string, parameter: EnumerableParameter): Axis {
  if (typeof parameter !== 'object' || 'values' in parameter) {
    const values = typeof parameter === 'object' ? [...new Set(parameter.values)] : [parameter];
    return { name, size: values.length, at: (index) => values[index]!, indexOf: (value) => values.indexOf(value) };
  }
  const { min, max, step = 1 } = parameter;
  const size = Math.max(0, Math.floor((max - min) / step + ROUNDING) + 1);
  const isWhole = Number.isInteger(min) && Number.isInteger(step);
  const at = (index: number): number => (isWhole ? min + index * step : Number((min + index * step).toPrecision(14)));
  const indexOf = (value: Value): number => {
    const index = Math.round((Number(value) - min) / step);
    return index >= 0 && index < size && at(index) === value ? index : -1;
  };
  return { name, size, at, indexOf };
}
