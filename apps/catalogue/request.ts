import { z } from 'zod';
import { formatNumber } from '../../core/index.js';
import { InputError, jobSchema, valueSchema } from '../../descriptors/index.js';
import { jobOutputs, MAX_FILES, namedUpload } from './fields.js';
import { objectUrl } from './prefixes.js';

const file = z.union([namedUpload, jobOutputs, objectUrl.describe("A URL under one of the file's `prefixes`.")]);

/** A request for any application. Each `Listing` narrows `values`, `files` and `utility`. */
export const requestSchema = z.strictObject({
  application: z.string().describe('Its name in the catalogue.'),
  name: z.string().optional().describe("The job's name."),
  values: z.record(z.string(), valueSchema).optional(),
  files: z.record(z.string(), z.union([file, z.array(file)])).optional(),
  destination: objectUrl
    .optional()
    .describe("A folder under one of the application's `destinations`, for the outputs."),
  utility: z.string().optional().describe("One of the application's `utilities`."),
  targets: jobSchema.shape.targets.describe("Soft targets. Each replaces the operator's for that figure."),
  deadline: z.number().positive().optional().describe("In seconds. It can only tighten the operator's."),
  budget: z.number().positive().optional().describe("It can only tighten the operator's."),
});

export type JobRequest = z.output<typeof requestSchema>;

/** The limit on the members of all lists and objects in one request. A file counts as three. */
export const MAX_REQUEST_VALUES = 5 * MAX_FILES;

/** Refuses an oversized request before a schema visits every value and words a problem for each. */
export function checkRequestSize(request: unknown): void {
  const values = [request];
  for (const value of values) {
    if (typeof value !== 'object' || value === null) continue;
    const members: unknown[] = Array.isArray(value) ? value : Object.values(value);
    if (values.length + members.length > MAX_REQUEST_VALUES) {
      throw new InputError(`the request has more values than the limit of ${formatNumber(MAX_REQUEST_VALUES)}`);
    }
    for (const member of members) values.push(member);
  }
}
