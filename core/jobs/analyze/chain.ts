import { definitionsOf, errorMessage, InputError, sharedDefinitions } from '../../../descriptors/index.js';
import type { Job, Path } from '../../../descriptors/index.js';
import type { Analyzer, Claim, AnalyzerContext } from './analyzer.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { buildGrid, type Grid } from './grid.js';
import type { Rejections } from './rejections.js';
import { Space } from './space.js';

/** What the whole chain says of one configuration. */
export interface Ruling {
  claims: Claim[];
  refusal?: { by: string; reason: string; isFinal: boolean };
}

/** The analyzers, in order, bound to one plan. */
export class Chain {
  private readonly checkers: Analyzer[];

  constructor(
    private readonly analyzers: readonly Analyzer[],
    private readonly context: AnalyzerContext,
  ) {
    this.checkers = analyzers.filter((analyzer) => 'check' in analyzer);
  }

  /** Lets each analyzer shape the job's space in turn. Without `rejections` to count them, nothing is taken out. */
  shape(rejections?: Rejections): Grid[] {
    const { job } = this.context;
    let space = Space.of(job, !rejections);
    for (const analyzer of this.analyzers) {
      const before = space;
      try {
        space = analyzer.shape ? analyzer.shape(before, this.context) : before;
        if (!(space instanceof Space)) throw new Error('shape() must return a space');
      } catch (error) {
        throw blamed(analyzer, error);
      }
      for (const { resource, reason, count, example } of space.cuts.slice(before.cuts.length)) {
        rejections?.add(analyzer.name, reason, { resource, parameters: example }, count);
      }
    }
    return space.branches.map((branch) => buildGrid(branch, (name) => pathOf(job, branch.resource.name, name)));
  }

  /** The first rejection; otherwise the first deferral, and every claim. */
  check(configuration: Configuration): Ruling {
    const ruling: Ruling = { claims: [] };
    for (const analyzer of this.checkers) {
      const by = analyzer.name;
      try {
        const verdict = analyzer.check?.(configuration, this.context);
        if (!verdict) continue;
        if ('reject' in verdict) return { claims: [], refusal: { by, reason: verdict.reject, isFinal: true } };
        if ('defer' in verdict) ruling.refusal ??= { by, reason: verdict.defer, isFinal: false };
        else {
          for (const claim of verdict.claims ?? unreadable()) {
            const { name, amount, limit } = claim;
            if (!(amount >= 0 && limit >= 0)) throw new Error(`its claim on ${name} needs an amount and a limit`);
            if (amount > limit) {
              return { claims: [], refusal: { by, reason: `needs more than the ${limit} ${name}`, isFinal: true } };
            }
            // Several times faster than a spread, and this runs for each configuration.
            ruling.claims.push(Object.assign({}, claim, { by }));
          }
        }
      } catch (error) {
        throw blamed(analyzer, error);
      }
    }
    return ruling;
  }
}

function unreadable(): never {
  throw new Error('check() must return { reject }, { defer }, { claims } or nothing, and no promise');
}

function blamed({ name }: Analyzer, error: unknown): Error {
  if (error instanceof InputError) return error;
  return new Error(`the analyzer "${name}" failed: ${errorMessage(error)}`, { cause: error });
}

function pathOf(job: Job, resource: string, name: string): Path {
  const index = job.resources.findIndex((candidate) => candidate.name === resource);
  const definitions = [...sharedDefinitions(job), ...definitionsOf(job.resources[index]!, ['resources', index])];
  return definitions.find((definition) => definition.name === name)?.path ?? ['resources', index];
}
