import type { Configuration } from '../../knowledge/configuration.js';
import { measuresOf } from './finalize.js';
import { finishedParts, partOutputs } from '../../knowledge/job-state.js';
import type { Attempt, AttemptEnd, JobState, JobStatus, PartState } from '../../knowledge/job-state.js';
import type { Output } from './workspace.js';

export interface AttemptView extends Pick<Attempt, 'number' | 'kind' | 'backend' | 'configuration' | 'phase'> {
  token: string;
  folder: string;
  timeLimitS?: number;
  memoryGib?: number;
  end?: AttemptEnd;
  reason?: string;
  cost?: number;
  parts: readonly PartState[];
}

/** A submitted job, as its users see it. */
export interface JobView extends Pick<JobState, 'id' | 'owner' | 'key' | 'reason' | 'submittedAtS' | 'endedAtS'> {
  /** The job's `name`, or else the application's. */
  name: string;
  application: string;
  status: JobStatus;
  /** Set while the backend cannot be reached. The status is then the last that was known. */
  stale?: Attempt['stale'];
  /** Of the latest plan. */
  configuration?: Configuration;
  estimate?: Omit<NonNullable<Attempt['estimate']>, 'leastLoss'>;
  /** That of the slowest part: of those that succeeded, or else of the last attempt. */
  runtimeS?: number;
  /** Of all attempts. */
  cost?: number;
  outputs: Output[];
  attempts: AttemptView[];
}

export function toJobView(job: JobState): JobView {
  const { id, owner, key, status, reason, submittedAtS, endedAtS, attempts } = job;
  const { name, application } = job.descriptor.job;
  const work = attempts.findLast(({ kind }) => kind === 'work');
  const merged = attempts.find(({ kind, end }) => kind === 'merge' && end === 'succeeded')?.parts[0]?.outputs ?? [];
  const mergedNames = new Set(merged.map((output) => output.name));
  const costs = attempts.flatMap(({ cost }) => cost ?? []);
  const { leastLoss, ...estimate } = work?.estimate ?? {};
  return {
    id,
    name: name ?? application.name,
    application: application.name,
    owner,
    key,
    status,
    reason,
    stale: attempts.at(-1)?.stale,
    submittedAtS,
    endedAtS,
    configuration: work?.configuration,
    estimate: work && (estimate as JobView['estimate']),
    runtimeS: measuresOf(work?.end === 'succeeded' ? finishedParts(job) : (work?.parts ?? [])).runtimeS,
    cost: costs.length ? costs.reduce((a, b) => a + b) : undefined,
    outputs: [...merged, ...partOutputs(job).filter((output) => !mergedNames.has(output.name))],
    attempts: attempts.map(attemptViewOf),
  };
}

function attemptViewOf(attempt: Attempt): AttemptView {
  const { number, kind, backend, configuration, phase, end, reason, cost, parts } = attempt;
  const { token, folder, timeLimitS, memoryGib } = attempt.order;
  return {
    number,
    kind,
    backend,
    configuration,
    phase,
    token,
    folder,
    timeLimitS,
    memoryGib,
    end,
    reason,
    cost,
    parts,
  };
}
