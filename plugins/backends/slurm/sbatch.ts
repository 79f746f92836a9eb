import { slurmLimit } from '../../readers/index.js';
import type { SchedulerRequest, Submission } from '../../sdk/kit/index.js';
import type { SlurmResourceOptions } from './options.js';

/** How to read sbatch's error messages. */
export const SBATCH_ERRORS = {
  unclear:
    /timed out|unable to contact|\bconnect(ion)?\b|zero bytes|temporarily|try again|standby|authentication|message (send|receive)/i,
  quota: /Submit\w*(Limit|PerAccount)|Grp\w*(Minutes|Wall)/,
  noCapacity:
    /not available|can ?not be satisfied|more processors requested|node count specification|time limit is invalid|violates accounting/i,
};

/** The flags for a job's resources, queue and account. */
export function requestFlags(request: SchedulerRequest, options: SlurmResourceOptions): string[] {
  const { nodes, vcpus, memoryGib, gpus, timeLimitS, launch } = request;
  const { clusters, partition, account, qos, constraint, reservation, gpuType, requestMemory = true } = options;
  const cores = vcpus && Math.ceil(vcpus);
  const values = {
    ...{ clusters, partition, account, qos, constraint, reservation, nodes },
    'ntasks-per-node': launch === 'mpi' ? (cores ?? 1) : 1,
    'cpus-per-task': launch === 'mpi' ? undefined : cores,
    // To Slurm, a request for no memory is one for all of it.
    mem: requestMemory && memoryGib && `${Math.ceil(memoryGib * 1024)}M`,
    gres: gpus && ['gpu', gpuType, Math.ceil(gpus)].filter(Boolean).join(':'),
    time: timeLimitS === undefined ? undefined : slurmLimit(timeLimitS),
  };
  return [
    ...Object.entries(values).flatMap(([name, value]) => (value ? `--${name}=${value}` : [])),
    ...(options.exclusive ? ['--exclusive'] : []),
    ...(options.flags ?? []),
  ];
}

/** The flags that polls depend on come last, where the resource's `flags` cannot override them. */
export function sbatchCommand(submission: Submission, request: readonly string[]): string[] {
  const { order, name, tasks, folder } = submission;
  // Slurm reads the whole path as a pattern, in which a backslash cannot be escaped.
  const log = `${folder.replaceAll('%', '%%')}/${submission.logFile(tasks > 1 ? '%a' : '1')}`;
  // A bar would split the field in the output of `sacct --parsable`.
  const comment = JSON.stringify({ application: order.name, owner: order.owner || undefined }).replaceAll(
    '|',
    '\\u007c',
  );
  return [
    ...['sbatch', ...request],
    ...(request.some((flag) => flag.startsWith('--comment')) ? [] : [`--comment=${comment}`]),
    ...['--parsable', '--no-requeue', '--open-mode=append', `--job-name=${name}`],
    `--output=${folder.includes('\\') ? '/dev/null' : log}`,
    ...(tasks > 1 ? [`--array=1-${tasks}`] : []),
  ];
}

/** The id is on the last line of its form, since a site's wrapper may print a banner. */
export function parseJobId(stdout: string): string | undefined {
  return [...stdout.matchAll(/^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\s*$/gm)].at(-1)?.[1];
}
