import { LRUCache } from 'lru-cache';
import type { Capacity } from 'mapek/plugin';
import type { Host } from '../../sdk/kit/index.js';
import { jobLimits, NO_POLICY, readPolicy, type JobLimits, type AccountingPolicy } from './limits.js';
import { clustersOf, type SlurmResourceOptions } from './options.js';
import { nodeCapacity, readSinfo, selectNodes, type NodeRow } from './sinfo.js';

const CACHE = { max: 100, ttl: 300_000, allowStaleOnFetchRejection: true, noDeleteOnFetchRejection: true };

/** The nodes and limits that apply to jobs with certain options. */
export interface SlurmOffer {
  nodes: NodeRow[];
  policy: AccountingPolicy;
  limits: JobLimits;
  /** The nodes' capacity, capped by the limits. */
  capacity: Capacity;
}

/** Reads the nodes and the accounting policy of the login node's clusters, and keeps them for five minutes. */
export class SlurmSite {
  private readonly policies = new LRUCache<string, AccountingPolicy>({
    ...CACHE,
    fetchMethod: (cluster) => readPolicy(this.client, cluster),
  });
  private readonly listings = new LRUCache<string, string>({
    max: CACHE.max,
    ttl: CACHE.ttl,
    fetchMethod: (cluster) => readSinfo(this.client, cluster),
  });

  constructor(private readonly client: Host) {}

  /** Of several clusters, only the first is read. `isFresh` bypasses the cache of the nodes' state. */
  async offer(options: SlurmResourceOptions, { isFresh = false } = {}): Promise<SlurmOffer> {
    const [cluster = ''] = clustersOf(options);
    const [listing, policy] = await Promise.all([
      this.listings.forceFetch(cluster, { forceRefresh: isFresh }),
      // Jobs run while slurmdbd is down, or closed to users. `doctor` reports that.
      this.policies.forceFetch(cluster).catch(() => NO_POLICY),
    ]);
    const nodes = selectNodes(listing, options);
    const limits = jobLimits(policy, options, [...new Set(nodes.map(({ partition }) => partition))]);
    return { nodes, policy, limits, capacity: withinLimits(nodeCapacity(nodes, options), limits) };
  }
}

function withinLimits(available: Capacity, limits: JobLimits): Capacity {
  const maxRuntimeS = Math.min(available.maxRuntimeS ?? Infinity, limits.wallS);
  return {
    ...available,
    nodes: Math.min(available.nodes!, limits.nodes),
    ...(limits.minNodes > (available.minNodes ?? 1) && { minNodes: limits.minNodes }),
    vcpus: Math.min(available.vcpus!, limits.cpusPerNode),
    gpus: Math.min(available.gpus!, limits.gpus),
    memoryGib: available.memoryGib && Math.min(available.memoryGib, limits.memoryGib),
    totalVcpus: Math.min(available.totalVcpus!, limits.cpus),
    freeVcpus: Math.min(available.freeVcpus!, limits.cpus),
    maxRuntimeS: maxRuntimeS < Infinity ? maxRuntimeS : undefined,
  };
}
