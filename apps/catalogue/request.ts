import { z } from 'zod';
import { valueSchema } from '../../descriptors/index.js';
import { namedUpload } from './fields.js';

/** All that a caller can say about a job. Its application narrows `values`, `files` and `utility`. */
export const requestSchema = z.strictObject({
  application: z.string().describe('Its name in the catalogue.'),
  name: z.string().optional().describe('What to call the job.'),
  values: z.record(z.string(), valueSchema).optional(),
  files: z.record(z.string(), z.union([namedUpload, z.array(namedUpload)])).optional(),
  utility: z.string().optional().describe("One of the application's `utilities`."),
  deadline: z.number().positive().optional().describe("In seconds. It can only tighten the operator's."),
  budget: z.number().positive().optional().describe("It can only tighten the operator's."),
});

export type JobRequest = z.output<typeof requestSchema>;
