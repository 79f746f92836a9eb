import { z } from 'zod';
import { callable, didYouMean, InputError, problemsIn } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import type { Caps } from './analyze/rules.js';
import type { Plugin } from '../plugin.js';

export interface ControllerOptions extends Caps {
  /** A SQLite file, `:memory:` or a `postgres://` URL. Default `.mapek/knowledge.db`. */
  knowledge?: string;
  /** Where attempts get their folders. Default `jobs`, beside the SQLite file or in `.mapek`. */
  workspace?: string;
  /** The same seed and history give the same plans. Default 1. */
  seed?: number;
  plugins?: Plugin[];
  /** The names of analyzers that go first, in this order. The others follow in theirs. */
  chain?: string[];
  /** Whether to take over jobs whose controller has gone. `watch` follows them but starts nothing. Default true. */
  adopt?: boolean | 'watch';
  /** How long a silent controller keeps its jobs. Default 30. */
  leaseS?: number;
  clock?: Clock;
  /** With `false`, nothing happens between calls to `tick`, as simulated time needs. */
  timer?: boolean;
}

const name = z.string().min(1);
const parts = (shape: z.ZodRawShape): z.ZodType => z.array(z.object({ name, ...shape })).optional();

const pluginSchema = z.strictObject({
  name,
  monitors: parts({ read: callable() }),
  analyzers: z
    .array(
      z
        .object({ name, shape: callable().optional(), check: callable().optional() })
        .refine(({ shape, check }) => shape ?? check, 'needs a shape or a check function'),
    )
    .optional(),
  model: z.custom((value) => typeof value === 'function', 'must be a function that makes a model').optional(),
  utilities: parts({ loss: callable() }),
  backends: parts({ start: callable(), find: callable(), poll: callable(), cancel: callable(), release: callable() }),
  launchers: parts({ wrap: callable() }),
  planner: z.object({ rank: callable() }).optional(),
  workspace: z.object({ inputsOf: callable() }).optional(),
  knowledge: callable().optional(),
  placements: z.unknown().optional(),
  migrations: z.unknown().optional(),
});

const cost = z.number().min(0);
// Other keys are let through: one config file also serves the HTTP API and the data-centre loop.
const optionsSchema = z.object({
  knowledge: name.optional(),
  workspace: name.optional(),
  seed: z.number().optional(),
  plugins: z.array(z.unknown()).optional(),
  chain: z.array(name).optional(),
  adopt: z.union([z.boolean(), z.literal('watch')]).optional(),
  leaseS: z.number().positive().optional(),
  clock: z.object({ nowS: callable() }).optional(),
  timer: z.boolean().optional(),
  spendingCap: z.union([cost, z.strictObject({ cost, days: z.number().positive().optional() })]).optional(),
  jobsPerOwner: z.int().min(1).optional(),
});

/** Throws an `InputError` that names each misuse. */
export function checkOptions(options: ControllerOptions): void {
  const known = Object.keys(optionsSchema.shape);
  const slips = Object.keys(options).flatMap((key) => {
    const meant = !known.includes(key) && didYouMean(key, known);
    return meant && meant.includes('did you mean') ? { path: [key], message: `unknown key${meant}` } : [];
  });
  const plugins: unknown[] = Array.isArray(options.plugins) ? options.plugins : [];
  const problems = [
    ...slips,
    ...problemsIn(optionsSchema, options, []),
    ...plugins.flatMap((plugin, i) =>
      typeof plugin === 'function'
        ? { path: ['plugins', i], message: `is a function; call it, as in ${plugin.name || 'plugin'}()` }
        : problemsIn(pluginSchema, plugin, ['plugins', i]),
    ),
  ];
  if (problems.length) throw new InputError(problems);
}

/** Of several with one name, the last stands, in the place of the first. */
export function lastOfEachName<T extends { name: string }>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [item.name, item])).values()];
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
