import { z } from 'zod';
import { NoCapacityError, RefusedError, type Order } from 'mapek/plugin';
import { slurmLimit } from '../../readers/index.js';
import type { Submission } from '../../sdk/kit/index.js';

const word = z.union([z.string().min(1), z.number().transform(String)]).optional();

/** What a resource may give as its `options`. */
export const siteSchema = z.strictObject({
  partition: word,
  account: word,
  qos: word,
  constraint: word,
  reservation: word,
  exclusive: z.boolean().optional(),
  /** As in `--gres=gpu:a100:2`. */
  gpuType: word,
  /** The shell words before an `mpi` command. Default `srun`. */
  mpi: word,
  /** More arguments for `sbatch`. */
  flags: z.array(z.string()).optional(),
});
export type Site = z.output<typeof siteSchema>;

type Request = Pick<Order, 'nodes' | 'vcpus' | 'memoryGib' | 'gpus' | 'timeLimitS' | 'launch'>;

/** The arguments that say what a job needs, and where. */
export function requestFlags({ nodes, vcpus, memoryGib, gpus, timeLimitS, launch }: Request, site: Site): string[] {
  const { partition, account, qos, constraint, reservation, gpuType } = site;
  const cores = vcpus && Math.ceil(vcpus);
  const values = {
    ...{ partition, account, qos, constraint, reservation, nodes },
    'ntasks-per-node': launch === 'mpi' ? (cores ?? 1) : 1,
    'cpus-per-task': launch === 'mpi' ? undefined : cores,
    // To Slurm, a request for no memory is one for all of it.
    mem: memoryGib && `${Math.ceil(memoryGib * 1024)}M`,
    gres: gpus && ['gpu', gpuType, Math.ceil(gpus)].filter(Boolean).join(':'),
    time: timeLimitS === undefined ? undefined : slurmLimit(timeLimitS),
  };
  return [
    ...Object.entries(values).flatMap(([name, value]) => (value ? `--${name}=${value}` : [])),
    ...(site.exclusive ? ['--exclusive'] : []),
    ...(site.flags ?? []),
  ];
}

/** What we need to follow the job comes last, where no flag of the site's can override it. */
export function sbatchCommand(submission: Submission, site: Site): string[] {
  const { order, name, tasks, folder } = submission;
  // Slurm reads the whole path as a pattern, in which a backslash cannot be escaped.
  const log = `${folder.replaceAll('%', '%%')}/${submission.logOf(tasks > 1 ? '%a' : '1')}`;
  return [
    ...['sbatch', ...requestFlags(order, site)],
    ...['--parsable', '--no-requeue', '--open-mode=append', `--job-name=${name}`],
    `--output=${folder.includes('\\') ? '/dev/null' : log}`,
    ...(tasks > 1 ? [`--array=1-${tasks}`] : []),
  ];
}

/** The id is on the last line of its form, since a site's wrapper may print a banner. */
export function parseJobId(stdout: string): string | undefined {
  return [...stdout.matchAll(/^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\s*$/gm)].at(-1)?.[1];
}

const UNCLEAR =
  /timed out|unable to contact|connect|zero bytes|temporarily|try again|standby|authentication|message (send|receive)|prepare line/i;
const NO_ROOM =
  /not available|can ?not be satisfied|more processors requested|node count specification|time limit is invalid|violates accounting|MaxSubmit/i;

/** Tells from sbatch's complaint whether the job may have arrived, another size might do, or it is wrong as it is. */
export function errorOf(complaint: string): Error {
  if (UNCLEAR.test(complaint)) return new Error(complaint);
  return NO_ROOM.test(complaint) ? new NoCapacityError(complaint) : new RefusedError(complaint);
}
