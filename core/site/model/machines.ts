import type { HostEntry, VmShape } from '../../../descriptors/index.js';

/** Choosing an `off` host switches it on. A `failed` host is broken, disabled or unreachable, and cannot be chosen. */
export type HostState = 'off' | 'booting' | 'on' | 'failed';

export type Writable<T> = { -readonly [K in keyof T]: T[K] };

/** Key of a VM's probable position in `host.vms`, which only the allocation table uses. */
export const SLOT = Symbol('slot');

const DEFAULT_GHZ = 2;
const defaultCurves = new Map<number, number[]>();

/** From 12.5 W a core when idle to 25 W. Hosts of one size share the list. */
function defaultWatts(cores: number): number[] {
  if (!defaultCurves.has(cores)) defaultCurves.set(cores, [12.5 * cores, 25 * cores]);
  return defaultCurves.get(cores)!;
}

/** A physical machine. Only its `Site` changes it. */
export class Host {
  readonly state: HostState;
  /** In no particular order, and changed by every move: copy it before moving its members. */
  readonly vms: readonly Vm[] = [];
  /** VMs on their way to another host. They have left `vms`, but still count in the four sums below. */
  readonly departing: number = 0;
  readonly reservedCores: number = 0;
  /** The CPU demand of its VMs, which may exceed `capacityGhz`. */
  readonly usedGhz: number = 0;
  readonly reservedMemoryGib: number = 0;
  readonly reservedDiskGib: number = 0;
  /** Increases with every change, on a draft too. Use it to invalidate values cached per host. */
  readonly revision: number = 0;

  readonly cores: number;
  readonly frequencyGhz: number;
  /** Its own ratio, if that is not the site's. */
  readonly cpuOvercommit: number | undefined;
  /** Infinite where unknown. */
  readonly memoryGib: number;
  readonly diskGib: number;
  /** Power at evenly spaced loads from idle to full. */
  readonly watts: readonly number[];
  /** The share of its CPU that is busy outside its VMs. */
  readonly outsideLoad: number;
  /** All its cores together. */
  readonly capacityGhz: number;
  readonly features: readonly string[];
  readonly rack: string | undefined;
  readonly location: string | undefined;
  readonly bootS: number;
  readonly offWatts: number;
  /** A disabled host has the state `failed`, but runs. */
  readonly isDisabled: boolean;
  readonly pricePerHour: number;
  readonly billingUnitS: number | undefined;

  constructor(
    /** Its position in `site.hosts`. */
    readonly index: number,
    readonly name: string,
    entry: HostEntry,
  ) {
    this.cores = entry.cores;
    this.frequencyGhz = entry.frequencyGhz ?? DEFAULT_GHZ;
    this.capacityGhz = this.cores * this.frequencyGhz;
    this.cpuOvercommit = entry.cpuOvercommit;
    this.memoryGib = entry.memoryGib ?? Infinity;
    this.diskGib = entry.diskGib ?? Infinity;
    this.features = entry.features ?? [];
    this.rack = entry.rack;
    this.location = entry.location;
    this.bootS = entry.bootS ?? 0;
    this.watts = entry.watts ?? defaultWatts(entry.cores);
    this.offWatts = entry.offWatts ?? 0;
    this.pricePerHour = entry.pricePerHour ?? 0;
    this.billingUnitS = entry.billingUnitS;
    this.outsideLoad = entry.outsideLoad ?? 0;
    this.isDisabled = entry.state === 'disabled';
    this.state = entry.state === 'disabled' ? 'failed' : (entry.state ?? 'on');
  }

  /** Whether it holds no VM, not even one that is migrating away. */
  get isEmpty(): boolean {
    return this.vms.length + this.departing === 0;
  }

  /** Its VMs' CPU demand as a share of its capacity. Above 1 it is overloaded. */
  get load(): number {
    return this.usedGhz / this.capacityGhz;
  }

  /** Its power at the current load, assuming that it is switched off when empty. */
  get expectedWatts(): number {
    return this.vms.length > 0 ? this.wattsAt(this.load) : this.offWatts;
  }

  /** Whether it has the CPU for the present demand of `vm` too. On an overcommitted site, fitting does not imply that. */
  canCarry(vm: Vm): boolean {
    return this.usedGhz + vm.usedGhzOn(this) <= this.capacityGhz + 1e-9;
  }

