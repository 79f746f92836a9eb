import { finding, type Order, type Resource } from 'mapek/plugin';
import { parseSacct } from '../../readers/index.js';
import {
  COMMAND_NOT_FOUND,
  describeFailure,
  inFolder,
  outputOf,
  ownerOptions,
  resourceOptions,
  submitError,
} from '../../sdk/kit/index.js';
import type { Host, Scheduler, SchedulerJob } from '../../sdk/kit/index.js';
import { checkResource } from './doctor.js';
import { readPolicy } from './limits.js';
import {
  absorbFlags,
  clusterFlag,
  clustersOf,
  optionsSchema,
  ownerSchema,
  type SlurmResourceOptions,
} from './options.js';
import { parseJobId, requestFlags, SBATCH_ERRORS, sbatchCommand } from './sbatch.js';
import { SlurmSite } from './site.js';
import { isRevoked, markPreempted, parseSqueue, preemptedCommand, squeueCommand } from './squeue.js';
import { markStuck } from './stuck.js';

const FIELDS = 'JobID,State,ExitCode,Submit,Start,ElapsedRaw,TotalCPU,NNodes,NTasks,AllocCPUS,AllocTRES,MaxRSS,JobName';
/** Some sites export nothing by default, and without the last flag a job outlives a rank that has crashed. */
const SRUN = 'srun --export=ALL --kill-on-bad-exit=1';
const MAX_IDS_PER_CALL = 1000;

/**
 * Times as seconds since 1970 need no time zone. In a federation a job may run on any member, and with `--federation`
 * squeue would show only the revoked copy on the job's origin.
 */
const query = (command: string[], cluster?: string): string[] => [
  ...['env', 'SLURM_TIME_FORMAT=%s', ...command],
  ...(cluster ? clusterFlag(cluster) : [command[0] === 'squeue' ? '--sibling' : '--federation']),
];

