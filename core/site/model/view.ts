import type { Host, Vm } from './machines.js';

/** Narrows the hosts that a VM may go to. */
export interface HostFilter {
  /** Only hosts that hold a VM. The index knows these, so this is quicker than saying so in `accepts`. */
  inUse?: boolean;
  accepts?(host: Host): boolean;
}

/**
 * What a policy may ask of a site, real or simulated. The searches use an index, give the first of equal hosts, and
 * never give a failed host or the VM's own.
 */
export interface SiteView {
  readonly nowS: number;
  readonly hosts: readonly Host[];
  /** How many hosts hold a VM. */
  readonly hostsInUse: number;
  /** Whether CPU is counted as the cores that VMs reserve, or as the GHz that they use. */
  readonly packBy: 'reserved' | 'used';
  /** The share of its speed that a VM loses while it migrates. */
  readonly migrationSlowdown: number;

  hostNamed(name: string): Host | undefined;
  /** The CPU that `host` may give out in all, overcommitment included, in the unit of `packBy`. */
  cpuLimit(host: Host): number;
  /** What is left of that; negative on an overfull host. */
  cpuRoom(host: Host): number;
  /** What `vm` takes of it. */
  cpuNeed(vm: Vm, host: Host): number;
  /** The memory that is left, overcommitment included. */
  memoryRoomGib(host: Host): number;
  /** Whether `vm` may go to `host`: it works, has the features needed, and has room in CPU, memory and disk. */
  fits(vm: Vm, host: Host): boolean;

  /** The first host that fits, from the index `from` on. */
  firstFitting(vm: Vm, from?: number): Host | undefined;
  /** Of the hosts that fit, the one with the least CPU room. */
  tightestFitting(vm: Vm): Host | undefined;
  /** Of the hosts that fit, the one with the most CPU room. */
  roomiestFitting(vm: Vm): Host | undefined;
  /** The same site, in which only the hosts that pass `filter` fit a VM. It is cheap to make. */
  among(filter: HostFilter): SiteView;

  /** 0 on one host, 1 within a rack, 2 between racks, 3 between locations. */
  distance(a: Host, b: Host): number;
  /** How long a migration would take. */
  migrationS(vm: Vm, from: Host, to: Host): number;
}

export interface Move {
  vm: Vm;
  from: Host;
  to: Host;
  /** Why, in words for an operator. */
  reason?: string;
}

/** A site on which moves can be tried. Hosts and VMs show each at once, and all are taken back when the draft closes. */
export interface SiteDraft extends SiteView {
  /** The moves so far. Made in this order, none overfills a host. */
  readonly moves: readonly Move[];
  /** Moves `vm` if it fits `to` and is not already migrating, and says whether it did. */
  tryMove(vm: Vm, to: Host, reason?: string): boolean;
  /** Takes back the last move, or all but the first `keep`. */
  undo(keep?: number): void;
}
