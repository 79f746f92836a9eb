import type { Host, SiteView, Vm } from 'mapek/plugin';
import { fleetOf, wattsPerGhz } from './fleet.js';

/** Of the hosts that fit, the first with the least `score`. It looks at every host: prefer the site's own searches. */
export function lowestScoring(vm: Vm, site: SiteView, score: (host: Host) => number): Host | undefined {
  let best: Host | undefined;
  let least = Infinity;
  for (const host of site.hosts) {
    const own = score(host);
    if (own < least && site.fits(vm, host)) [best, least] = [host, own];
  }
  return best;
}

/** The empty host that fits and gives the most CPU for its power. */
export function mostEfficientEmpty(vm: Vm, site: SiteView): Host | undefined {
  const first = site.among({ accepts: (host) => host.vms.length === 0 }).firstFitting(vm);
  if (!first || wattsPerGhz(first) === fleetOf(site).minWattsPerGhz) return first;
  return lowestScoring(vm, site, (host) => (host.vms.length === 0 ? wattsPerGhz(host) : Infinity));
}

/** The tightest host that fits, in the most efficient class that has one. */
export function tightestEfficient(vm: Vm, site: SiteView): Host | undefined {
  const { efficiencyClasses, efficiencyClassCount } = fleetOf(site);
  for (let rank = 0; rank < efficiencyClassCount - 1; rank++) {
    const host = site.among({ accepts: ({ index }) => efficiencyClasses[index] === rank }).tightestFitting(vm);
    if (host) return host;
  }
  return site.tightestFitting(vm);
}

/** Whether `host` has the CPU for `vm`, and for receiving its memory while it migrates. */
export const canReceive = (host: Host, vm: Vm, site: SiteView): boolean =>
  host.usedGhz + vm.usedGhzOn(host) + site.migrationSlowdown * vm.cores * vm.host!.frequencyGhz <=
  host.capacityGhz + 1e-9;

export function largestFirst(vms: readonly Vm[], site: SiteView): Vm[] {
  const need = (vm: Vm): number => site.cpuNeed(vm, vm.host!);
  return vms.toSorted((a, b) => need(b) - need(a) || b.memoryGib - a.memoryGib || a.serial - b.serial);
}

/** The available hosts that hold a VM, by rising `rank`. */
export function usedHostsBy(site: SiteView, rank: (host: Host) => number): Host[] {
  return site.hosts
    .filter((host) => host.vms.length > 0 && host.state !== 'failed')
    .map((host) => ({ host, rank: rank(host) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ host }) => host);
}
