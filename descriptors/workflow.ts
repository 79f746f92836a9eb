import { z } from 'zod';
import { amount, count, list, name, positive } from './site/fields.js';

export const MAX_TASKS = 1_000_000;

/** The terms on which VMs are rented. A VM has one core. */
export const rentalSchema = z.strictObject({
  /** How many may be rented at once. */
  vms: count.max(MAX_TASKS).optional(),
  billingUnitS: positive.optional(),
  /** An idle VM is given back this long before its paid unit ends. */
  marginS: amount.optional(),
  /** A boot is expected to take `bootS`, and `bootStepS` more for each VM that is already rented. */
  bootS: amount.optional(),
  bootStepS: amount.optional(),
  pricePerHour: amount.optional(),
});

const task = z.strictObject({
  name: z.string().min(1).max(1000),
  /** The runtime that the broker plans with. */
  estimateS: amount,
  /** The true runtime; by default the estimate. */
  runtimeS: amount.optional(),
  /** It holds one VM for each core. */
  cores: count.max(MAX_TASKS).optional(),
  submitS: amount.optional(),
  after: list('task', z.string(), MAX_TASKS).optional(),
  /** Where it ran, in a past run. */
  host: z.string().optional(),
});

const boot = z.strictObject({ orderedS: amount.optional(), durationS: amount });

export const workflowSchema = z.strictObject({
  $schema: z.string().optional(),
  name: name.optional(),
  cloud: rentalSchema.optional(),
  tasks: z.array(task).min(1).max(MAX_TASKS).meta({ xmlEntry: 'task' }),
  /** How long a past run took from start to end, with all delays and transfers. */
  makespanS: positive.optional(),
  /** The real boots of a past run, in order of rental. */
  boots: list('boot', boot, MAX_TASKS).optional(),
});

export const workflowKind = { root: 'workflow', schema: workflowSchema, mostBytes: 2 ** 28 };

export type Workflow = z.output<typeof workflowSchema>;
export type WorkflowTask = z.output<typeof task>;
export type Boot = z.output<typeof boot>;
export type Rental = z.output<typeof rentalSchema>;