export function slurmScheduler(
  client: Host,
  defaults: SlurmResourceOptions & { forOwner?: (owner: string) => unknown },
): Scheduler {
  const site = new SlurmSite(client);
  const optionsFor = (resource: Resource): SlurmResourceOptions =>
    absorbFlags({ ...defaults, ...resourceOptions(optionsSchema, resource) });
  const optionsForOrder = async ({ resource, owner }: Order): Promise<SlurmResourceOptions> => ({
    ...optionsFor(resource),
    ...(await ownerOptions(ownerSchema, defaults.forOwner, owner)),
  });

  /** No job was submitted with options that are invalid, so those add no cluster. */
  function clustersFor(resources: readonly Resource[]): Set<string | undefined> {
    const distinct = new Map(resources.map((resource) => [JSON.stringify(resource.options), resource]));
    const valid = [...distinct.values()].filter(({ options = {} }) => optionsSchema.safeParse(options).success);
    return new Set(valid.flatMap((resource) => clustersOf(optionsFor(resource))));
  }

  async function queue(names: ReadonlySet<string>, cluster?: string): Promise<SchedulerJob[]> {
    const ask = (command: string[]): Promise<string> => outputOf(client, query(command, cluster), { label: 'squeue' });
    const ours = parseSqueue(await ask(squeueCommand(names))).filter(({ name }) => names.has(name!));
    const jobs = cluster ? ours.map((job) => ({ ...job, cluster })) : ours;
    const hasFailed = jobs.some(({ state }) => state === 'failed');
    return markStuck(client, hasFailed ? markPreempted(jobs, await ask(preemptedCommand(names))) : jobs, cluster);
  }

  async function accounts(
    ids: readonly string[],
    clusters: Iterable<string | undefined>,
  ): Promise<SchedulerJob[] | undefined> {
    const records: SchedulerJob[][] = [];
    for (const cluster of clusters) {
      for (let i = 0; i < ids.length; i += MAX_IDS_PER_CALL) {
        // Not `--json`, which in some releases gives a failed job the exit status 0.
        const command = [
          'sacct',
          '--parsable2',
          `--format=${FIELDS}`,
          `--jobs=${ids.slice(i, i + MAX_IDS_PER_CALL).join()}`,
        ];
        const result = await client.run(query(command, cluster), { label: 'sacct' });
        if (result.code === COMMAND_NOT_FOUND || /accounting storage is disabled/i.test(result.stderr))
          return undefined;
        if (result.code !== 0) throw new Error(describeFailure(client, 'sacct', result));
        records.push(parseSacct(result.stdout).jobs.filter(({ reason }) => !isRevoked(reason)));
      }
    }
    return records.flat();
  }

  /** The flags for an order. If the site cannot be read, the order is sent unchanged, and sbatch validates it. */
  async function flagsFor(order: Order): Promise<string[]> {
    const options = await optionsForOrder(order);
    const offer = await site.offer(options).catch(() => undefined);
    // The plan knew the resource's limit, but the limit may be shorter for this owner or for this many cores.
    const { wallS = Infinity, cpuMinutes = Infinity } = offer?.limits ?? {};
    const cores = order.nodes * Math.ceil(order.vcpus ?? 1);
    const timeLimitS = order.timeLimitS && Math.min(order.timeLimitS, wallS, 60 * Math.floor(cpuMinutes / cores));
    const requestMemory = !offer || offer.capacity.memoryGib !== undefined;
    return requestFlags({ ...order, timeLimitS }, { requestMemory, ...options });
  }

  return {
    task: 'SLURM_ARRAY_TASK_ID',
    launchHints: ({ resource }) => ({
      nodes: 'scontrol show hostnames "$SLURM_JOB_NODELIST"',
      mpi: optionsFor(resource).mpi ?? SRUN,
      jobId: '"${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}"',
      // OpenHPC's profile does not define `module` when it sees this variable.
      hiddenFromProfile: ['SLURM_NODELIST'],
    }),
    async maxArraySize(order) {
      const offer = await optionsForOrder(order)
        .then((options) => site.offer(options))
        .catch(() => undefined);
      const { arraySize = Infinity, submitted = Infinity } = offer?.limits ?? {};
      // With half of the submit limit, the next array is queued while the last one still runs.
      return Math.max(1, Math.min(arraySize, Math.floor(submitted / 2)));
    },
    async submit(submission) {
      const command = inFolder(submission.folder, sbatchCommand(submission, await flagsFor(submission.order)));
      const result = await client.run(command, { input: submission.script, label: 'sbatch' });
      if (result.code !== 0) throw submitError(client, 'sbatch', result, SBATCH_ERRORS);
      const id = parseJobId(result.stdout);
      if (!id) throw new Error(`sbatch on ${client.name} gave no job id`);
      return id;
    },
    queue: async (names, resources) =>
      (await Promise.all([...clustersFor(resources)].map((cluster) => queue(names, cluster)))).flat(),
    accounts: (ids, _, resources) => accounts(ids, clustersFor(resources)),
    blamesMemory: (log) => /exceeded (job )?memory limit|oom[-_]kill/i.test(log),
    async remove(ids, cluster) {
      await outputOf(client, ['scancel', '--quiet', ...clusterFlag(cluster), ...ids]);
    },
    capacity: async (resource) => (await site.offer(optionsFor(resource), { isFresh: true })).capacity,
    async doctor(resources) {
      const commands = await finding(
        'Slurm',
        'Put its commands on the PATH of the login node, with "prepare" lines if need be, and check that slurmctld is up.',
        async () => {
          await queue(new Set(['mapek-doctor']));
          return (await outputOf(client, ['sbatch', '--version'])).trim();
        },
      );
      if (!commands.ok) return [commands];
      const accounting = finding(
        'accounting',
        'Check that slurmdbd is up, and that sacct and sacctmgr work.',
        async () => {
          await readPolicy(client);
          return (await accounts(['1'], [undefined]))
            ? 'answers'
            : 'is not kept, so the memory of MPI jobs is not learnt';
        },
      );
      const fix =
        'Correct the resource: `sinfo -s` lists partitions, `sshare -U` your accounts, and `sacctmgr show qos` the limits.';
      const checks = resources.map((resource) =>
        finding(`resource "${resource.name}"`, fix, async () => {
          const options = optionsFor(resource);
          return checkResource(client, resource, options, await site.offer(options, { isFresh: true }));
        }),
      );
      return [commands, ...(await Promise.all([accounting, ...checks]))];
    },
  };
}
