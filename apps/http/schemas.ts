// What the API answers, for the OpenAPI document. The compiler holds each schema to the type that it describes.
import { z } from 'zod';
import { JOB_STATUSES, RUN_STATUSES } from '../../core/index.js';
import type { DryRun, Plan, SitePlan, SiteStatus, StoredRun } from '../../core/index.js';
import { valueSchema } from '../../descriptors/index.js';
import { offerSchema, type Upload } from '../catalogue/index.js';
import type { ErrorBody } from './errors.js';
import type { JobDetail, JobSummary } from './views.js';

/** The schemas that have a name in the document. */
export const components = z.registry<{ id: string }>();

/** Checks that every `T` passes the schema, so that the document promises no more than the code gives. */
const named =
  <T>(id: string) =>
  <S extends z.ZodType>(schema: S & ([Plain<T>] extends [z.output<S>] ? unknown : never)): S => {
    components.add(schema, { id });
    return schema;
  };
type Plain<T> = { -readonly [K in keyof T]: Plain<T[K]> };

const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const [texts, someText, someNumber] = [z.array(text), text.optional(), number.optional()];
const values = z.record(text, valueSchema);

const interval = named<Plan['best']['timeS']>('Interval')(z.object({ p05: number, p50: number, p95: number }));
const spread = interval.extend({ mean: number });
const configuration = named<Plan['best']['configuration']>('Configuration')(
  z.object({ resource: text, parameters: values }),
);
const rejected = z.array(z.object({ by: text, reason: text, count: number, examples: z.array(configuration) }));
const outlook = { goal: text, costUnit: z.enum(['price', 'core-hours']), tunable: texts, warnings: texts };

export const error = named<ErrorBody>('Error')(
  z.object({
    error: text,
    problems: z.array(z.object({ message: text, path: z.array(z.union([text, number])).optional() })).optional(),
    rejected: rejected.optional(),
  }),
);

export const offer = named<z.output<typeof offerSchema>>('Application')(offerSchema);
export const upload = named<Upload>('Upload')(z.object({ id: text, bytes: number }));

const candidate = named<Plan['best']>('Candidate')(
  z.object({
    configuration,
    runtimeS: interval,
    timeS: interval.describe('From submission to result.'),
    waitS: number,
    cost: interval.optional(),
    energyKwh: interval.optional(),
    memoryGib: interval.optional(),
    failure: number.describe('The chance that a run fails.'),
    runs: number.describe('How many runs stand behind the estimate.'),
    guess: flag,
    loss: number,
    utility: number,
    deferred: someText.describe('Why it cannot start now.'),
    experiment: someText,
  }),
);

export const plan = named<Plan>('Plan')(
  z.object({
    ...outlook,
    best: candidate,
    ranked: z.array(candidate),
    frontier: z.array(candidate).describe('Those that no other beats on both time and cost, fastest first.'),
    rejected,
    reasons: texts,
    size: number,
  }),
);

export const dryRun = named<DryRun>('DryRun')(
  z.object({
    ...outlook,
    draws: number,
    runs: number,
    guess: flag,
    candidates: z.array(
      z.object({
        configuration,
        utility: number,
        runtimeS: spread,
        timeS: spread,
        cost: spread.optional(),
        energyKwh: spread.optional(),
        success: number,
        withinDeadline: someNumber,
        withinBudget: someNumber,
        meanAttempts: number,
        samples: z.object({ timeS: z.array(number), cost: z.array(number) }),
      }),
    ),
  }),
);

const estimate = z.object({ runtimeS: interval, utility: number }).optional();

const jobEstimate = estimate.unwrap().extend({ runs: number.describe('With 0, it is a guess.') });

export const jobSummary = named<JobSummary>('JobSummary')(
  z.object({
    id: text,
    name: text,
    application: text,
    owner: text,
    key: someText,
    status: z.enum(JOB_STATUSES),
    reason: someText.describe('Why it waits, failed or was cancelled.'),
    stale: z.object({ reason: text, sinceS: number }).optional().describe('Set while the backend cannot be reached.'),
    submittedAtS: number,
    endedAtS: someNumber,
    configuration: configuration.optional(),
    estimate: jobEstimate.optional(),
    runtimeS: someNumber,
    cost: someNumber,
    outputs: z.array(z.object({ name: text, bytes: number })),
  }),
);

const part = z.object({ index: number, status: text, reason: someText, exitCode: someNumber, runtimeS: someNumber });
const attempt = z.object({
  number,
  kind: text,
  backend: text,
  configuration,
  end: someText,
  reason: someText,
  parts: z.array(part),
});
export const job = named<JobDetail>('Job')(jobSummary.extend({ attempts: z.array(attempt) }));

export const run = named<StoredRun>('Run')(
  z.object({
    id: number,
    application: text,
    resource: text,
    parameters: values,
    status: z.enum(RUN_STATUSES),
    endedAtS: number,
    runtimeS: number,
    peakMemoryGib: someNumber,
    cost: someNumber,
    owner: someText,
    jobId: someText,
    estimate,
    utility: someNumber,
  }),
);

const standing = z.object({ hostsInUse: number, overloadedHosts: number, watts: number, imbalance: number });

export const site = named<SiteStatus>('Site')(
  standing.extend({
    name: someText,
    atS: number,
    vmCount: number,
    hosts: z.array(
      z.object({
        name: text,
        state: text,
        note: someText.describe('Why it is unavailable.'),
        vms: number,
        cores: number,
        reservedCores: number,
        memoryGib: someNumber,
        reservedMemoryGib: number,
        load: number,
        watts: number,
      }),
    ),
    vms: z.array(z.object({ name: text, host: someText, cores: number, memoryGib: number, load: number })).optional(),
    alarms: z.array(z.object({ host: text, metric: text, sinceS: number, correlation: number })),
    monitors: z.array(z.object({ name: text, error: someText })),
  }),
);

export const sitePlan = named<SitePlan>('SitePlan')(
  z.object({
    id: text,
    status: text,
    policy: text,
    objective: text,
    madeAtS: number,
    expiresAtS: number,
    steps: z.array(
      z.object({ type: text, host: text, vm: someText, from: someText, reason: text, gainWatts: number, status: text }),
    ),
    unplaced: texts,
    before: standing,
    expected: standing,
    after: standing.optional(),
    utility: z.object({ before: number, expected: number }),
  }),
);

export const next = someText.describe('Pass it as `after` for the next page. Missing on the last.');
