import { z } from 'zod';
import { amount, count, list, name, positive } from './fields.js';
import { infrastructureSchema, vmShape } from './infrastructure.js';

export const DEFAULT_PERIOD_S = 300;
export const MAX_RUNS = 1_000_000;
export const MAX_REPLICAS = 1000;
/** A workload's listed entries are expanded in memory. */
export const MAX_LISTED = 2_000_000;
const MAX_ARRIVALS = 1_000_000_000;

export const GENERATORS = ['pucher-1', 'pucher-2', 'mills-1', 'mills-2', 'calcavecchia'] as const;

const file = z.string().min(1);

const distribution = z.union([
  amount,
  z.strictObject({ exponential: z.strictObject({ mean: positive }) }),
  z.strictObject({ poisson: z.strictObject({ mean: positive }) }),
  z.strictObject({ uniform: z.strictObject({ min: amount, max: amount }) }),
  z.strictObject({ pareto: z.strictObject({ min: positive, shape: positive }) }),
  z.strictObject({
    lognormal: z.strictObject({ mu: z.number(), sigma: amount, zeroShare: amount.max(1).optional() }),
  }),
]);

type Steps = z.ZodObject<{ stepS: z.ZodNumber; values: z.ZodArray<z.ZodNumber> }, z.core.$strict>;

/** A constant, or steps that repeat for as long as they are needed. */
const profile = (value: z.ZodNumber): z.ZodUnion<readonly [z.ZodNumber, Steps]> =>
  z.union([
    value,
    z.strictObject({ stepS: positive.min(0.001), values: z.array(value).min(1).max(1e7).meta({ xmlEntry: 'value' }) }),
  ]);
const load = profile(amount.max(1));

const request = { ...vmShape, cores: positive.optional() };
const listed = { name, count: count.max(MAX_LISTED).optional(), atS: amount.optional(), ...request };

const synthetic = z.strictObject({
  name: name.optional(),
  /** A published generator, which supplies whatever is left out here. */
  generator: z.enum(GENERATORS).optional(),
  type: z.enum(['vm', 'job']).optional(),
  count: count.max(MAX_ARRIVALS),
  interarrivalS: distribution.optional(),
  durationS: distribution.optional(),
  sizes: list(
    'size',
    z.strictObject({
      ...request,
      share: positive.optional(),
      durationS: distribution.optional(),
      load: load.optional(),
    }),
  ).optional(),
});

const workload = z.strictObject({
  traces: list(
    'trace',
    z.strictObject({
      file,
      format: name.optional(),
      /** Multiplies the rate of arrivals. */
      loadScale: z.number().min(0.001).max(1000).optional(),
    }),
  ).optional(),
  synthetic: list('source', synthetic).optional(),
  vms: list('vm', z.strictObject({ ...listed, durationS: amount.optional(), load: load.optional() }), 1e6).optional(),
  jobs: list(
    'job',
    z.strictObject({
      ...listed,
      durationS: amount,
      /** The runtime estimate that the queue uses; by default the true one. */
      estimateS: amount.optional(),
      load: load.optional(),
      after: list('job', name).optional(),
    }),
    1e6,
  ).optional(),
  services: list(
    'service',
    z.strictObject({
      ...listed,
      durationS: amount.optional(),
      /** They share the requests. With `count`, each copy of the service has this many. */
      replicas: count.max(MAX_REPLICAS).optional(),
      requestsPerS: profile(amount),
      cpuPerRequestS: positive,
      timeoutS: positive.optional(),
    }),
  ).optional(),
});

const operation = z.strictObject({ durationS: amount, cores: amount.optional() }).optional();

const overheads = z.strictObject({ create: operation, migrate: operation, checkpoint: operation, destroy: operation });

const settings = z.strictObject({
  /** By default a run lasts until every finite job and VM has finished. */
  durationS: positive.optional(),
  /** How often loads are measured and periodic policies decide. */
  periodS: positive.min(1).optional(),
  /** How long an empty host stays on. */
  idleOffS: z.union([amount, z.enum(['never'])]).optional(),
  /** Behaves as the live loop does with these options, in place of `idleOffS` and the policies' triggers. */
  loop: z
    .strictObject({
      powerSwitch: z.boolean().optional(),
      spareHosts: z.int().min(0).optional(),
      expiryS: positive.optional(),
      /** The learnt state of the live loop's policies, as `site.scenario()` gives it. */
      learnt: z.record(name, z.string()).meta({ xmlEntry: 'policy' }).optional(),
    })
    .optional(),
  pricePerKwh: amount.optional(),
  concurrentMigrations: count.optional(),
  overheads: overheads
    .extend({
      /** Exceptions for a host, or for all the hosts of an entry with a `count`. */
      byHost: list('overhead', overheads.extend({ host: name })).optional(),
    })
    .optional(),
  checkpointEveryS: positive.min(1).optional(),
  failures: z
    .strictObject({
      random: z.strictObject({ meanBetweenS: positive.min(1), meanRepairS: positive }).optional(),
      planned: list('failure', z.strictObject({ host: name, atS: amount, repairS: positive.optional() })).optional(),
      /** A job that is interrupted more often is abandoned. */
      restarts: z.int().min(0).max(10_000).optional(),
    })
    .optional(),
  cloud: z
    .strictObject({
      pricePerCoreHour: amount,
      billingUnitS: positive.optional(),
      bootS: amount.optional(),
      frequencyGhz: positive.optional(),
      /** How long a job waits for the site's own hosts first. */
      afterS: z.union([amount, z.enum(['never'])]).optional(),
    })
    .optional(),
});

const policy = z.strictObject({
  name: name.optional(),
  placement: name,
  migration: name.optional(),
  /** A policy that switches hosts, outsources, sets weights and caps, or scales services. */
  control: name.optional(),
  /** The order of the queue: `arrival`, `random`, `largest`, `shortest` or a plugin's. */
  order: name.optional(),
  /** Whether a job may pass one that does not fit yet: always, or under `easy` if the first job is not delayed. */
  backfill: z.union([z.boolean(), z.enum(['easy'])]).optional(),
  options: z
    .record(name, z.union([z.number(), z.string(), z.boolean()]))
    .meta({ xmlEntry: 'option' })
    .optional(),
});

const setting = settings.extend({
  infrastructure: z.union([file, infrastructureSchema]),
  workload: workload.optional(),
});

export const scenarioSchema = z.strictObject({
  $schema: z.string().optional(),
  name: name.optional(),
  ...setting.shape,
  policies: z.array(policy).min(1).max(1000).meta({ xmlEntry: 'policy' }).optional(),
  /** A sweep: each variant replaces some of the keys above, and is run with every policy. */
  variants: z
    .array(z.strictObject({ name, ...setting.partial().shape }))
    .min(1)
    .max(10_000)
    .meta({ xmlEntry: 'variant' })
    .optional(),
  runs: count.max(MAX_RUNS).optional(),
  seed: z.int().optional(),
});

export const scenarioKind = { root: 'scenario', schema: scenarioSchema, mostBytes: 2 ** 28 };

export type Scenario = z.output<typeof scenarioSchema>;
export type SiteSettings = z.output<typeof settings>;
export type Overheads = z.output<typeof overheads>;
export type PolicyChoice = z.output<typeof policy>;
export type Workload = z.output<typeof workload>;
export type Synthetic = z.output<typeof synthetic>;
export type DistributionEntry = z.output<typeof distribution>;
export type ProfileEntry = z.output<typeof load>;
