import type { HostEntry, Infrastructure } from '../../descriptors/index.js';
import type { VmSpec } from './model/index.js';
import type { Clock } from '../clock.js';

/** What a host or a VM has been using lately. Whatever is not measured is left out. */
export interface Usage {
  /** The busy share of its cores. */
  load?: number;
  diskBytesPerS?: number;
  networkBytesPerS?: number;
}

export interface VmReading extends VmSpec, Usage {
  /** Another name by which monitors may know it. */
  id?: string;
  ageS?: number;
  /** It holds its room but cannot be migrated, being paused or locked, say. */
  pinned?: boolean;
  /** The target of a migration that is under way. */
  movingTo?: string;
}

export type Hardware = Partial<Omit<HostEntry, 'name' | 'count' | 'state'>>;

export interface HostReading extends Usage {
  name: string;
  /** A `disabled` host answers but takes no VMs. A `silent` one does not answer. */
  state: 'on' | 'off' | 'disabled' | 'silent';
  /** Why it is disabled or silent. */
  note?: string;
  hardware?: Hardware;
  /** All of them, under names that are unique on the site. Without a list, those last seen are taken to be there. */
  vms?: readonly VmReading[];
}

/** The hosts and VMs that there are. */
export interface Inventory extends Omit<Infrastructure, 'hosts' | 'vms'> {
  hosts: readonly HostReading[];
  /** VMs for the next plan to place. */
  waiting?: readonly VmSpec[];
}

/** Measures a site. Hosts and VMs that the driver does not list are passed over. */
export interface SiteMonitor {
  name: string;
  /** Called before each plan and each step, one call at a time. If it throws, the loop goes on with the others. */
  read(): Promise<Measurements>;
}

export interface Measurements {
  hosts: readonly Omit<HostReading, 'vms'>[];
  /** By a VM's name or id. */
  vms?: ReadonlyMap<string, Usage>;
}

/** Each call resolves once the order has been given. The loop then watches for the host to come or go. */
export interface PowerSwitch {
  on(host: string): Promise<void>;
  off(host: string): Promise<void>;
}

/**
 * Lists a site's hosts and VMs, and acts on them. An action is called after a `read` that showed it to be safe, and
 * resolves when it is complete. If it throws, its step has failed. No two that run together share a host.
 */
export interface SiteDriver {
  name: string;
  /** One call at a time. While it throws, nothing is planned or done. */
  read(): Promise<Inventory>;
  migrate(vm: string, from: string, to: string): Promise<void>;
  start(vm: VmSpec, host: string): Promise<void>;
  /** Keeps others from putting VMs on a host that is about to be switched off, or lets them again. */
  cordon?(host: string, isClosed: boolean): Promise<void>;
  /** A simulated site brings its own. */
  power?: PowerSwitch;
  clock?: Clock;
}
