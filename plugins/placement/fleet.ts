import type { Host, SiteView } from 'mapek/plugin';

/** What holds of a site's hosts whatever runs on them. */
export interface Fleet {
  meanCpuLimit: number;
  /** Infinite unless every host's is known. */
  meanMemoryGib: number;
  meanFullWatts: number;

  leastWattsPerGhz: number;
  /** Hosts are of one size and only CPU can run out, so that the site's index ranks them exactly. */
  isPlain: boolean;
  /** The VMs that fit a host may together ask for more than it has. */
  isOvercommitted: boolean;
}

const fleets = new WeakMap<readonly Host[], Fleet>();

export function fleetOf(site: SiteView): Fleet {
  let fleet = fleets.get(site.hosts);
  if (!fleet) fleets.set(site.hosts, (fleet = survey(site)));
  return fleet;
}

export const wattsPerGhz = (host: Host): number => host.wattsAt(1) / host.capacityGhz;
export const cpuShare = (host: Host, site: SiteView): number => 1 - site.cpuRoom(host) / site.cpuLimit(host);
export const memoryLimitGib = (host: Host, site: SiteView): number => site.memoryRoomGib(host) + host.reservedMemoryGib;
export const memoryShare = (host: Host, site: SiteView): number => host.reservedMemoryGib / memoryLimitGib(host, site);

function survey(site: SiteView): Fleet {
  const { hosts } = site;
  const mean = (of: (host: Host) => number): number => hosts.reduce((sum, host) => sum + of(host), 0) / hosts.length;
  return {
    meanCpuLimit: mean((host) => site.cpuLimit(host)),
    meanMemoryGib: mean((host) => memoryLimitGib(host, site)),
    meanFullWatts: mean((host) => host.wattsAt(1)),
    leastWattsPerGhz: hosts.reduce((least, host) => Math.min(least, wattsPerGhz(host)), Infinity),
    isOvercommitted: site.packBy === 'used' || hosts.some((host) => site.cpuLimit(host) > host.cores),
    isPlain: hosts.every((host) => host.memoryGib === Infinity && site.cpuLimit(host) === site.cpuLimit(hosts[0]!)),
  };
}
