import type { Host, SiteView } from 'mapek/plugin';

/** Properties of a site's hosts that do not depend on their VMs. */
export interface Fleet {
  meanCpuLimit: number;
  /** Infinite unless every host's is known. */
  meanMemoryGib: number;
  meanFullWatts: number;
  /** By host index. Class 0 has the least power per GHz, and hosts of one class differ little in that. */
  efficiencyClasses: Uint8Array;
  efficiencyClassCount: number;
  minWattsPerGhz: number;
  /** Hosts are of one size and only CPU can run out, so that the site's index ranks them exactly. */
  isUniform: boolean;
  /** The VMs that fit a host may together ask for more than it has. */
  isOvercommitted: boolean;
}

/** Smaller differences in efficiency are not worth a migration. */
const CLASS_WIDTH = 1.1;
const MAX_CLASSES = 6;

const fleets = new WeakMap<readonly Host[], Fleet>();

export function fleetOf(site: SiteView): Fleet {
  let fleet = fleets.get(site.hosts);
  if (!fleet) fleets.set(site.hosts, (fleet = describeFleet(site)));
  return fleet;
}

export const wattsPerGhz = (host: Host): number => host.wattsAt(1) / host.capacityGhz;
export const cpuShare = (host: Host, site: SiteView): number => 1 - site.cpuRoom(host) / site.cpuLimit(host);
export const memoryLimitGib = (host: Host, site: SiteView): number => site.memoryRoomGib(host) + host.reservedMemoryGib;
export const memoryShare = (host: Host, site: SiteView): number => host.reservedMemoryGib / memoryLimitGib(host, site);

export const efficiencyClass = (host: Host, site: SiteView): number => fleetOf(site).efficiencyClasses[host.index]!;

function classify(hosts: readonly Host[]): Pick<Fleet, 'efficiencyClasses' | 'efficiencyClassCount'> {
  const efficiencyClasses = new Uint8Array(hosts.length);
  let [count, limit] = [0, -Infinity];
  for (const host of hosts.toSorted((a, b) => wattsPerGhz(a) - wattsPerGhz(b))) {
    if (wattsPerGhz(host) > limit && count < MAX_CLASSES) [count, limit] = [count + 1, CLASS_WIDTH * wattsPerGhz(host)];
    efficiencyClasses[host.index] = count - 1;
  }
  return { efficiencyClasses, efficiencyClassCount: count };
}

function describeFleet(site: SiteView): Fleet {
  const { hosts } = site;
  const mean = (of: (host: Host) => number): number => hosts.reduce((sum, host) => sum + of(host), 0) / hosts.length;
  return {
    ...classify(hosts),
    meanCpuLimit: mean((host) => site.cpuLimit(host)),
    meanMemoryGib: mean((host) => memoryLimitGib(host, site)),
    meanFullWatts: mean((host) => host.wattsAt(1)),
    minWattsPerGhz: hosts.reduce((least, host) => Math.min(least, wattsPerGhz(host)), Infinity),
    isOvercommitted: site.packBy === 'used' || hosts.some((host) => site.cpuLimit(host) > host.cores),
    isUniform: hosts.every((host) => host.memoryGib === Infinity && site.cpuLimit(host) === site.cpuLimit(hosts[0]!)),
  };
}
