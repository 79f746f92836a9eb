import { definitionsOf, sharedDefinitions, type Job, type Path } from '../../../descriptors/index.js';
import { synchronous } from '../../concurrency.js';
import type { Claim } from '../../knowledge/claim.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { blame } from '../../plugin-error.js';
import type { AnalyzerContext } from '../monitor/monitor.js';
import type { Analyzer } from './analyzer.js';
import { buildGrid, type Grid } from './grid.js';
import { Rejections } from './rejections.js';
import { Space } from './space.js';

/** The chain's combined verdict on one configuration. */
export interface ChainResult {
  claims: Claim[];
  /** A rejection, or if it is not final a deferral. */
  rejection?: { by: string; reason: string; isFinal: boolean; path?: Path };
}

/** The Analyze phase: the analyzers, in order, bound to one observation. */
export class AnalyzerChain {
  private readonly checkers: Analyzer[];

  constructor(
    private readonly analyzers: readonly Analyzer[],
    private readonly context: AnalyzerContext,
  ) {
    this.checkers = analyzers.filter((analyzer) => 'check' in analyzer);
  }

  followedBy(analyzer: Analyzer): AnalyzerChain {
    return new AnalyzerChain([...this.analyzers, analyzer], this.context);
  }

  /** The feasible space. Each analyzer shapes it in turn, and the configurations removed are counted in `rejections`. */
  shape(rejections: Rejections): Grid[] {
    return this.grids(Space.of(this.context.job), rejections);
  }

  /** The space with the analyzers' added parameters, but with no narrowing. Recorded runs are interpreted in it. */
  wholeSpace(): Grid[] {
    return this.grids(Space.of(this.context.job, true));
  }

  /** The first rejection; otherwise the first deferral, and every claim. */
  check(configuration: Configuration): ChainResult {
    const result: ChainResult = { claims: [] };
    for (const analyzer of this.checkers) {
      const by = analyzer.name;
      try {
        const verdict = analyzer.check?.(configuration, this.context);
        if (!verdict) continue;
        if ('reject' in verdict)
          return { claims: [], rejection: { by, reason: String(verdict.reject), isFinal: true, path: verdict.path } };
        if ('defer' in verdict) result.rejection ??= { by, reason: String(verdict.defer), isFinal: false };
        else {
          for (const claim of verdict.claims ?? malformed(verdict)) {
            const { name, amount, limit } = checked(claim);
            if (amount > limit) {
              return { claims: [], rejection: { by, reason: `needs more than the ${limit} ${name}`, isFinal: true } };
            }
            // Several times faster than a spread, and this runs for each configuration.
            result.claims.push(Object.assign({}, claim, { by }));
          }
        }
      } catch (error) {
        throw blame(`the analyzer "${by}"`, error);
      }
    }
    return result;
  }

  private grids(written: Space, rejections?: Rejections): Grid[] {
    let space = written;
    for (const analyzer of this.analyzers) {
      const before = space;
      try {
        space = analyzer.shape ? synchronous(analyzer.shape(before, this.context), 'shape') : before;
        if (!(space instanceof Space)) throw new Error('shape() must return a space');
      } catch (error) {
        throw blame(`the analyzer "${analyzer.name}"`, error);
      }
      for (const { resource, reason, count, example } of space.exclusions.slice(before.exclusions.length)) {
        rejections?.add({ by: analyzer.name, reason }, { resource, parameters: example }, count);
      }
    }
    const { job } = this.context;
    return space.branches.map((branch) => buildGrid(branch, (name) => definitionPath(job, branch.resource.name, name)));
  }
}

function malformed(verdict: unknown): never {
  synchronous(verdict, 'check');
  throw new Error('check() must return { reject }, { defer }, { claims } or nothing');
}

function checked(claim: Claim): Claim {
  const { name, amount, limit } = claim;
  if (typeof name !== 'string' || name.includes('\0')) throw new Error('each claim needs a name');
  if (Number.isFinite(amount) && amount >= 0 && typeof limit === 'number' && limit >= 0) return claim;
  throw new Error(`its claim on ${name} needs an amount and a limit`);
}

function definitionPath(job: Job, resource: string, name: string): Path {
  const index = job.resources.findIndex((candidate) => candidate.name === resource);
  const definitions = [...sharedDefinitions(job), ...definitionsOf(job.resources[index]!, ['resources', index])];
  return definitions.find((definition) => definition.name === name)?.path ?? ['resources', index];
}
