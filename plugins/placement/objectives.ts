import { didYouMean, InputError, type Host, type Move, type Objective, type SiteView } from 'mapek/plugin';
import { cpuShare, fleetOf, memoryLimitGib, memoryShare } from './fleet.js';
import { numberOption, type PolicyOptions } from './options.js';

/** An overloaded host is as bad as this many more in use, and worse the more it is overloaded. */
const OVERLOAD_HOSTS = 10;
/** The fixed time of a migration, besides copying memory. */
const SETUP_S = 60;
const DAY_S = 86_400;

export const overloadLoss = (host: Host, above = 1): number =>
  host.load > above + 1e-9 ? OVERLOAD_HOSTS * (1 + host.load - above) : 0;

/** The squares of a host's shares, weighted by its size. Their sum over a site is least when all shares are equal. */
export function unevenness(host: Host, site: SiteView, moreCpu = 0, moreGib = 0): number {
  const { meanCpuLimit, meanMemoryGib } = fleetOf(site);
  const cpuLimit = site.cpuLimit(host);
  const cpu = ((cpuShare(host, site) + moreCpu / cpuLimit) ** 2 * cpuLimit) / meanCpuLimit;
  if (meanMemoryGib === Infinity) return cpu;
  const gib = memoryLimitGib(host, site);
  return cpu + ((memoryShare(host, site) + moreGib / gib) ** 2 * gib) / meanMemoryGib;
}

const LOSSES = new Map<string, Objective['lossOf']>([
  ['balance', (host, site) => unevenness(host, site)],
  ['hosts', (host) => Math.sign(host.vms.length)],
  ['energy', (host, site) => host.expectedWatts / (fleetOf(site).meanFullWatts || 1)],
]);

/** The objective that the options name. A move costs one host for as long as it takes, spread over `paybackS`. */
export function objectiveOption(options: PolicyOptions, fallback: string): Objective {
  const name = String(options.objective ?? fallback);
  const lossOf = LOSSES.get(name);
  if (!lossOf) throw new InputError(`there is no objective "${name}"${didYouMean(name, LOSSES.keys())}`);
  const paybackS = numberOption(options, 'paybackS', DAY_S, 1, Infinity);
  return {
    name,
    lossOf: (host, site) => lossOf(host, site) + overloadLoss(host),
    moveLoss: ({ vm, from, to }: Move, site) => (SETUP_S + site.migrationS(vm, from, to)) / paybackS,
  };
}
