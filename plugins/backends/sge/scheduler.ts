import { didYouMean, finding, pluralize, type Capacity, type Order, type Resource } from 'mapek/plugin';
import { parseQacct, sgeSeconds } from '../../readers/index.js';
import {
  COMMAND_NOT_FOUND,
  describeFailure,
  inFolder,
  outputOf,
  ownerOptions,
  resourceOptions,
  shellCommand,
  smallestRequest,
  submitError,
} from '../../sdk/kit/index.js';
import type { Host, SchedulerRequest, Result, Scheduler, SchedulerJob } from '../../sdk/kit/index.js';
import { optionsSchema, ownerSchema, type SgeResourceOptions } from './options.js';
import { hasOpenQueue, parseCapacity, QHOST } from './qhost.js';
import { parseErrorReason, parseQstat, QSTAT } from './qstat.js';
import {
  parseComplexes,
  parseJobId,
  QSUB_ERRORS,
  qsubCommand,
  requestFlags,
  verifyCommand,
  type Complex,
} from './qsub.js';

/** Each call of qacct reads the whole accounting file, so for more jobs than this one call lists all of ours. */
const MAX_SINGLE_QUERIES = 3;

export function sgeScheduler(
  client: Host,
  defaults: SgeResourceOptions & { forOwner?: (owner: string) => unknown },
): Scheduler {
  const optionsFor = (resource: Resource): SgeResourceOptions => ({
    ...defaults,
    ...resourceOptions(optionsSchema, resource),
  });
  let complexes: Map<string, Complex> | undefined;

  async function flagsFor(request: SchedulerRequest, resource: Resource, owner?: string): Promise<string[]> {
    if (request.memoryGib || request.gpus) complexes ??= parseComplexes(await outputOf(client, ['qconf', '-sc']));
    const options = { ...optionsFor(resource), ...(await ownerOptions(ownerSchema, defaults.forOwner, owner)) };
    return requestFlags(request, options, complexes ?? new Map());
  }

  async function queue(names: ReadonlySet<string>): Promise<SchedulerJob[]> {
    const ours = (await parseQstat(await outputOf(client, QSTAT))).filter(({ name }) => names.has(name!));
    const reasons = new Map<string, string | undefined>();
    for (const job of ours.filter(({ isStuck }) => isStuck)) {
      const { id } = job;
      if (!reasons.has(id)) reasons.set(id, parseErrorReason((await client.run(['qstat', '-j', id])).stdout));
      job.reason = reasons.get(id) ?? job.reason;
    }
    return ours;
  }

  async function accounts(ids: readonly string[], sinceS?: number): Promise<SchedulerJob[] | undefined> {
    const days = sinceS ? `-d ${Math.max(0, Math.ceil((Date.now() / 1000 - sinceS) / 86_400)) + 1}` : '';
    const commands =
      ids.length > MAX_SINGLE_QUERIES
        ? [shellCommand(`exec qacct -o "$(id -un)" ${days} -j`)]
        : ids.map((id) => ['qacct', '-j', id]);
    const records: SchedulerJob[][] = [];
    for (const command of commands) {
      const result = await client.run(command, { label: 'qacct' });
      if (result.code === COMMAND_NOT_FOUND) return undefined;
      // The accounting file is made with its first record.
      const hasNone = /not found|no jobs running since|no such file/i.test(result.stderr + result.stdout);
      if (result.code !== 0 && !hasNone) throw new Error(describeFailure(client, 'qacct', result));
      records.push(parseQacct(result.stdout).jobs);
    }
    return records.flat();
  }

  async function capacity(resource: Resource): Promise<Capacity> {
    const options = optionsFor(resource);
    const hosts = await parseCapacity(await outputOf(client, QHOST), options.queue);
    const settings = await outputOf(client, ['qconf', '-sq', options.queue ?? '*']).catch(() => '');
    // A limit that differs from host to host is not read, and so narrows nothing.
    const limits = [...settings.matchAll(/^h_rt\s+(.*)$/gm)].map(([, text]) => sgeSeconds(text!.trim()) ?? Infinity);
    const maxRuntimeS = Math.max(...limits);
    return { ...hosts, maxRuntimeS: Number.isFinite(maxRuntimeS) ? maxRuntimeS : undefined };
  }

  /** Verification ignores load values, and so rejects any job that asks for one, such as `mem_free`, however small. */
  async function canVerify({
    resource,
    owner,
    memoryGib,
  }: Pick<Order, 'resource' | 'owner' | 'memoryGib'>): Promise<boolean> {
    const tiny = { nodes: 1, launch: 'single', memoryGib: memoryGib && 1 / 1024 } as const;
    return (await client.run(verifyCommand(await flagsFor(tiny, resource, owner), 'v'))).code === 0;
  }

  async function checkResource(resource: Resource): Promise<string> {
    const offered = await capacity(resource);
    const { nodes, totalVcpus, freeVcpus } = offered;
    const { pe = 'smp', mpiPe = 'mpi' } = optionsFor(resource);
    const { nodes: asked = 1, vcpus = 1 } = resource.parameters ?? {};
    const known = (await client.run(['qconf', '-spl'])).stdout.split(/\s+/).filter(Boolean);
    const needed = [...(vcpus === 1 ? [] : [pe]), ...(asked === 1 ? [] : [mpiPe])];
    const missing = needed.find((name) => !name.includes('*') && !known.includes(name));
    if (missing) throw new Error(`there is no parallel environment "${missing}"${didYouMean(missing, known)}`);
    if (!(await hasOpenQueue(await outputOf(client, QHOST), optionsFor(resource).queue))) {
      throw new Error('every instance of the queue is disabled, unreachable or in error');
    }
    const request = smallestRequest(resource, offered);
    const level = (await canVerify({ resource, ...request })) ? 'v' : 'p';
    await outputOf(client, verifyCommand(await flagsFor(request, resource), level));
    return `takes jobs of up to ${pluralize(nodes!, 'node')}; ${freeVcpus} of ${totalVcpus} slots are free`;
  }

  return {
    task: 'SGE_TASK_ID',
    launchHints: ({ resource }) => ({
      nodes: 'if [ -n "$PE_HOSTFILE" ]; then cat "$PE_HOSTFILE"; else uname -n; fi',
      mpi: optionsFor(resource).mpi ?? 'mpirun -np "$MAPEK_RANKS"',
      jobId: '"$JOB_ID"',
    }),
    async submit(submission) {
      const { order, folder, script } = submission;
      const request = await flagsFor(order, order.resource, order.owner);
      const qsub = (...flags: string[]): Promise<Result> =>
        client.run(inFolder(folder, qsubCommand(submission, [...flags, ...request])), { input: script, label: 'qsub' });
      // Without `-w e`, a request that no queue can ever meet is accepted, and waits for ever.
      let result = await qsub('-w', 'e');
      if (result.code !== 0 && QSUB_ERRORS.noCapacity.test(result.stderr) && !(await canVerify(order)))
        result = await qsub();
      if (result.code !== 0) throw submitError(client, 'qsub', result, QSUB_ERRORS);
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
      const commands = await finding(
        'Grid Engine',
        'Give "prepare" a line that reads the cell\'s settings.sh, and check that sge_qmaster is up.',
        async () => {
          await queue(new Set());
          return (await client.run(['qstat', '-help'])).stdout.split('\n')[0]!;
        },
      );
      if (!commands.ok) return [commands];
      const records = finding('accounting', 'Let the login node read the accounting file.', async () =>
        (await accounts(['1'])) ? 'answers' : 'qacct is missing, so the queue wait is not learnt',
      );
      const fix =
        'Correct the options of the resource: `qconf -sql` lists queues, and `qconf -spl` parallel environments.';
      const checks = resources.map((resource) =>
        finding(`resource "${resource.name}"`, fix, () => checkResource(resource)),
      );
      return [commands, ...(await Promise.all([records, ...checks]))];
    },
  };
}
