import { ApiError } from '../client.js';
import { capitalize } from '../format.js';
import type { Draft } from './draft.js';

/** Messages by the field that they are about, as in `values.cells`. The key `''` holds those about no one field. */
export type FieldProblems = Record<string, string[] | undefined>;

const FIELDS = /^(values\..+|files\..+|targets\..+|destination|name|utility|deadline|budget)$/;

/** Sorts an error's causes by field, and leaves out their paths, which mean nothing to a user of the form. */
export function problemsByField(error: Error | undefined, draft: Draft): FieldProblems {
  const problems: FieldProblems = {};
  const add = (field: string, message: string): void =>
    void (problems[FIELDS.test(field) ? field : ''] ??= []).push(message);
  const {
    rejected = [],
    wouldDo: { deadline, budget } = {},
    problems: given = [],
  } = error instanceof ApiError ? error.body : {};
  if (rejected.length) {
    add('', 'No configuration can run this job.');
    for (const { by, reason } of rejected)
      add(by, FIELDS.test(by) ? `${capitalize(reason)}.` : `Some are ruled out: ${reason}.`);
    if (deadline) add('deadline', `${Math.ceil(deadline / 0.6) / 100} minutes would do.`);
    if (budget) add('budget', `${budget} would do.`);
  } else if (given.length) {
    for (const { path: [key, name, index] = [], message } of given) {
      const file = key === 'files' ? draft.files[name!]?.[index as number] : undefined;
      add(
        key === 'values' || key === 'files' || key === 'targets' ? `${key}.${name}` : `${key}`,
        file ? `"${file.name}" ${message}` : capitalize(message),
      );
    }
  } else if (error) add('', capitalize(error.message));
  return problems;
}
