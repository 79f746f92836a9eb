import { formatDuration, pluralize, type Resource } from 'mapek/plugin';
import { outputOf, smallestRequest, type Host } from '../../sdk/kit/index.js';
import type { SlurmResourceOptions } from './options.js';
import { requestFlags } from './sbatch.js';
import type { Offer } from './site.js';

/** Throws if a first job on the resource would be refused, or would stay pending. Otherwise describes the resource. */
export async function checkResource(
  client: Host,
  resource: Resource,
  options: SlurmResourceOptions,
  offer: Offer,
): Promise<string> {
  const { nodes, limits, capacity } = offer;
  const request = smallestRequest(resource, capacity);
  const open = nodes.filter(({ availability }) => availability === 'up');
  const working = new Set(open.filter((row) => row.working).map(({ node }) => node)).size;
  const cores = request.nodes * (request.vcpus ?? 1);
  const faults: [boolean, string][] = [
    [open.length === 0, `the partition "${nodes[0]!.partition}" is in the state ${nodes[0]!.availability}`],
    [request.nodes < (capacity.minNodes ?? 1), `the partition takes only jobs of ${capacity.minNodes} nodes or more`],
    [request.nodes > capacity.nodes!, `a job may have at most ${pluralize(capacity.nodes!, 'node')}`],
    [cores > capacity.totalVcpus!, `a job may have at most ${pluralize(capacity.totalVcpus!, 'core')}`],
    [
      working < request.nodes,
      `a job needs ${pluralize(request.nodes, 'node')}, and all but ${working} are down or drained`,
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
