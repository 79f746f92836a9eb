import { didYouMean, type Capacity } from 'mapek/plugin';
import { slurmCount, slurmSeconds } from '../../readers/index.js';
import type { Site } from './sbatch.js';

export const SINFO = ['sinfo', '--all', '--Node', '--noheader', '--format=mapek|%N|%P|%a|%C|%m|%G|%l|%s'];

/** What the site's partitions, or else the default one, have. Nodes that are down count, but have no free cores. */
export function parseCapacity(text: string, { partition, gpuType }: Site): Capacity {
  const all = text.split('\n').flatMap((line) => (line.startsWith('mapek|') ? rowOf(line, gpuType) : []));
  const wanted = partition?.split(',');
  const rows = all.filter((row) => (wanted ? wanted.includes(row.partition) : row.isDefault));
  if (rows.length === 0) {
    const choices = didYouMean(partition ?? '', new Set(all.map((row) => row.partition)));
    throw new Error(
      `${partition ? `no node is in the partition "${partition}"` : 'there is no default partition'}${choices}`,
    );
  }
  const nodes = [...new Map(rows.map((row) => [row.node, row])).values()];
  const most = (name: 'vcpus' | 'memoryGib' | 'gpus' | 'limitS' | 'mostNodes'): number =>
    rows.reduce((largest, row) => Math.max(largest, row[name]), 0);
  return {
    nodes: Math.min(nodes.length, most('mostNodes')),
    vcpus: most('vcpus'),
    // A node whose memory is not configured counts as having 1 MiB.
    memoryGib: most('memoryGib') > 1 / 1024 ? most('memoryGib') : undefined,
    gpus: most('gpus'),
    totalVcpus: nodes.reduce((sum, { vcpus }) => sum + vcpus, 0),
    freeVcpus: nodes.reduce((sum, { free }) => sum + free, 0),
    maxRuntimeS: Number.isFinite(most('limitS')) ? most('limitS') : undefined,
  };
}

type Row = { node: string; partition: string; isDefault: boolean } & Record<
  'vcpus' | 'free' | 'memoryGib' | 'gpus' | 'limitS' | 'mostNodes',
  number
>;

function rowOf(line: string, gpuType?: string): Row {
  const [, node = '', partition = '', availability, cpus = '', memory = '', gres = '', limit = '', sizes = ''] =
    line.split('|');
  const [, idle = 0, , total = 0] = cpus.split('/').map(slurmCount);
  return {
    node,
    partition: partition.replace(/\*$/, ''),
    isDefault: partition.endsWith('*'),
    vcpus: total,
    free: availability === 'up' ? idle : 0,
    memoryGib: (parseInt(memory) || 0) / 1024,
    gpus: gpusIn(gres, gpuType),
    limitS: slurmSeconds(limit) || Infinity,
    mostNodes: slurmCount(sizes.split('-').at(-1)!) || Infinity,
  };
}

/** Counts in a list such as `gpu:tesla:8(S:0-7),gpu:2,mps:400`. */
function gpusIn(gres: string, wanted?: string): number {
  return [...gres.matchAll(/(?:^|,)gpu:(?:([^:,(]+):)?(\d+)(?=$|[,(+])/g)]
    .filter(([, type]) => !wanted || type === wanted)
    .reduce((sum, [, , count]) => sum + Number(count), 0);
}
