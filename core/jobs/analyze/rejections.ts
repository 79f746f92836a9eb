import { InputError, type Path, type Problem } from '../../../descriptors/index.js';
import type { Configuration } from '../../knowledge/configuration.js';

/** Configurations that fell for one reason. In a space that is searched, it counts those that were looked at. */
export interface Rejection {
  /** The analyzer, or `deadline`, `budget` or `limits`. */
  by: string;
  reason: string;
  count: number;
  examples: Configuration[];
}

const MAX_EXAMPLES = 3;
const MAX_REASONS = 100;

export class Rejections {
  private readonly groups = new Map<string, Rejection>();

  add(by: string, reason: string, example: Configuration, count = 1): void {
    // An analyzer may word each refusal anew.
    if (this.groups.size >= MAX_REASONS && !this.groups.has(`${by}\n${reason}`)) reason = 'other reasons';
    const key = `${by}\n${reason}`;
    let group = this.groups.get(key);
    if (!group) this.groups.set(key, (group = { by, reason, count: 0, examples: [] }));
    group.count += count;
    if (group.examples.length < MAX_EXAMPLES) group.examples.push(example);
  }

  list(): Rejection[] {
    return [...this.groups.values()];
  }
}

/** No configuration of the job will do. */
export class InfeasibleError extends InputError {
  override readonly name = 'InfeasibleError';

  constructor(
    readonly rejected: Rejection[],
    problems: Problem[],
  ) {
    super(problems);
  }
}

/** One problem for each reason, at the place in the job that is most likely to need a change. */
export function problemsOf(rejected: Rejection[], pathOf: (rejection: Rejection) => Path): Problem[] {
  if (!rejected.length) return [{ path: ['resources'], message: 'no feasible configuration was found' }];
  return rejected.map((rejection) => ({
    path: pathOf(rejection),
    message: `no feasible configuration: ${rejection.reason} (${rejection.count} rejected by ${rejection.by})`,
  }));
}
