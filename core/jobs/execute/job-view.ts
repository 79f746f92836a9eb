import type { Job } from '../../../descriptors/index.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { combinedMeasures, finishedParts, partOutputs } from '../../knowledge/job-state.js';
import type { Attempt, AttemptEnd, JobState, JobStatus, PartState } from '../../knowledge/job-state.js';
import type { Inputs, Output } from '../../knowledge/order.js';
import type { Consumption } from '../../knowledge/usage.js';
import { sum } from '../../statistics.js';
import { consumption } from '../cost.js';

export interface AttemptView extends Pick<
  Attempt,
  'number' | 'kind' | 'backend' | 'configuration' | 'phase' | 'startedAtS'
> {
  token: string;
  folder: string;
  timeLimitS?: number;
  memoryGib?: number;
  end?: AttemptEnd;
  reason?: string;
  cost?: number;
  usage: Consumption;
  parts: readonly PartState[];
}

/** A submitted job, as its users see it. */
export interface JobView extends Pick<
  JobState,
  'id' | 'owner' | 'key' | 'reason' | 'priority' | 'isCancelling' | 'submittedAtS' | 'endedAtS'
> {
  /** The job's `name`, or else the application's. */
  name: string;
  application: string;
  status: JobStatus;
  /** Set while the backend cannot be reached. The status is then the last that was known. */
  stale?: Attempt['stale'];
  /** When a part was first seen running. */
  startedAtS?: number;
  /** Of the latest plan. */
  configuration?: Configuration;
  estimate?: Omit<NonNullable<Attempt['estimate']>, 'leastLoss' | 'waves'>;
  /** That of the slowest part: of those that succeeded, or else of the last attempt. A study's merge is added. */
  runtimeS?: number;
  /** `cost` and `coreHours` are summed over all attempts. */
  cost?: number;
  coreHours: number;
  outputs: Output[];
  /** Set by `controller.job` where the job's folder has been deleted, so that its outputs and logs are gone. */
  areFilesGone?: boolean;
  attempts: AttemptView[];
}

/** A job as it was submitted, with the names of its input files. */
export interface SubmittedJob {
  job: Job;
  inputs: Record<string, string[]>;
}

export const inputFileNames = (inputs: Inputs): SubmittedJob['inputs'] =>
  Object.fromEntries(Object.entries(inputs).map(([input, files]) => [input, files.map(({ name }) => name)]));

export function toJobView(job: JobState): JobView {
  const { id, owner, key, status, reason, priority, isCancelling, submittedAtS, endedAtS, attempts } = job;
  const { name, application } = job.descriptor.job;
  const work = attempts.findLast(({ kind }) => kind === 'work');
  const merged = mergePart(job)?.outputs ?? [];
  const views = attempts.map(toAttemptView);
  const mergedNames = new Set(merged.map((output) => output.name));
  const costs = attempts.flatMap(({ cost }) => cost ?? []);
  const { leastLoss, waves, ...estimate } = work?.estimate ?? {};
  return {
    id,
    name: name ?? application.name,
    application: application.name,
    owner,
    key,
    status,
    reason,
    priority,
    isCancelling: endedAtS === undefined ? isCancelling : undefined,
    startedAtS: attempts.find((attempt) => attempt.startedAtS)?.startedAtS,
    stale: attempts.at(-1)?.stale,
    submittedAtS,
    endedAtS,
    configuration: work?.configuration,
    estimate: work && (estimate as JobView['estimate']),
    runtimeS: jobRuntimeS(job),
    coreHours: sum(views.map(({ usage }) => usage.coreHours)),
    cost: costs.length ? sum(costs) : undefined,
    outputs: [...merged, ...partOutputs(job).filter((output) => !mergedNames.has(output.name))],
    attempts: views,
  };
}

function toAttemptView(attempt: Attempt): AttemptView {
  const { number, kind, backend, configuration, phase, startedAtS, end, reason, cost, parts } = attempt;
  const { token, folder, timeLimitS, memoryGib } = attempt.order;
  const given = { number, kind, backend, configuration, phase, token, folder, timeLimitS, memoryGib };
  return { ...given, end, reason, startedAtS, cost, usage: consumption(attempt), parts };
}

export function jobRuntimeS(job: JobState): number | undefined {
  const work = job.attempts.findLast(({ kind }) => kind === 'work');
  const { runtimeS } = combinedMeasures(work?.end === 'succeeded' ? finishedParts(job) : (work?.parts ?? []));
  return runtimeS === undefined ? undefined : runtimeS + (mergePart(job)?.runtimeS ?? 0);
}

const mergePart = ({ attempts }: JobState): PartState | undefined =>
  attempts.find(({ kind, end }) => kind === 'merge' && end === 'succeeded')?.parts[0];
