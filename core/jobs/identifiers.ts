// The ids of jobs, and the hashes that identify descriptors and submissions.
import { createHash, randomBytes } from 'node:crypto';

/** Ids of one second share a prefix, which keeps the store's indexes compact. The rest cannot be guessed. */
export function newId(nowS: number): string {
  return Math.floor(Math.abs(nowS)).toString(36).padStart(6, '0') + randomBytes(6).toString('hex');
}

export const hashOf = (...texts: string[]): string =>
  createHash('sha256').update(texts.join('\0')).digest('hex').slice(0, 32);

/** JSON in which the order of keys does not matter. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) =>
    member && typeof member === 'object' && !Array.isArray(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );
}
