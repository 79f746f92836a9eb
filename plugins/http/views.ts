import type { AttemptView, Event, JobView, PartState, SiteLoopEvent } from '../../core/index.js';

// Callers never see a path on the server.

export type JobSummary = Omit<JobView, 'outputs' | 'attempts'> & { outputs: { name: string; bytes: number }[] };
export type JobDetail = JobSummary & {
  attempts: (Omit<AttemptView, 'folder' | 'token' | 'parts'> & { parts: Omit<PartState, 'outputs'>[] })[];
};

export function summaryOf({ outputs, attempts, ...job }: JobView): JobSummary {
  return { ...job, outputs: outputs.map(({ name, bytes }) => ({ name, bytes })) };
}

export function detailOf(job: JobView): JobDetail {
  const attempts = job.attempts.map(({ folder, token, parts, ...attempt }) => ({
    ...attempt,
    parts: parts.map(({ outputs, ...part }) => part),
  }));
  return { ...summaryOf(job), attempts };
}

export function eventViewOf(event: Event | SiteLoopEvent): object {
  return 'job' in event ? { ...event, job: summaryOf(event.job) } : event;
}
