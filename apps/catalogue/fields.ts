import { z } from 'zod';
import { valueSchema, type Value } from '../../descriptors/index.js';
import { objectUrl, prefixes } from './prefixes.js';

/** Words and plain punctuation: nothing that a program would take for an option, a path or a script. */
const PLAIN_TEXT = /^(?![-+.@ ])[\p{L}\p{M}\p{N} _.,:+=@%-]*$/u;
const PLAIN_TEXT_MESSAGE =
  'can hold only letters, digits, spaces and _ . , : + = @ % -, and must start with a letter or digit';

export const labels = { title: z.string().optional(), description: z.string().optional() };
const range = { ...labels, min: z.number().optional(), max: z.number().optional(), default: z.number().optional() };

export const valueField = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('number'), ...range }),
  z.strictObject({ type: z.literal('integer'), ...range }),
  z.strictObject({ type: z.literal('boolean'), ...labels, default: z.boolean().optional() }),
  z.strictObject({
    type: z.literal('choice'),
    ...labels,
    values: z.array(valueSchema).min(1),
    default: valueSchema.optional(),
  }),
  z.strictObject({
    type: z.literal('text'),
    ...labels,
    pattern: z.string().refine(isPattern, 'is not a regular expression').optional(),
    mostCharacters: z.int().min(1).optional(),
    default: z.string().optional(),
  }),
]);

export const fileField = z.strictObject({
  ...labels,
  many: z.boolean().optional(),
  optional: z.boolean().optional(),
  extensions: z
    .array(z.string().regex(/^\.[^/]+$/, 'must start with a dot, as in ".txt"'))
    .min(1)
    .optional(),
  prefixes,
});

/** A value that callers give. It becomes the application's parameter of that name, and is required if it has no default. */
export type ValueField = z.output<typeof valueField>;
/** Files that callers upload, or name by a URL under one of `prefixes`. They become the application's input of that name. */
export type FileField = z.output<typeof fileField>;
export interface NamedUpload {
  name: string;
  upload: string;
}

/** The outputs of one of the caller's own jobs: all, or those that match a pattern. */
export const jobOutputs = z.strictObject({
  from: z.string().regex(/^[0-9a-z]{18}$/, "must be a job's id"),
  files: z.string().min(1).max(255).optional(),
});

export type GivenFile = NamedUpload | string | z.output<typeof jobOutputs>;

export const isUpload = (file: GivenFile): file is NamedUpload => typeof file !== 'string' && 'upload' in file;

export const MAX_FILES = 10_000;

const fileName = z
  .string()
  .min(1)
  .refine((name) => /^(?!\.\.?$)[^/\\\p{Cc}\p{Cs}]*$/u.test(name), "must be a file's name, not a path")
  .refine((name) => Buffer.byteLength(name) <= 255, 'is longer than the limit of 255 bytes');

export const namedUpload = z.strictObject({
  name: fileName,
  upload: z.string().regex(/^[0-9a-f]{64}$/, "must be an upload's id"),
});

export function valueFieldSchema(field: ValueField): z.ZodType<Value> {
  switch (field.type) {
    case 'boolean':
      return z.boolean();
    case 'choice':
      return z.literal(field.values);
    case 'text': {
      const { pattern, mostCharacters = 200 } = field;
      const text = z.string().max(mostCharacters, { abort: true });
      return pattern
        ? text.regex(anchored(pattern), `must match ${pattern}`)
        : text.regex(PLAIN_TEXT, PLAIN_TEXT_MESSAGE);
    }
    default: {
      const number = field.type === 'integer' ? z.int() : z.number();
      return number.min(field.min ?? -Infinity).max(field.max ?? Infinity);
    }
  }
}

/** A single file need not be in a list. */
export function fileFieldSchema({ many, optional, extensions, prefixes }: FileField): z.ZodType<GivenFile[]> {
  const fits = (name: string): boolean =>
    extensions?.some((end) => name.toLowerCase().endsWith(end.toLowerCase())) ?? true;
  const wrongEnding = `must end in ${extensions?.join(' or ')}`;
  const upload = namedUpload.extend({ name: fileName.refine(fits, wrongEnding) });
  const outputs = jobOutputs
    .refine(({ files = '' }) => fits(files), `its "files" ${wrongEnding}`)
    .refine(({ files = '*' }) => many || !/[*?[{(!/]/.test(files), 'takes one file, so name it in "files"');
  const url = objectUrl
    .refine(fits, wrongEnding)
    .refine((given) => many || !given.endsWith('/'), 'takes one file, not a folder');
  const files = z
    .array(z.union([upload, outputs, ...(prefixes ? [url] : [])]))
    .min(optional ? 0 : 1, 'needs a file')
    .superRefine((given, context) => {
      const seen = new Set<string>();
      const duplicate = given.filter(isUpload).find(({ name }) => seen.has(name) || !seen.add(name));
      if (duplicate) context.addIssue(`has two files named "${duplicate.name}"`);
    });
  // The length is checked first, as zod would otherwise check each member of a list that is too long.
  const list = z.array(z.any()).max(many ? MAX_FILES : 1, many ? undefined : 'takes only one file');
  return z.preprocess((given) => [given ?? []].flat(), list.pipe(files));
}

const anchored = (pattern: string): RegExp => new RegExp(`^(?:${pattern})$`, 'u');

function isPattern(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}
