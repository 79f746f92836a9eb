import type { HostEntry, Infrastructure, VmEntry } from '../../descriptors/index.js';
import type { VmSpec } from './model/index.js';
import type { Clock } from '../clock.js';

/** The recent resource use of a host or VM. Leave out what is not measured. */
export interface Usage {
  /** The busy share of its cores. */
  load?: number;
  usedMemoryGib?: number;
  diskBytesPerS?: number;
  networkBytesPerS?: number;
  /** A host's measured power. */
  watts?: number;
}

export interface VmReading extends VmSpec, Usage, Pick<VmEntry, 'loadHistory'> {
  /** Another name by which monitors may know it. */
  id?: string;
  ageS?: number;
  /** It keeps its allocation but cannot be migrated, for example because it is paused or locked. */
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
  /** All its VMs, with names that are unique on the site. If this is missing, the VMs last seen are kept. */
  vms?: readonly VmReading[];
}

/** A site's hosts and VMs. */
export interface Inventory extends Omit<Infrastructure, 'hosts' | 'vms'> {
  hosts: readonly HostReading[];
  /** VMs for the next plan to place. */
  waiting?: readonly VmSpec[];
}

/** Measures a site. Hosts and VMs that the driver does not list are ignored. */
export interface SiteMonitor {
  name: string;
  /** Called before each plan and each step, one call at a time. If it fails or times out, the loop uses the others. */
  read(): Promise<Measurements>;
}

export interface Measurements {
  hosts: readonly Omit<HostReading, 'vms'>[];
  /** By a VM's name or id. */
  vms?: ReadonlyMap<string, Usage>;
}

/** Each call resolves once the command has been sent. The loop then polls until the host is up or down. */
export interface PowerSwitch {
  on(host: string): Promise<void>;
  off(host: string): Promise<void>;
}

/**
 * Lists a site's hosts and VMs, and acts on them. An action is called after a `read` that showed it to be safe, and
 * resolves when it is complete. If it throws or times out, its step has failed. Concurrent actions never share a host.
 */
export interface SiteDriver {
  name: string;
  /** One call at a time. While it fails or times out, nothing is planned or done. */
  read(): Promise<Inventory>;
  migrate(vm: string, from: string, to: string): Promise<void>;
  start(vm: VmSpec, host: string): Promise<void>;
  /** Stops or allows other schedulers' placements on a host that is being drained or switched off. */
  cordon?(host: string, isClosed: boolean): Promise<void>;
  /** Defaults for the options of the same names. A simulated site has both. */
  power?: PowerSwitch;
  clock?: Clock;
}