  /** Its power when on and at `load`. */
  wattsAt(load: number): number {
    const { watts } = this;
    const at = Math.min(Math.max(load, 0), 1) * (watts.length - 1);
    const below = Math.min(Math.floor(at), watts.length - 2);
    return watts[below]! + (at - below) * (watts[below + 1]! - watts[below]!);
  }
}

export interface VmSpec extends VmShape {
  name: string;
  recordedHost?: string;
}

type Size = Pick<VmShape, 'cores' | 'memoryGib'>;

/** Sorts by cores and then by memory, the largest first. */
export const byDecreasingSize = (a: Size, b: Size): number =>
  b.cores - a.cores || (b.memoryGib ?? 0) - (a.memoryGib ?? 0);

/** Traces may number their VMs instead of naming them. */
export type LabelledSpec = Omit<VmSpec, 'name'> & { name: string | number };

const NO_NEEDS: readonly string[] = [];
let nextSerial = 0;

/** A virtual machine, without its stop time or future load, which a policy must not know. Only its `Site` changes it. */
export class Vm {
  /** From the moment that a migration begins, this is its target. */
  readonly host: Host | undefined = undefined;
  readonly movingFrom: Host | undefined = undefined;
  [SLOT] = -1;
  /** The share of its cores that it used when last measured; 1 before the first measurement. */
  readonly load: number = 1;

  readonly cores: number = 0;
  /** The speed of each of its cores, if that does not depend on its host. */
  declare readonly frequencyGhz: number | undefined;
  readonly memoryGib: number = 0;
  readonly diskGib: number = 0;
  /** The features that its host must have, such as `ssd`. */
  readonly needs: readonly string[] = NO_NEEDS;
  /** VMs of one kind, such as one image or flavour, are expected to behave alike. */
  declare readonly kind: string | undefined;
  /** VMs with the same key never share a host, or a rack if `spreadBy` says so. */
  declare readonly spread: string | undefined;
  declare readonly spreadBy: VmShape['spreadBy'];
  /** Its share of a contended host's CPU, relative to the other VMs'. */
  declare readonly weight: number | undefined;
  /** The most CPU that it may use. */
  declare readonly capCores: number | undefined;
  /** The host that a trace names for it. */
  declare readonly recordedHost: string | undefined;
  readonly arrivedS: number = 0;
  /** Orders VMs by arrival, those of one instant included. Only the order has a meaning. */
  readonly serial: number = 0;
  #name: string | number = '';

  constructor(spec: LabelledSpec, arrivedS: number, load?: number) {
    this.reset(spec, arrivedS, load);
  }

  get name(): string {
    return `${this.#name}`;
  }

  /** Its CPU demand on `host`, at its measured load. */
  usedGhzOn(host: Host): number {
    return Math.min(this.load * this.cores, this.capCores ?? Infinity) * (this.frequencyGhz ?? host.frequencyGhz);
  }

  /** Initialises a VM that is on no host. */
  protected reset(spec: LabelledSpec, arrivedS: number, load = 1): void {
    const vm = this as Writable<Vm>;
    vm.load = load;
    vm.cores = spec.cores;
    vm.memoryGib = spec.memoryGib ?? 0;
    vm.diskGib = spec.diskGib ?? 0;
    vm.needs = spec.needs ?? NO_NEEDS;
    vm.arrivedS = arrivedS;
    vm.serial = nextSerial++;
    this.#name = spec.name;
    // Most simulated jobs have none of these. Without the properties, more of them fit the CPU cache.
    const { frequencyGhz, kind, spread, spreadBy, weight, capCores, recordedHost } = spec;
    const hasAny = (frequencyGhz ?? kind ?? spread ?? spreadBy ?? weight ?? capCores ?? recordedHost) !== undefined;
    if (!hasAny && !('kind' in (this as object))) return;
    vm.frequencyGhz = frequencyGhz;
    vm.kind = kind;
    vm.spread = spread;
    vm.spreadBy = spreadBy;
    vm.weight = weight;
    vm.capCores = capCores;
    vm.recordedHost = recordedHost;
  }
}
