import { formatDuration, formatNumber, pluralize, type Resource } from 'mapek/plugin';
import { slurmSeconds } from '../../readers/index.js';
import { outputOf, smallestRequest, type Host } from '../../sdk/kit/index.js';
import { cpuMinutesLeft } from './limits.js';
import type { SlurmResourceOptions } from './options.js';
import { requestFlags } from './sbatch.js';
import type { SlurmOffer } from './site.js';

/** Throws if a first job on the resource would be refused, or would stay pending. Otherwise describes the resource. */
export async function checkResource(
  client: Host,
  resource: Resource,
  options: SlurmResourceOptions,
  offer: SlurmOffer,
): Promise<string> {
  const { nodes, policy, limits, capacity } = offer;
  const request = smallestRequest(resource, capacity);
  const open = nodes.filter(({ availability }) => availability === 'up');
  const working = new Set(open.filter((row) => row.working).map(({ node }) => node)).size;
  const flagS = slurmSeconds(/(?:^| )(?:--time[= ]|-t ?)(\S+)/.exec(options.flags?.join(' ') ?? '')?.[1] ?? '');
  const cores = request.nodes * (request.vcpus ?? 1);
  const minutesLeft = await cpuMinutesLeft(client, nodes[0]!.partition, policy, options);
  const minutesNeeded = policy.isSafe ? Math.ceil((cores * (request.timeLimitS ?? 60)) / 60) : 1;
  // `sbatch --test-only` passes all of these, unless the site rejects such jobs at submission.
  const faults: [boolean, string][] = [
    [open.length === 0, `the partition "${nodes[0]!.partition}" is in the state ${nodes[0]!.availability}`],
    [request.nodes < (capacity.minNodes ?? 1), `the partition takes only jobs of ${capacity.minNodes} nodes or more`],
    [request.nodes > capacity.nodes!, `a job may have at most ${pluralize(capacity.nodes!, 'node')}`],
    [cores > capacity.totalVcpus!, `a job may have at most ${pluralize(capacity.totalVcpus!, 'core')}`],
    [
      working < request.nodes,
      `a job needs ${pluralize(request.nodes, 'node')}, and all but ${working} are down or drained`,
    ],
    [request.vcpus! > capacity.vcpus!, `a job may have at most ${pluralize(capacity.vcpus!, 'core')} on a node`],
    [request.gpus! > capacity.gpus!, `a job may have at most ${pluralize(capacity.gpus!, 'GPU')} on a node`],
    [
      request.memoryGib! > capacity.memoryGib!,
      `a job may have at most ${formatNumber(capacity.memoryGib ?? 0)} GiB on a node`,
    ],
    [cores < limits.minCpus, `the QOS takes only jobs of ${limits.minCpus} cores or more`],
    [
      request.nodes * (request.gpus ?? 0) < limits.minGpus,
      `the QOS takes only jobs of ${pluralize(limits.minGpus, 'GPU')} or more`,
    ],
    [
      flagS! > capacity.maxRuntimeS!,
      `the flags ask for more time than the site allows: at most ${formatDuration(capacity.maxRuntimeS ?? 0)}`,
    ],
    [
      minutesLeft < minutesNeeded,
      `the allocation has ${Math.max(0, minutesLeft)} core-minutes left, and a first run needs ${minutesNeeded}`,
    ],
    [Math.min(limits.running, limits.submitted) === 0, 'the account or QOS allows no jobs'],
  ];
  const [, fault] = faults.find(([applies]) => applies) ?? [];
  if (fault) throw new Error(fault);

  const flags = requestFlags(request, { requestMemory: capacity.memoryGib !== undefined, ...options });
  await outputOf(client, ['sbatch', ...flags, '--test-only', '--wrap=true']);
  const time = capacity.maxRuntimeS ? ` and ${formatDuration(capacity.maxRuntimeS)}` : '';
  return `takes jobs of up to ${pluralize(capacity.nodes!, 'node')}${time}; ${capacity.freeVcpus} of ${capacity.totalVcpus} cores are free`;
}
