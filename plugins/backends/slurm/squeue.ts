import { slurmId, slurmSeconds, slurmState } from '../../readers/index.js';
import type { SchedulerJob } from '../../sdk/kit/index.js';

const MAX_NAMES = 200;
const ROW = /^mapek\|([^|]+)\|([^|]+)\|([^|]*)\|([^|]*)\|([^|]*)\|([^|]*)\|([^|]*)\|?([^|]*)\|?(\d*)$/;

/** Pending reasons that hold however idle the cluster is. InvalidAccount is not one: Slurm also shows it in passing. */
const PERMANENT_REASON =
  /^((QOS|Assoc)Max\w*Per(Job|Node)\w*|QOSMin\w+|Partition(Time|Node)Limit|(Account|QOS)NotAllowed|InvalidQOS|BadConstraints|MaxMemPerLimit|DependencyNeverSatisfied)$/;

/** Slurm gives PartitionConfig until a scheduling pass has found the precise reason, so it counts only after this. */
const PRECISE_REASON_WITHIN_S = 300;

const squeue = (names: ReadonlySet<string>, ...flags: string[]): string[] => [
  ...['squeue', '--me', '--all', '--array', '--noheader', ...flags],
  ...(names.size <= MAX_NAMES ? [`--name=${[...names].join()}`] : []),
];

/** Lists ended jobs too, which Slurm keeps for some minutes even where it has no accounts. */
export const squeueCommand = (names: ReadonlySet<string>): string[] =>
  squeue(names, '--states=all', '--format=mapek|%i|%T|%V|%S|%M|%j|%r|%P|%C');

/** Times must be in seconds since 1970. */
export function parseSqueue(text: string): SchedulerJob[] {
  return text.split('\n').flatMap((line) => {
    const [, written = '', word = '', submitted, started, used = '', name, why = '', partitions, cpus] =
      ROW.exec(line) ?? [];
    const { id, tasks = [undefined] } = slurmId(written) ?? {};
    if (!id || isRevoked(word)) return [];
    const isOld = Date.now() / 1000 - Number(submitted) > PRECISE_REASON_WITHIN_S;
    const isPermanent = PERMANENT_REASON.test(why) || (why === 'PartitionConfig' && isOld);
    // With several partitions, the reason is that of only one.
    const isStuck = word === 'PENDING' && isPermanent && !partitions!.includes(',');
    const state = isStuck ? 'failed' : slurmState(word);
    const detail = why === 'None' ? undefined : why;
    const prefix = isStuck ? 'Slurm can never start it' : word;
    const reason = state === 'queued' ? detail : [prefix, detail].filter(Boolean).join(': ');
    const times = { submittedAtS: Number(submitted) || undefined, startedAtS: Number(started) || undefined };
    const usage = { runtimeS: slurmSeconds(used), cpus: Number(cpus) || undefined };
    return tasks.map((task) => ({ id, task, name, state, isStuck, reason, ...times, ...usage }));
  });
}

/** In a federation, the copies of a job that another cluster has started are revoked. The job itself goes on. */
export const isRevoked = (state = ''): boolean => state.startsWith('REVOKED');

/** Before Slurm 24.05, a job whose steps end within the grace time of a preemption is recorded as FAILED. */
export const preemptedCommand = (names: ReadonlySet<string>): string[] =>
  squeue(names, '--states=failed', '--Format=JobArrayID:40,PreemptTime:40');

/** Marks as lost the failed jobs that the output of `preemptedCommand` gives a time of preemption. */
export function markPreempted(jobs: readonly SchedulerJob[], text: string): SchedulerJob[] {
  const preempted = new Set([...text.matchAll(/^([\d_]+) +[1-9]\d* *$/gm)].map(([, id]) => id));
  const wasPreempted = ({ id, task }: SchedulerJob): boolean =>
    preempted.has(task === undefined ? id : `${id}_${task}`);
  return jobs.map((job) =>
    job.state === 'failed' && wasPreempted(job) ? { ...job, state: 'lost', reason: 'PREEMPTED' } : job,
  );
}
