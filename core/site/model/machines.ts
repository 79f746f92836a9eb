import type { HostEntry, VmShape } from '../../../descriptors/index.js';

/** An `off` host can be chosen, which switches it on. A `failed` one, broken or silent, cannot. */
export type HostState = 'off' | 'booting' | 'on' | 'failed';

export type Writable<T> = { -readonly [K in keyof T]: T[K] };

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
  /** What its VMs ask for, which may be more than it has. */
  readonly usedGhz: number = 0;
  readonly reservedMemoryGib: number = 0;
  readonly reservedDiskGib: number = 0;
  /** Rises with every change, on a draft too, so that a policy can tell whether what it worked out still holds. */
  readonly revision: number = 0;

  readonly cores: number;
  readonly frequencyGhz: number;
  /** All its cores together. */
  readonly capacityGhz: number;
  /** Infinite where unknown. */
  readonly memoryGib: number;
  readonly diskGib: number;
  /** Power at evenly spaced loads from idle to full. */
  readonly watts: readonly number[];
  readonly features: readonly string[];
  readonly rack: string | undefined;
  readonly location: string | undefined;
  readonly bootS: number;
  readonly offWatts: number;
  readonly pricePerHour: number;
  readonly billingUnitS: number | undefined;

  constructor(
    /** Its place in `site.hosts`. */
    readonly index: number,
    readonly name: string,
    entry: HostEntry,
  ) {
    this.cores = entry.cores;
    this.frequencyGhz = entry.frequencyGhz ?? DEFAULT_GHZ;
    this.capacityGhz = this.cores * this.frequencyGhz;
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
    this.state = entry.state ?? 'on';
  }

  /** The share of its CPU that its VMs ask for. Above 1 it is overloaded. */
  get load(): number {
    return this.usedGhz / this.capacityGhz;
  }

  /** What it draws as it is loaded, if it is switched off whenever it is empty. */
  get expectedWatts(): number {
    return this.vms.length > 0 ? this.wattsAt(this.load) : this.offWatts;
  }

  /** What it draws when on and at `load`. */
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

export type LabelledSpec = Omit<VmSpec, 'name'> & { name: Vm['label'] };

const NO_NEEDS: readonly string[] = [];
let made = 0;

/** A virtual machine, as a policy may know it: it has no stop time and no future load. Only its `Site` changes it. */
export class Vm {
  /** From the moment that a migration begins, this is its target. */
  readonly host: Host | undefined = undefined;
  readonly movingFrom: Host | undefined = undefined;
  /** Where in `host.vms` to look for it first. */
  readonly slot: number = -1;
  /** The share of its cores that it used when last measured: all, until then. */
  readonly load: number = 1;

  readonly cores: number = 0;
  /** The speed of each of its cores, if that does not depend on its host. */
  readonly frequencyGhz: number | undefined;
  readonly memoryGib: number = 0;
  readonly diskGib: number = 0;
  /** The features that its host must have, such as `ssd`. */
  readonly needs: readonly string[] = NO_NEEDS;
  /** VMs of one kind, such as one image or flavour, are expected to behave alike. */
  readonly kind: string | undefined;
  /** Where a trace says that it ran. */
  readonly recordedHost: string | undefined;
  readonly arrivedS: number = 0;
  /** Orders VMs by arrival, those of one instant included. Only the order has a meaning. */
  readonly serial: number = 0;
  /** Its name, or the number that a trace has for it. */
  readonly label: string | number = '';

  constructor(spec: LabelledSpec, arrivedS: number, load?: number) {
    renew(this, spec, arrivedS, load);
  }

  get name(): string {
    return `${this.label}`;
  }

  /** The CPU that it asks of `host` at its measured load. */
  usedGhzOn(host: Host): number {
    return this.load * this.cores * (this.frequencyGhz ?? host.frequencyGhz);
  }
}

/** Makes `vm`, which is on no host, one that has just come. */
export function renew(vm: Writable<Vm>, spec: LabelledSpec, arrivedS: number, load = 1): void {
  vm.load = load;
  vm.cores = spec.cores;
  vm.frequencyGhz = spec.frequencyGhz;
  vm.memoryGib = spec.memoryGib ?? 0;
  vm.diskGib = spec.diskGib ?? 0;
  vm.needs = spec.needs ?? NO_NEEDS;
  vm.kind = spec.kind;
  vm.recordedHost = spec.recordedHost;
  vm.arrivedS = arrivedS;
  vm.serial = made++;
  vm.label = spec.name;
}
