import { z } from 'zod';
import { callable, didYouMean, InputError, validate } from '../../descriptors/index.js';
import { commonOptionsShape, type CommonOptions } from '../options.js';
import { quotaSchema, type CapOptions } from './plan/caps.js';
import type { LimitOptions } from './plan/limits.js';

export interface ControllerOptions extends CommonOptions, CapOptions {
  /** Where attempts get their folders. Default `jobs`, beside the SQLite file or in `.mapek`. */
  workspace?: string;
  /** `false` gives every attempt its request. `killShare` is the share of jobs that learnt limits may kill. */
  learntLimits?: boolean | LimitOptions;
  /** Whether the planner may try a configuration in order to learn from it, or risk a deadline. Default true. */
  experiments?: boolean;
  /** Removes each job, with its files, this many days after it has ended. By default none is removed. */
  retention?: { days: number };
  /** The names of analyzers that go first, in this order. The others follow in theirs. */
  chain?: string[];
  /** Whether to take over jobs whose controller has gone. `watch` follows them but starts nothing. Default true. */
  adopt?: boolean | 'watch';
  /** How long a silent controller keeps its jobs. Default 30. */
  leaseS?: number;
  /** With `false`, nothing happens between calls to `tick`, as simulated time needs. */
  timer?: boolean;
}

const name = z.string().min(1);
const cost = z.number().min(0);

const optionsSchema = z.strictObject({
  ...commonOptionsShape,
  workspace: name.optional(),
  learntLimits: z.union([z.boolean(), z.strictObject({ killShare: z.number().gt(0).max(0.5).optional() })]).optional(),
  experiments: z.boolean().optional(),
  retention: z.strictObject({ days: z.number().positive() }).optional(),
  chain: z.array(name).optional(),
  adopt: z.union([z.boolean(), z.literal('watch')]).optional(),
  leaseS: z.number().positive().optional(),
  timer: z.boolean().optional(),
  spendingCap: z.union([cost, z.strictObject({ cost, days: z.number().positive().optional() })]).optional(),
  jobsPerOwner: z.int().min(1).optional(),
  quotas: z.union([callable(), quotaSchema, z.array(quotaSchema)]).optional(),
  // One config file also serves the catalogue, the HTTP server and the data-centre loop.
  catalogue: z.unknown().optional(),
  serve: z.unknown().optional(),
  site: z.unknown().optional(),
});

/** Throws an `InputError` that names each misuse, and each unknown key. */
export function checkOptions(options: ControllerOptions): void {
  validate(optionsSchema, options);
}

export function inChainOrder<T extends { name: string }>(analyzers: readonly T[], chain: readonly string[] = []): T[] {
  const names = analyzers.map((analyzer) => analyzer.name);
  const first = chain.map((wanted, i) => {
    if (names.includes(wanted)) return analyzers[names.indexOf(wanted)]!;
    throw new InputError({
      path: ['chain', i],
      message: `there is no analyzer "${wanted}"${didYouMean(wanted, names)}`,
    });
  });
  return [...new Set([...first, ...analyzers])];
}
