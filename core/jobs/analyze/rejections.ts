import { InputError, type Job, type Path, type Problem } from '../../../descriptors/index.js';
import { formatDuration } from '../../format.js';
import type { Configuration } from '../../knowledge/configuration.js';

/** The configurations that were rejected for one reason. In a space that is searched, those that were looked at. */
export interface Rejection {
  /** The analyzer, or `deadline`, `budget`, `spending`, `quota` or `limits`. */
  by: string;
  reason: string;
  count: number;
  examples: Configuration[];
}

const MAX_EXAMPLES = 3;
const MAX_REASONS = 100;

/** Counts the rejections of one plan by reason. */
export class Rejections {
  private readonly groups = new Map<string, { rejection: Rejection; path?: Path }>();

  add({ by, reason, path }: { by: string; reason: string; path?: Path }, example: Configuration, count = 1): void {
    // An analyzer may word each rejection differently.
    if (this.groups.size >= MAX_REASONS && !this.groups.has(`${by}\n${reason}`)) reason = 'other reasons';
    const key = `${by}\n${reason}`;
    let group = this.groups.get(key);
    if (!group) this.groups.set(key, (group = { rejection: { by, reason, count: 0, examples: [] }, path }));
    group.rejection.count += count;
    if (group.rejection.examples.length < MAX_EXAMPLES) group.rejection.examples.push(example);
  }

  list(): Rejection[] {
    return [...this.groups.values()].map(({ rejection }) => rejection);
  }

  /** One problem for each reason, at the place in the job that is most likely to need a change. */
  problems({ resources }: Job, advice: Record<string, string | undefined> = {}): Problem[] {
    return [...this.groups.values()].map(({ rejection: { by, reason, count, examples }, path }) => {
      const resourcePath = ['resources', resources.findIndex(({ name }) => name === examples[0]!.resource)];
      return {
        path: path ?? (['deadline', 'budget', 'configuration'].includes(by) ? [by] : resourcePath),
        message: `no feasible configuration: ${reason} (${count} rejected by ${by})${advice[by] ?? ''}`,
      };
    });
  }
}

/** No configuration of the job is feasible. */
export class InfeasibleError extends InputError {
  override readonly name = 'InfeasibleError';

  constructor(
    readonly rejected: Rejection[],
    problems: Problem[],
    /** The least deadline, in seconds, or the least budget with which the job would be accepted. */
    readonly wouldDo: { deadline?: number; budget?: number } = {},
  ) {
    super(problems.length ? problems : { path: ['resources'], message: 'no feasible configuration was found' });
  }
}

/** The end of a refusal's message. The figures have no separators, so that they can be copied into the job. */
export function describeWouldDo({ deadline, budget }: InfeasibleError['wouldDo']): string {
  const bounds = [
    deadline && `a deadline of ${deadline} s${deadline < 120 ? '' : ` (${formatDuration(deadline)})`}`,
    budget && `a budget of ${budget}`,
  ].filter(Boolean);
  return bounds.length ? `; ${bounds.join(' with ')} would do` : '';
}
