import { z } from 'zod';
import { MAX_NESTING, TOO_DEEP } from './syntax/json.js';
import { didYouMean, InputError, located, type Locate, type Path, type Problem } from './problem.js';

type Issue = z.core.$ZodIssue;

const MAX_PROBLEMS = 100;
const MAX_KEYS = 10_000;

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

const either = (kinds: string[]): string => new Intl.ListFormat('en', { type: 'disjunction' }).format(kinds);

/** Checks `value` against `schema`, and throws an `InputError` that lists what is wrong in plain words. */
export function validate<S extends z.ZodType>(schema: S, value: unknown, locate?: Locate): z.output<S> {
  const oversized = findOversized(value, MAX_NESTING);
  if (oversized) throw new InputError(located([oversized], locate));
  const result = schema.safeParse(value, { error: describeIssue });
  if (result.success) return result.data;
  throw new InputError(located(problemsOf(result.error.issues, []).slice(0, MAX_PROBLEMS), locate));
}

/** A value's problems, with `path` before their paths. Unlike `validate`, it has no limit on size or depth. */
export function problemsIn(schema: z.ZodType, value: unknown, path: Path): Problem[] {
  return problemsOf(schema.safeParse(value, { error: describeIssue }).error?.issues ?? [], path);
}

/** Runs before the schema, which would build an error message for each of an unbounded number of keys. */
function findOversized(value: unknown, depth: number): Problem | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (depth === 0) return { message: TOO_DEEP };
  const members = Object.values(value);
  const isList = Array.isArray(value);
  if (!isList && members.length > MAX_KEYS) return { path: [], message: `has more keys than the limit of ${MAX_KEYS}` };
  for (const [i, member] of members.entries()) {
    const oversized = findOversized(member, depth - 1);
    if (oversized?.path) oversized.path = [isList ? i : Object.keys(value)[i]!, ...oversized.path];
    if (oversized) return oversized;
  }
  return undefined;
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined
        ? 'is missing'
        : `must be ${KINDS[issue.expected] ?? issue.expected}${butGot(issue.input)}`;
    case 'invalid_value':
      return `cannot be ${formatValue(issue.input)}${didYouMean(String(issue.input), issue.values.map(String))}`;
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject).shape).filter((key) => !key.startsWith('$'));
      return issue.keys.map((key) => `unknown key${didYouMean(key, known)}`).join('\n');
    }
    case 'too_small':
      return issue.origin === 'number'
        ? `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}${butGot(issue.input)}`
        : issue.minimum === 1
          ? 'must not be empty'
          : undefined;
    case 'too_big':
      return issue.origin === 'number'
        ? `must be ${issue.inclusive ? 'at most' : 'below'} ${issue.maximum}${butGot(issue.input)}`
        : `is longer than the limit of ${issue.maximum}`;
    default:
      return undefined;
  }
}

const formatValue = (value: unknown): string =>
  typeof value === 'number' ? String(value) : (JSON.stringify(value) ?? typeof value).slice(0, 60);
const butGot = (value: unknown): string => `, not ${formatValue(value)}`;

function problemsOf(issues: readonly Issue[], above: Path): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...above, ...(issue.path as Path)];
    if (issue.code === 'unrecognized_keys') {
      const messages = issue.message.split('\n');
      return issue.keys.map((key, i) => ({ path: [...path, key], message: messages[i]! }));
    }
    if (issue.code === 'invalid_key') return problemsOf(issue.issues, path);
    if (issue.code === 'invalid_union' && issue.errors.length) return nearestChoice(issue.errors, path);
    return [{ path, message: issue.message }];
  });
}

/** Reports the problems of the union's member that the user most likely meant. */
function nearestChoice(choices: Issue[][], path: Path): Problem[] {
  const isOtherKind = (issue: Issue): boolean => issue.code === 'invalid_type' && issue.path.length === 0;
  const near = choices.filter((issues) => !issues.some(isOtherKind)).map((issues) => problemsOf(issues, path));
  if (near.length) return near.reduce((best, next) => (next.length < best.length ? next : best));
  const messages = choices.map(([issue]) => issue!.message);
  const kinds = new Set(messages.map((message) => /^must be (.*?), not /.exec(message)?.[1]));
  return [{ path, message: messages[0]!.replace(/(?<=^must be ).*?(?=, not )/, either([...kinds].map(String))) }];
}

/** A schema for an option that must be a function. */
export const callable = <T>(): z.ZodType<T, T> =>
  z.custom<T>((value) => typeof value === 'function', 'must be a function');
