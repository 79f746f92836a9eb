import { didYouMean, finding, pluralize, type Capacity, type Resource } from 'mapek/plugin';
import { parseQacct, sgeSeconds } from '../../readers/index.js';
import { describeFailure, inFolder, outputOf, siteOf } from '../../sdk/kit/index.js';
import type { Host, Scheduler, Sighting } from '../../sdk/kit/index.js';
import { parseCapacity, QHOST } from './qhost.js';
import { parseErrorReason, parseQstat, QSTAT } from './qstat.js';
import { errorOf, parseComplexes, parseJobId, qsubCommand, requestFlags, siteSchema } from './qsub.js';
import type { Complex, Request, Site } from './qsub.js';

/** Each call of qacct reads the whole accounting file, so for more jobs than this one call lists all of ours. */
const FEW_JOBS = 3;
const NOT_FOUND = 127;

export function sgeScheduler(client: Host, defaults: Site): Scheduler {
  const siteFor = (resource: Resource): Site => siteOf(siteSchema, defaults, resource);
  let complexes: Map<string, Complex> | undefined;

  async function flagsFor(request: Request, resource: Resource): Promise<string[]> {
    if (request.memoryGib || request.gpus) complexes ??= parseComplexes(await outputOf(client, ['qconf', '-sc']));
    return requestFlags(request, siteFor(resource), complexes ?? new Map());
  }

  async function queue(names: ReadonlySet<string>): Promise<Sighting[]> {
    const ours = (await parseQstat(await outputOf(client, QSTAT))).filter(({ name }) => names.has(name!));
    const reasons = new Map<string, string | undefined>();
    for (const sighting of ours.filter(({ isStuck }) => isStuck)) {
      const { id } = sighting;
      if (!reasons.has(id)) reasons.set(id, parseErrorReason((await client.run(['qstat', '-j', id])).stdout));
      sighting.reason = reasons.get(id) ?? sighting.reason;
    }
    return ours;
  }

  async function accounts(ids: readonly string[], sinceS?: number): Promise<Sighting[] | undefined> {
    const days = sinceS ? `-d ${Math.max(0, Math.ceil((Date.now() / 1000 - sinceS) / 86_400)) + 1}` : '';
    const commands =
      ids.length > FEW_JOBS
        ? [['sh', '-c', `exec qacct -o "$(id -un)" ${days} -j`]]
        : ids.map((id) => ['qacct', '-j', id]);
    const records: Sighting[][] = [];
    for (const command of commands) {
      const result = await client.run(command, { label: 'qacct' });
      if (result.code === NOT_FOUND) return undefined;
      // The accounting file is made with its first record.
      const hasNone = /not found|no jobs running since|no such file/i.test(result.stderr + result.stdout);
      if (result.code !== 0 && !hasNone) throw new Error(describeFailure(client, 'qacct', result));
      records.push(parseQacct(result.stdout).jobs);
    }
    return records.flat();
  }

  async function capacity(resource: Resource): Promise<Capacity> {
    const site = siteFor(resource);
    const hosts = await parseCapacity(await outputOf(client, QHOST), site.queue);
    const settings = await outputOf(client, ['qconf', '-sq', site.queue ?? '*']).catch(() => '');
    // A limit that differs from host to host is not read, and so narrows nothing.
    const limits = [...settings.matchAll(/^h_rt\s+(.*)$/gm)].map(([, text]) => sgeSeconds(text!.trim()) ?? Infinity);
    const maxRuntimeS = Math.max(...limits);
    return { ...hosts, maxRuntimeS: Number.isFinite(maxRuntimeS) ? maxRuntimeS : undefined };
  }

  async function tryOut(resource: Resource): Promise<string> {
    const { nodes, totalVcpus, freeVcpus } = await capacity(resource);
    const { pe = 'smp', mpiPe = 'mpi' } = siteFor(resource);
    const { nodes: asked = 1, vcpus = 1 } = resource.parameters ?? {};
    const known = (await client.run(['qconf', '-spl'])).stdout.split(/\s+/).filter(Boolean);
    const needed = [...(vcpus === 1 ? [] : [pe]), ...(asked === 1 ? [] : [mpiPe])];
    const missing = needed.find((name) => !name.includes('*') && !known.includes(name));
    if (missing) throw new Error(`there is no parallel environment "${missing}"${didYouMean(missing, known)}`);
    const flags = await flagsFor({ nodes: 1, timeLimitS: 60 }, resource);
    await outputOf(client, ['qsub', ...flags, '-w', 'v', '-b', 'y', 'true']);
    return `takes jobs of up to ${pluralize(nodes!, 'node')}; ${freeVcpus} of ${totalVcpus} slots are free`;
  }

  return {
    task: 'SGE_TASK_ID',
    placing: ({ resource }) => ({
      nodes: 'if [ -n "$PE_HOSTFILE" ]; then cat "$PE_HOSTFILE"; else uname -n; fi',
      mpi: siteFor(resource).mpi ?? 'mpirun -np "$MAPEK_RANKS"',
      jobId: '"$JOB_ID"',
    }),
    async submit(submission) {
      const { order, folder, script } = submission;
      const command = inFolder(folder, qsubCommand(submission, await flagsFor(order, order.resource)));
      const result = await client.run(command, { input: script, label: 'qsub' });
      if (result.code !== 0) throw errorOf(describeFailure(client, 'qsub', result));
      const id = parseJobId(result.stdout);
      if (!id) throw new Error(`qsub on ${client.name} gave no job id`);
      return id;
    },
    queue,
    accounts,
    async remove(ids) {
      const result = await client.run(['qdel', ...ids]);
      if (result.code !== 0 && !/does not exist|already in deletion/.test(result.stdout + result.stderr)) {
        throw new Error(describeFailure(client, 'qdel', result));
      }
    },
    capacity,
    async doctor(resources) {
      const answers = await finding(
        'Grid Engine',
        'Give "prepare" a line that reads the cell\'s settings.sh, and see that sge_qmaster is up.',
        async () => {
          await queue(new Set());
          return (await client.run(['qstat', '-help'])).stdout.split('\n')[0]!;
        },
      );
      if (!answers.ok) return [answers];
      const records = finding('accounting', 'Let the login node read the accounting file.', async () =>
        (await accounts(['1'])) ? 'answers' : 'qacct is missing, so peak memory and queue wait are not learnt',
      );
      const fix =
        'Correct the options of the resource: `qconf -sql` lists queues, and `qconf -spl` parallel environments.';
      const tried = resources.map((resource) => finding(`resource "${resource.name}"`, fix, () => tryOut(resource)));
      return [answers, ...(await Promise.all([records, ...tried]))];
    },
  };
}
