import type {
  AttemptView,
  Event,
  JobView,
  PartState,
  PipelineView,
  Plan,
  ReadingStatus,
  SiteLoopEvent,
} from '../../core/index.js';

// Jobs, plans and events as callers get them: without any path on the server.

export type JobSummary = Omit<JobView, 'outputs' | 'attempts'> & {
  outputs: { name: string; bytes: number; url?: string }[];
  /** While it runs: when its current attempt started. A study's merge continues the attempt before it. */
  runningSinceS?: number;
};
/** Only a pipeline has `steps` and `plan`. */
export type JobDetail = JobSummary &
  Partial<Pick<PipelineView, 'steps' | 'plan'>> & {
    attempts: (Omit<AttemptView, 'folder' | 'token' | 'parts'> & { parts: Omit<PartState, 'outputs'>[] })[];
  };

/** Keeps only the file name of each absolute path in a message. A folder's name may hold single spaces. */
export function withoutFolders(message: string): string {
  return message.replace(/(?<=^|[\s"'(])\/(?:[^\s"'/:,]+(?: [^\s"'/:,]+){0,3}\/)+/g, '…/');
}

export function redactReason<T extends { reason?: string }>(view: T): T {
  return view.reason ? { ...view, reason: withoutFolders(view.reason) } : view;
}

export function toJobSummary({
  outputs,
  attempts,
  stale,
  steps,
  plan,
  ...job
}: JobView & Partial<Pick<PipelineView, 'steps' | 'plan'>>): JobSummary {
  const named = outputs.map(({ name, bytes, url }) => ({ name, bytes, url }));
  const startedAtS = attempts.findLast(({ kind }) => kind === 'work')?.startedAtS ?? job.startedAtS;
  const runningSinceS = job.status === 'running' ? startedAtS : undefined;
  return { ...redactReason(job), stale: stale && redactReason(stale), outputs: named, runningSinceS };
}

export function toJobDetail(job: JobView): JobDetail {
  const attempts = job.attempts.map(({ folder, token, parts, ...attempt }) => ({
    ...redactReason(attempt),
    parts: parts.map(({ outputs, ...part }) => redactReason(part)),
  }));
  const { steps, plan } = job as Partial<PipelineView>;
  return { ...toJobSummary(job), attempts, steps, plan: plan && toPlanView(plan) };
}

function redactReadings(readings: ReadingStatus[]): ReadingStatus[] {
  return readings.map(({ error, ...reading }) => ({ ...reading, error: error && withoutFolders(error) }));
}

/** Removes server paths from a plan or a dry run. */
export function toPlanView<P extends Pick<Plan, 'warnings'> & Partial<Pick<Plan, 'readings'>>>(plan: P): P {
  if (!plan.warnings.length) return plan;
  const readings = plan.readings && redactReadings(plan.readings);
  return { ...plan, warnings: plan.warnings.map(withoutFolders), readings };
}

export function toEventView(event: Event | SiteLoopEvent): object {
  if ('readings' in event) return { ...event, readings: redactReadings(event.readings) };
  return 'job' in event ? { ...event, job: toJobSummary(event.job) } : event;
}
