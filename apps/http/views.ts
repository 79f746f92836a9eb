import type { AttemptView, Event, JobView, PartState, Plan, ReadingStatus, SiteLoopEvent } from '../../core/index.js';

// Callers never see a folder on the server.

export type JobSummary = Omit<JobView, 'outputs' | 'attempts'> & { outputs: { name: string; bytes: number }[] };
export type JobDetail = JobSummary & {
  attempts: (Omit<AttemptView, 'folder' | 'token' | 'parts'> & { parts: Omit<PartState, 'outputs'>[] })[];
};

/** Leaves only the last name of each absolute path in a message. A folder's name may hold single spaces. */
export function withoutFolders(message: string): string {
  return message.replace(/(?<=^|[\s"'(])\/(?:[^\s"'/:,]+(?: [^\s"'/:,]+){0,3}\/)+/g, '…/');
}

function discreet<T extends { reason?: string }>(thing: T): T {
  return thing.reason ? { ...thing, reason: withoutFolders(thing.reason) } : thing;
}

export function summaryOf({ outputs, attempts, stale, ...job }: JobView): JobSummary {
  const named = outputs.map(({ name, bytes }) => ({ name, bytes }));
  return { ...discreet(job), stale: stale && discreet(stale), outputs: named };
}

export function detailOf(job: JobView): JobDetail {
  const attempts = job.attempts.map(({ folder, token, parts, ...attempt }) => ({
    ...discreet(attempt),
    parts: parts.map(({ outputs, ...part }) => discreet(part)),
  }));
  return { ...summaryOf(job), attempts };
}

function readingsViewOf(readings: ReadingStatus[]): ReadingStatus[] {
  return readings.map(({ error, ...reading }) => ({ ...reading, error: error && withoutFolders(error) }));
}

/** For a plan or a dry run. */
export function planViewOf<P extends Pick<Plan, 'warnings'> & Partial<Pick<Plan, 'readings'>>>(plan: P): P {
  if (!plan.warnings.length) return plan;
  const readings = plan.readings && readingsViewOf(plan.readings);
  return { ...plan, warnings: plan.warnings.map(withoutFolders), readings };
}

export function eventViewOf(event: Event | SiteLoopEvent): object {
  if ('readings' in event) return { ...event, readings: readingsViewOf(event.readings) };
  return 'job' in event ? { ...event, job: summaryOf(event.job) } : event;
}
