import type { Host, Vm } from './machines.js';

/** Restricts the hosts that a VM may go to. */
export interface HostFilter {
  /** Only hosts that hold a VM. This is indexed, so it is faster than the same test in `accepts`. */
  inUse?: boolean;
  accepts?(host: Host): boolean;
}

/**
 * A policy's read-only view of a site, real or simulated. The searches are indexed, return only hosts that the VM
 * `fits`, and break ties by the order of `hosts`.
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
  /** Whether the site has a power switch. Without one, empty hosts stay on and hosts that are off fit no VM. */
  readonly canSwitchHosts: boolean;

  hostNamed(name: string): Host | undefined;
  /** The total CPU that can be allocated on `host`, overcommitment included, in the unit of `packBy`. */
  cpuLimit(host: Host): number;
  /** The unallocated part of `cpuLimit`; negative on an overfull host. */
  cpuRoom(host: Host): number;
  /** The CPU that `vm` would be allocated on `host`. */
  cpuNeed(vm: Vm, host: Host): number;
  /** The unallocated memory, overcommitment included. */
  memoryRoomGib(host: Host): number;
  /**
   * Whether `vm` may go to `host`. The host must be available, not be the VM's own, have the features that the VM needs,
   * have room in CPU, memory and disk, and satisfy the VM's `spread`.
   */
  fits(vm: Vm, host: Host): boolean;
  /** Whether `vm` on `host` would share that host, or its rack if so asked, with another VM of its `spread` key. */
  breaksSpread(vm: Vm, host: Host): boolean;
  /** The VMs that break their `spread` where they are now, having been put there by others. */
  spreadViolations(): Vm[];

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

/** A site on which moves can be tried. Each takes effect at once, and all are undone when `propose` returns. */
export interface SiteDraft extends SiteView {
  /** The moves so far. Made in this order, none overfills a host. */
  readonly moves: readonly Move[];
  /** Moves `vm` and returns true if it fits `to`, is not migrating already, and is not on a failed host. */
  tryMove(vm: Vm, to: Host, reason?: string): boolean;
  /** Undoes the last move, or all but the first `keep`. */
  undo(keep?: number): void;
}
