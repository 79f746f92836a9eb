import { finding, pluralize, type Capacity, type Resource } from 'mapek/plugin';
import { parseSacct } from '../../readers/index.js';
import { describeFailure, inFolder, outputOf, siteOf } from '../../sdk/kit/index.js';
import type { Host, Scheduler, Sighting } from '../../sdk/kit/index.js';
import { errorOf, parseJobId, requestFlags, sbatchCommand, siteSchema, type Site } from './sbatch.js';
import { parseCapacity, SINFO } from './sinfo.js';
import { parseSqueue, squeueCommand } from './squeue.js';

const FIELDS = 'JobID,State,ExitCode,Submit,Start,ElapsedRaw,TotalCPU,NNodes,NTasks,AllocCPUS,AllocTRES,MaxRSS,JobName';
/** Some sites export nothing by default, and without the last flag a job outlives a rank that has crashed. */
const SRUN = 'srun --export=ALL --kill-on-bad-exit=1';
const IDS_A_CALL = 1000;
const NOT_FOUND = 127;

/** Times as seconds since 1970 need no time zone. */
const inEpochTime = (command: string[]): string[] => ['env', 'SLURM_TIME_FORMAT=%s', ...command];

export function slurmScheduler(client: Host, defaults: Site): Scheduler {
  const siteFor = (resource: Resource): Site => siteOf(siteSchema, defaults, resource);
  const capacity = async (resource: Resource): Promise<Capacity> =>
    parseCapacity(await outputOf(client, SINFO), siteFor(resource));

  async function accounts(ids: readonly string[]): Promise<Sighting[] | undefined> {
    const records: Sighting[][] = [];
    for (let i = 0; i < ids.length; i += IDS_A_CALL) {
      // Not `--json`, which in some releases gives a failed job the exit status 0.
      const command = ['sacct', '--parsable2', `--format=${FIELDS}`, `--jobs=${ids.slice(i, i + IDS_A_CALL).join()}`];
      const result = await client.run(inEpochTime(command), { label: 'sacct' });
      if (result.code === NOT_FOUND || /accounting storage is disabled/i.test(result.stderr)) return undefined;
      if (result.code !== 0) throw new Error(describeFailure(client, 'sacct', result));
      records.push(parseSacct(result.stdout).jobs);
    }
    return records.flat();
  }

  async function tryOut(resource: Resource): Promise<string> {
    const { nodes, totalVcpus, freeVcpus } = await capacity(resource);
    const flags = requestFlags({ nodes: 1, launch: 'single', timeLimitS: 60 }, siteFor(resource));
    await outputOf(client, ['sbatch', ...flags, '--test-only', '--wrap=true']);
    return `takes jobs of up to ${pluralize(nodes!, 'node')}; ${freeVcpus} of ${totalVcpus} cores are free`;
  }

  return {
    task: 'SLURM_ARRAY_TASK_ID',
    placing: ({ resource }) => ({
      nodes: 'scontrol show hostnames "$SLURM_JOB_NODELIST"',
      mpi: siteFor(resource).mpi ?? SRUN,
      jobId: '"${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}"',
    }),
    async submit(submission) {
      const command = inFolder(submission.folder, sbatchCommand(submission, siteFor(submission.order.resource)));
      const result = await client.run(command, { input: submission.script, label: 'sbatch' });
      if (result.code !== 0) throw errorOf(describeFailure(client, 'sbatch', result));
      const id = parseJobId(result.stdout);
      if (!id) throw new Error(`sbatch on ${client.name} gave no job id`);
      return id;
    },
    queue: async (names) => parseSqueue(await outputOf(client, inEpochTime(squeueCommand(names)), { label: 'squeue' })),
    accounts,
    blamesMemory: (log) => /exceeded (job )?memory limit|oom[-_]kill/i.test(log),
    async remove(ids) {
      await outputOf(client, ['scancel', '--quiet', ...ids]);
    },
    capacity,
    async doctor(resources) {
      const answers = await finding(
        'Slurm',
        'Have its commands on the PATH of the login node, with "prepare" lines if need be, and see that slurmctld is up.',
        async () => {
          await outputOf(client, squeueCommand(new Set(['mapek-doctor'])));
          return (await outputOf(client, ['sbatch', '--version'])).trim();
        },
      );
      if (!answers.ok) return [answers];
      const records = finding('accounting', 'See that slurmdbd is up.', async () =>
        (await accounts(['1'])) ? 'answers' : 'is not kept, so peak memory is not learnt',
      );
      const fix = 'Correct the options of the resource: `sinfo -s` lists partitions, and `sshare -U` your accounts.';
      const tried = resources.map((resource) => finding(`resource "${resource.name}"`, fix, () => tryOut(resource)));
      return [answers, ...(await Promise.all([records, ...tried]))];
    },
  };
}
