import { slurmId, slurmSeconds, slurmState } from '../../readers/index.js';
import type { SchedulerJob } from '../../sdk/kit/index.js';

const MAX_NAMES = 200;

const squeue = (names: ReadonlySet<string>, ...flags: string[]): string[] => [
  ...['squeue', '--me', '--all', '--array', '--noheader', ...flags],
  ...(names.size <= MAX_NAMES ? [`--name=${[...names].join()}`] : []),
];

/** Lists ended jobs too, which Slurm keeps for some minutes even where it has no accounting. */
export const squeueCommand = (names: ReadonlySet<string>): string[] =>
  squeue(names, '--states=all', '--format=mapek|%i|%T|%V|%S|%M|%j|%r|%P|%C|%D|%a');

export interface SqueueJob extends SchedulerJob {
  /** Set while the job's state is PENDING. */
  pending?: { partition: string; account: string; nodes: number };
}

/** Times must be in seconds since 1970. */
export function parseSqueue(text: string): SqueueJob[] {
  return text.split('\n').flatMap((line) => {
    const [mark, jobId = '', word = '', submitted, started, used = '', name, why, ...rest] = line.split('|');
    const [partition = '', cpus, nodes, account = ''] = rest;
    const { id, tasks = [undefined] } = slurmId(jobId) ?? {};
    if (mark !== 'mapek' || why === undefined || !id || isRevoked(word)) return [];
    const state = slurmState(word);
    const detail = why === 'None' ? undefined : why;
    const reason = state === 'queued' ? detail : [word, detail].filter(Boolean).join(': ');
    const times = { submittedAtS: Number(submitted) || undefined, startedAtS: Number(started) || undefined };
    const usage = { runtimeS: slurmSeconds(used), cpus: Number(cpus) || undefined };
    const pending = word === 'PENDING' ? { partition, account, nodes: Number(nodes) } : undefined;
    return tasks.map((task) => ({ id, task, name, state, reason, pending, ...times, ...usage }));
  });
}

/** In a federation, the copies of a job that another cluster has started are revoked. The job itself goes on. */
export const isRevoked = (state = ''): boolean => state.startsWith('REVOKED');

/** Before Slurm 24.05, a job whose steps end within the grace time of a preemption is recorded as FAILED. */
export const preemptedCommand = (names: ReadonlySet<string>): string[] =>
  squeue(names, '--states=failed', '--Format=JobArrayID:40,PreemptTime:40');

/** Marks as lost the failed jobs that the output of `preemptedCommand` gives a time of preemption. */
export function markPreempted(jobs: readonly SqueueJob[], text: string): SqueueJob[] {
  const preempted = new Set([...text.matchAll(/^([\d_]+) +[1-9]\d* *$/gm)].map(([, id]) => id));
  const wasPreempted = ({ id, task }: SchedulerJob): boolean =>
    preempted.has(task === undefined ? id : `${id}_${task}`);
  return jobs.map((job) =>
    job.state === 'failed' && wasPreempted(job) ? { ...job, state: 'lost', reason: 'PREEMPTED' } : job,
  );
}
