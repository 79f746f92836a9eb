import { z } from 'zod';
import { readDescriptor } from './descriptor.js';
import { valueSchema } from './job/job.js';
import { errorMessage } from './problem.js';

const name = z.string().min(1).max(200);

const pattern = z
  .string()
  .max(1000)
  .superRefine((text, context) => {
    try {
      new RegExp(text);
    } catch (error) {
      context.addIssue({ code: 'custom', message: errorMessage(error) });
    }
  });

const renaming = z.strictObject({
  match: pattern.describe('A regular expression for the whole name. Its named groups become parameters.'),
  name: name.optional().describe('The new name, in which $1 or $<group> stands for a group.'),
  parameters: z.record(name, valueSchema).meta({ xmlEntry: 'parameter' }).optional(),
  skip: z.boolean().optional().describe('Leaves these runs out.'),
});

export const importRulesSchema = z.strictObject({
  $schema: z.string().optional(),
  columns: z
    .record(name, z.union([name, z.strictObject({ to: name, unit: name })]))
    .meta({ xmlEntry: 'column' })
    .optional()
    .describe('For a column of the file: a field of a run, "input.NAME", "config.NAME" or "ignore".'),
  statuses: z
    .record(name, z.enum(['succeeded', 'failed', 'timeout', 'out-of-memory', 'cancelled']))
    .meta({ xmlEntry: 'status' })
    .optional(),
  applications: z.array(renaming).max(1000).meta({ xmlEntry: 'application' }).optional(),
  resources: z.array(renaming).max(1000).meta({ xmlEntry: 'resource' }).optional(),
});

export const importRulesKind = { root: 'import-rules', schema: importRulesSchema, mostBytes: 2 ** 20 };

/** How a site's own columns and names become those of runs. */
export type ImportRules = z.output<typeof importRulesSchema>;
export type Renaming = z.output<typeof renaming>;

export async function readImportRules(file: string): Promise<ImportRules> {
  return (await readDescriptor(file, importRulesKind)).value;
}
