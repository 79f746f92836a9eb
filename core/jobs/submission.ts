import { createHash, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { InputError, outputReferences, validate, type Job } from '../../descriptors/index.js';
import type { SubmitOptions } from './api.js';
import type { StoredDescriptor, JobState } from '../knowledge/job-state.js';
import { parseConfiguration } from './analyze/pinned-configuration.js';

const label = z
  .string()
  .max(500)
  .regex(/^[^\0]*$/, 'cannot hold a NUL character')
  // An owner and a key share one entry of an index, of which PostgreSQL allows 2,704 bytes.
  .refine((text) => Buffer.byteLength(text) <= 1200, 'is longer than 1,200 bytes');
export const submitOptions = z.strictObject({
  key: label.min(1).optional(),
  owner: label.default(''),
  priority: z.number().min(-1e6).max(1e6).optional(),
  configuration: z.unknown().optional(),
  after: z.array(label).max(10_000).default([]),
});

/** A key was used before, for a different job. */
export class KeyConflictError extends InputError {
  override readonly name = 'KeyConflictError';

  constructor({ key, id }: Pick<JobState, 'key' | 'id'>) {
    super(`the key "${key}" was already used for a different job, ${id}`);
  }
}

/** Makes the first state of jobs. Those with equal descriptors share one. */
export class Submissions {
  private readonly descriptors = new LRUCache<string, StoredDescriptor>({ max: 1000 });

  /** `directory` is stored with the job, since the controller that adopts it may have another working directory. */
  initialState(job: Job, directory: string, options: SubmitOptions, nowS: number): JobState {
    const { key, owner, priority, configuration: given, after: listed } = validate(submitOptions, options);
    const configuration = given === undefined ? undefined : parseConfiguration(given);
    const after = [...new Set([...listed, ...outputReferences(job.application).map(({ from }) => from)])];
    const text = canonical(job);
    const hash = hashOf(text, directory);
    const descriptor = this.descriptors.get(hash) ?? { hash, job: structuredClone({ ...job, directory }) };
    this.descriptors.set(hash, descriptor);
    const fingerprint = hashOf(text, canonical([configuration, after.toSorted()]));
    const id = newId(nowS);
    return {
      id,
      owner,
      key,
      fingerprint,
      descriptor,
      after,
      configuration,
      priority,
      status: 'waiting',
      submittedAtS: nowS,
      attempts: [],
    };
  }
}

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
