import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { InputError, outputReferences, validate, type Job, type Problem } from '../../descriptors/index.js';
import type { Configuration } from '../knowledge/configuration.js';
import type { JobState, StoredDescriptor } from '../knowledge/job-state.js';
import { checkNames } from './analyze/names.js';
import { parseConfiguration } from './analyze/pinned-configuration.js';
import type { SubmitOptions } from './api.js';
import { SchedulingCycle } from './cycle.js';
import { KeyConflictError } from './errors.js';
import { Executor } from './execute/executor.js';
import type { JobLookup } from './execute/job-lookup.js';
import { canonical, hashOf, newId } from './identifiers.js';
import { referencedFiles, type InputsDeps } from './monitor/inputs.js';
import { MonitorPhase } from './monitor/monitor-phase.js';
import { checkDiskQuota, type QuotaDeps } from './quotas.js';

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

export interface SubmitterDeps extends InputsDeps, QuotaDeps {
  cycle: SchedulingCycle;
  monitorPhase: MonitorPhase;
  executor: Executor;
  /** The problems that keep a job that can be planned from being run. */
  runProblems: (job: Job) => Problem[];
}

/** Checks a submission, and hands it to the executor. */
export class JobSubmitter {
  /** Jobs with equal descriptors share one object. */
  private readonly descriptors = new LRUCache<string, StoredDescriptor>({ max: 1000 });

  constructor(private readonly deps: SubmitterDeps) {}

  /** Returns the stored job, which is an earlier one if the key was used before. */
  async submit(job: Job, options: SubmitOptions, preferred?: Configuration): Promise<JobState> {
    const state = { ...this.initialState(job, options), ...(preferred && { preferred }) };
    const earlier = await this.withSameKey(state);
    if (earlier) return earlier;
    const problems = this.deps.runProblems(job);
    if (problems.length) throw new InputError(problems);
    if (this.deps.settings.quotas) await checkDiskQuota(state.owner, this.deps);
    if (state.after.length) await this.checkDependant(state);
    return (await this.deps.executor.submit(state)) ?? (await this.withSameKey(state))!;
  }

  initialState(job: Job, options: SubmitOptions): JobState {
    // The directory is stored with the job, since the controller that adopts it may have another working directory.
    const [directory, nowS] = [this.deps.workspace.directoryOf(job), this.deps.clock.nowS()];
    const { key, owner, priority, configuration: given, after: listed } = validate(submitOptions, options);
    const configuration = given === undefined ? undefined : parseConfiguration(given);
    const after = [...new Set([...listed, ...outputReferences(job.application).map(({ from }) => from)])];
    const text = canonical(job);
    const hash = hashOf(text, directory);
    const descriptor = this.descriptors.get(hash) ?? { hash, job: structuredClone({ ...job, directory }) };
    this.descriptors.set(hash, descriptor);
    const fingerprint = hashOf(text, canonical([configuration, after.toSorted()]));
    const start = { id: newId(nowS), status: 'waiting', submittedAtS: nowS, attempts: [] } as const;
    return { owner, key, fingerprint, descriptor, after, configuration, priority, ...start };
  }

  private async withSameKey({ owner, key, fingerprint }: JobState): Promise<JobState | undefined> {
    const [earlier] = key === undefined ? [] : await this.deps.store.list({ owner, key });
    if (earlier && earlier.fingerprint !== fingerprint) throw new KeyConflictError(earlier);
    return earlier;
  }

  /** A job that comes `after` others is planned later, as its inputs may not exist yet. Its names are checked now. */
  private async checkDependant({ after, descriptor: { job }, owner }: JobState): Promise<void> {
    const { lookup, cycle, monitorPhase } = this.deps;
    for (const reference of outputReferences(job.application)) await referencedFiles(reference, owner, this.deps);
    await checkAfter(after, lookup);
    const noFiles = Object.fromEntries(Object.keys(job.application.inputs ?? {}).map((name) => [name, []]));
    checkNames(job, cycle.wholeSpace(await monitorPhase.observe(job, owner, noFiles)));
  }
}

export async function checkAfter(after: readonly string[], lookup: JobLookup): Promise<void> {
  const statuses = await lookup.statuses(after);
  const unknown = after.find((id) => !statuses.has(id));
  if (unknown !== undefined) throw new InputError(`after: there is no job "${unknown}"`);
}
