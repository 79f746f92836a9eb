import { didYouMean, sum, type Capacity } from 'mapek/plugin';
import { slurmCount, slurmSeconds } from '../../readers/index.js';
import { outputOf, type Host } from '../../sdk/kit/index.js';
import { clusterFlag, type SlurmResourceOptions } from './options.js';

const SINFO = ['sinfo', '--all', '--Node', '--noheader', '--format=mapek|%N|%P|%a|%C|%m|%G|%l|%s|%f|%h'];

export const readSinfo = (client: Host, cluster?: string): Promise<string> =>
  outputOf(client, [...SINFO, ...clusterFlag(cluster)]);

/** One node in one partition. */
export interface NodeRow {
  node: string;
  partition: string;
  isDefault: boolean;
  /** The partition's state, such as `up` or `drain`. */
  availability: string;
  /** Whether the partition gives each job whole nodes. */
  isExclusive: boolean;
  features: string[];
  vcpus: number;
  /** Cores that are neither down nor drained. */
  working: number;
  free: number;
  memoryGib: number;
  gpus: number;
  limitS: number;
  minNodes: number;
  maxNodes: number;
}

/** The nodes that the options allow: those of the partitions, or else of the default one, that meet the constraint. */
export function selectNodes(text: string, { partition, gpuType, constraint }: SlurmResourceOptions): NodeRow[] {
  const all = text.split('\n').flatMap((line) => (line.startsWith('mapek|') ? parseRow(line, gpuType) : []));
  const wanted = partition?.split(',');
  const rows = all.filter((row) => (wanted ? wanted.includes(row.partition) : row.isDefault));
  if (rows.length === 0) {
    const choices = didYouMean(partition ?? '', new Set(all.map((row) => row.partition)));
    throw new Error(
      `${partition ? `no node is in the partition "${partition}"` : 'there is no default partition'}${choices}`,
    );
  }
  const fitting = rows.filter(({ features }) => meetsConstraint(features, constraint));
  if (fitting.length === 0) throw new Error(`no node of the partition meets the constraint "${constraint}"`);
  return fitting;
}

/** The capacity of the nodes. Nodes that are down count towards the totals, but have no free cores. */
export function nodeCapacity(rows: readonly NodeRow[], { exclusive }: SlurmResourceOptions = {}): Capacity {
  const nodes = [...new Map(rows.map((row) => [row.node, row])).values()];
  const max = (name: 'vcpus' | 'memoryGib' | 'gpus' | 'limitS' | 'maxNodes'): number =>
    rows.reduce((largest, row) => Math.max(largest, row[name]), 0);
  const minNodes = rows.reduce((smallest, row) => Math.min(smallest, row.minNodes), Infinity);
  return {
    nodes: Math.min(nodes.length, max('maxNodes')),
    ...(minNodes > 1 && { minNodes }),
    vcpus: max('vcpus'),
    ...((exclusive || rows.some((row) => row.isExclusive)) && { exclusiveVcpus: max('vcpus') }),
    // A node whose memory is not configured shows 1 MiB.
    memoryGib: max('memoryGib') > 1 / 1024 ? max('memoryGib') : undefined,
    gpus: max('gpus'),
    totalVcpus: sum(nodes.map(({ vcpus }) => vcpus)),
    freeVcpus: sum(nodes.map(({ free }) => free)),
    maxRuntimeS: Number.isFinite(max('limitS')) ? max('limitS') : undefined,
  };
}

function parseRow(line: string, gpuType?: string): NodeRow {
  const [, node = '', partition = '', availability = '', ...rest] = line.split('|');
  const [cpus = '', memory = '', gres = '', limit = '', sizes = '', features = '', oversubscribe = ''] = rest;
  const [allocated = 0, idle = 0, , total = 0] = cpus.split('/').map(slurmCount);
  const nodeRange = sizes.split('-').map(slurmCount);
  return {
    node,
    partition: partition.replace(/\*$/, ''),
    isDefault: partition.endsWith('*'),
    availability,
    isExclusive: oversubscribe.trim() === 'EXCLUSIVE',
    features: features.trim().split(','),
    vcpus: total,
    working: allocated + idle,
    free: availability === 'up' ? idle : 0,
    memoryGib: (parseInt(memory) || 0) / 1024,
    gpus: countGpus(gres, gpuType),
    limitS: slurmSeconds(limit) || Infinity,
    minNodes: nodeRange[0] ?? 1,
    maxNodes: nodeRange.at(-1) || Infinity,
  };
}

/** Counts the GPUs in a list such as `gpu:tesla:8(S:0-7),gpu:2,mps:400`. */
function countGpus(gres: string, wanted?: string): number {
  const entries = [...gres.matchAll(/(?:^|,)gpu:(?:([^:,(]+):)?(\d+)(?=$|[,(+])/g)];
  return sum(entries.filter(([, type]) => !wanted || type === wanted).map(([, , count]) => Number(count)));
}

/**
 * Evaluates features joined by `&`, `,` and `|` from left to right, as Slurm does, with parentheses first. A constraint
 * with counts, such as `fast*2`, lets other nodes take part, and so excludes none.
 */
function meetsConstraint(features: readonly string[], constraint = ''): boolean {
  if (!constraint || constraint.includes('*')) return true;
  const tokens = constraint.match(/[&,|()[\]]|[^&,|()[\]]+/g)!;
  function evaluate(): boolean {
    let [value, operator] = [true, '&'];
    for (let token; (token = tokens.shift()) && !')]'.includes(token);) {
      if ('&,|'.includes(token)) operator = token;
      else {
        const operand = '(['.includes(token) ? evaluate() : features.includes(token);
        value = operator === '|' ? value || operand : value && operand;
      }
    }
    return value;
  }
  return evaluate();
}
