// The schemas of the controller's arguments, other than jobs.
import { z } from 'zod';
import { JOB_STATUSES } from '../knowledge/job-state.js';
import { USAGE_GROUPS } from '../knowledge/usage.js';

const text = z.string().regex(/^[^\0]*$/, 'cannot hold a NUL character');
const period = {
  sinceS: z.number().min(-1e13).max(1e13).optional(),
  untilS: z.number().min(-1e13).max(1e13).optional(),
};

export const ownerName = text;
export const ownerOption = z.strictObject({ owner: text.default('') });
export const planOptions = ownerOption.extend({
  top: z.int().min(1).max(100_000).default(50),
  signal: z.instanceof(AbortSignal).optional(),
});
export const dryRunOptions = planOptions.extend({
  top: z.int().min(1).max(100).default(5),
  draws: z.int().min(1).max(100_000).default(500),
});
export const jobFilter = z.strictObject({
  owner: text.optional(),
  key: text.optional(),
  name: text.max(200).optional(),
  application: text.optional(),
  status: z.enum(JOB_STATUSES).optional(),
  live: z.boolean().optional(),
  ...period,
  limit: z.int().min(1).max(100_000).optional(),
  after: text.optional(),
});
export const usageQuery = z.strictObject({
  owner: text.optional(),
  application: text.optional(),
  resource: text.optional(),
  ...period,
  by: z.array(z.enum(USAGE_GROUPS)).max(USAGE_GROUPS.length).default([]),
});
export const changeQuery = z.strictObject({
  after: z.int().min(0).default(0),
  owner: text.optional(),
  limit: z.int().min(0).max(10_000).default(1000),
});
export const ageFilter = z.strictObject({ endedBeforeS: z.number(), owner: text.optional() });
