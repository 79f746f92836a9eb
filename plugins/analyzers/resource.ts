import { coresClaimName, coresOf, memoryClaimName, sizeOf, type Analyzer, type Claim, type Space } from 'mapek/plugin';

const TOTALS = ['nodes', 'vcpus', 'memoryGib', 'gpus'] as const;

/** Restricts a job to the resources that it may use, and to their total capacity. A busy one is slow, not infeasible. */
export const resourceAnalyzer: Analyzer = {
  name: 'resource',

  shape(whole, { job, capacity }) {
    let space: Space = whole;
    for (const { name, tags = [] } of job.resources) {
      const lacking = job.requires?.find((tag) => !tags.includes(tag));
      if (lacking) space = space.drop(name, `${name} lacks the tag "${lacking}"`);
      const has = capacity(name);
      if (!has) continue;
      for (const total of TOTALS) {
        const max = has[total];
        if (max !== undefined) space = space.narrow(total, { max }, tooMuch(name, total, max), name);
      }
      if (has.minNodes) space = space.narrow('nodes', { min: has.minNodes }, tooFew(name, has.minNodes), name);
      if (has.pricePerHour !== undefined) space = space.complete('pricePerHour', has.pricePerHour, name);
    }
    return space;
  },

  check(configuration, { capacity }) {
    const { resource } = configuration;
    const [size, has] = [sizeOf(configuration), capacity(resource)];
    if (!has) return undefined;
    // `shape` cannot narrow a parameter that a formula derives.
    const over = TOTALS.find((total) => size[total]! > has[total]!);
    if (over) return { reject: tooMuch(resource, over, has[over]!) };
    if (size.nodes < has.minNodes!) return { reject: tooFew(resource, has.minNodes!) };
    const { totalVcpus = Infinity, pool } = has;
    const [cores, { splits = 1, memoryGib }] = [coresOf(size), size];
    if (cores > totalVcpus) return { reject: `${resource} has only ${totalVcpus} cores in all` };

    const parallelParts = Math.min(splits, Math.floor(totalVcpus / cores));
    const limit = pool ? totalVcpus : Infinity;
    const claims: Claim[] = [
      { name: coresClaimName(resource, has), amount: parallelParts * cores, limit, queues: true },
    ];
    if (pool && memoryGib && has.memoryGib) {
      const amount = Math.min(parallelParts * memoryGib, has.memoryGib);
      claims.push({ name: memoryClaimName(pool), amount, limit: has.memoryGib, queues: true, scalesWithMemory: true });
    }
    return { claims };
  },
};

const tooFew = (resource: string, min: number): string => `${resource} takes only jobs of ${min} nodes or more`;

function tooMuch(resource: string, total: (typeof TOTALS)[number], max: number): string {
  return `${resource} allows ${total} up to ${Math.floor(100 * max) / 100}`;
}
