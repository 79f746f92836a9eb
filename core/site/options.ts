import { z } from 'zod';
import { callable, InputError, problemsIn, scenarioSchema } from '../../descriptors/index.js';
import type { Infrastructure, PolicyChoice } from '../../descriptors/index.js';
import { commonOptionsShape, type CommonOptions } from '../options.js';
import type { PowerSwitch, SiteDriver, SiteMonitor } from './driver.js';
import { usedOptions, type SitePlugin } from './model/index.js';

/** The value of the key `site` in a config file. It needs a driver, a monitor or an infrastructure. */
export interface SiteOptions {
  /** Without one, the site can be shown and planned for, but not changed. */
  driver?: SiteDriver;
  monitors?: SiteMonitor[];
  /** A descriptor or its file. Its hosts' hardware and states override what is measured, and it can annotate VMs. */
  infrastructure?: string | Infrastructure;
  /** Without one, no plan switches a host on or off. */
  power?: PowerSwitch;
  /** Default `utility`, for placement and migration. */
  policy?: Partial<PolicyChoice>;
  /** Whether a cycle carries out its plan. Default false. */
  act?: boolean;
  /** Default 300. */
  periodS?: number;
  /** For how long a plan may begin steps. Default 900. */
  expiryS?: number;
  /** How many steps may run at once. Default 2. */
  concurrentMigrations?: number;
  /** How many empty hosts are kept on. Default 1. */
  spareHosts?: number;
  /** How long a host may take to come up or go down, and an interrupted migration to end. Default 600. */
  patienceS?: number;
  /** How long a driver or monitor may take to read the site. Default 60. */
  readTimeoutS?: number;
  /** How long a driver or the power switch may take over one action. Default 3600. */
  actionTimeoutS?: number;
  /** How long the policies may compute for one plan. Default 60. */
  policyTimeoutS?: number;
  /** The alarm looks at the last `samples` periods (default 12) for a `correlation` below this (default 0.9). */
  alarm?: { samples?: number; correlation?: number };
}

export type SiteControllerOptions = SiteOptions & CommonOptions;

const name = z.string().min(1);
const seconds = z.number().positive().max(1e6);
const policy = scenarioSchema.shape.policies.unwrap().element.partial();

const settingsSchema = z.object({
  act: z.boolean().default(false),
  periodS: seconds.default(300),
  expiryS: seconds.default(900),
  concurrentMigrations: z.int().min(1).default(2),
  spareHosts: z.int().min(0).default(1),
  patienceS: seconds.default(600),
  readTimeoutS: seconds.default(60),
  actionTimeoutS: seconds.default(3600),
  policyTimeoutS: seconds.default(60),
  seed: z.number().default(1),
  alarm: z
    .strictObject({
      samples: z.int().min(4).max(1000).default(12),
      correlation: z.number().min(-1).max(1).default(0.9),
    })
    .prefault({}),
});

const optionsSchema = z.strictObject({
  ...settingsSchema.shape,
  driver: z.object({ name, read: callable(), migrate: callable(), start: callable() }).optional(),
  monitors: z.array(z.object({ name, read: callable() })).optional(),
  infrastructure: z.unknown().optional(),
  power: z.object({ on: callable(), off: callable() }).optional(),
  policy: policy.optional(),
  ...commonOptionsShape,
});

export type LoopSettings = z.output<typeof settingsSchema>;

/** The options' plain values, with their defaults. Throws an `InputError` that names each misuse. */
export function siteSettingsOf(options: SiteControllerOptions): LoopSettings {
  const problems = problemsIn(optionsSchema, options, []);
  if (problems.length) throw new InputError(problems);
  const { driver, monitors, infrastructure, act } = options;
  if (!driver && !monitors?.length && !infrastructure) {
    throw new InputError('a site needs a driver, a monitor or an infrastructure');
  }
  if (act && !driver) throw new InputError({ path: ['act'], message: 'needs a driver to act through' });
  return settingsSchema.parse(options);
}

export const DEFAULT_POLICY: PolicyChoice = { placement: 'utility', migration: 'utility' };

/** Checks `given`, and fills in what it leaves out from `base`. It inherits only the options that its policies read. */
export function resolvePolicy(
  base: PolicyChoice,
  given: Partial<PolicyChoice>,
  plugins: readonly SitePlugin[],
): PolicyChoice {
  const problems = problemsIn(policy, given, ['policy']);
  if (problems.length) throw new InputError(problems);
  const overrides = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
  const choice = { ...base, name: undefined, ...overrides, options: { ...base.options, ...given.options } };
  if (Object.keys(base.options ?? {}).length === 0) return choice;
  return { ...choice, options: { ...usedOptions(choice, plugins), ...given.options } };
}
