import { renew, Vm, type LabelledSpec } from 'mapek/plugin';
import type { Arrival, Profile } from '../../readers/index.js';

import type { Operation } from './operation.js';
import { Claim } from './sharing.js';
import type { Venue } from './venue.js';

/** Xen's default weight, here for each core, so that cores share alike whatever the size of their VM. */
const WEIGHT_PER_CORE = 256;

/** What policies see of a guest. The way back is private, for the guest knows its own future. */
class GuestVm extends Vm {
  readonly #guest: Guest;

  constructor(guest: Guest, spec: LabelledSpec, arrivedS: number, load: number | undefined) {
    super(spec, arrivedS, load);
    this.#guest = guest;
  }

  static guestOf(this: void, vm: Vm): Guest {
    return (vm as GuestVm).#guest;
  }
}

export const { guestOf } = GuestVm;

/** What an arrival says beyond its size and times. */
export type Traits = Pick<Arrival, 'load' | 'capCores' | 'frequencyGhz' | 'after'>;

const NO_TRAITS: Traits = {};

/** What runs in a simulated VM. */
export abstract class Guest extends Claim {
  vm!: Vm;
  traits = NO_TRAITS;
  /** A job's work, or a lifetime; infinite for a VM that waits for its `Stop`. */
  durationS = Infinity;
  /** While it migrates, this is still the source. */
  venue: Venue | undefined = undefined;
  /** The boot, creation, checkpoint or destruction that it waits for. */
  operation: Operation | undefined = undefined;
  /** Between its creation and its end on this venue. */
  isLive = false;
  /** Its work or time is over, though its VM may not be destroyed yet. */
  hasEnded = false;
  /** The share of its speed that it loses to a migration. */
  slowdown = 0;
  /** The step of its profile that it is in, counted through all repeats. */
  protected step = 0;

  /** The share of its cores that it would use now. */
  get load(): number {
    return this.stepValue;
  }

  /** Takes its share of its venue's CPU. */
  abstract resume(): void;

  /** Leaves the CPU, and says whether it was on it. */
  abstract pause(): boolean;

  /** Makes it the guest that `arrival` asks for, in a VM to `spec`. */
  protected become(arrival: Arrival, spec: LabelledSpec, arrivedS: number, measuredLoad?: number): void {
    this.weight = arrival.weight ?? WEIGHT_PER_CORE * spec.cores;
    if (this.mayReuseVm && this.vm) renew(this.vm, spec, arrivedS, measuredLoad);
    else this.vm = new GuestVm(this, spec, arrivedS, measuredLoad);
    this.durationS = arrival.durationS ?? Infinity;
    // Most arrivals have no traits, and letting them go spares a long run a third of its memory.
    const { load, capCores, frequencyGhz, after } = arrival;
    this.traits = (load ?? capCores ?? frequencyGhz ?? after) === undefined ? NO_TRAITS : arrival;
    this.hasEnded = false;
    this.step = 0;
  }

  protected get mayReuseVm(): boolean {
    return false;
  }

  protected get stepValue(): number {
    const { load = 1 } = this.traits;
    return typeof load === 'number' ? load : load.values[this.step % load.values.length]!;
  }

  /** Counted from the start of the profile. */
  protected get stepEndS(): number {
    const { load } = this.traits;
    return typeof load === 'object' ? endOf(this.step, load) : Infinity;
  }

  protected capped(cores: number): number {
    return Math.min(cores, this.traits.capCores ?? Infinity);
  }
}

function endOf(step: number, { endsS }: Profile): number {
  return Math.floor(step / endsS.length) * endsS.at(-1)! + endsS[step % endsS.length]!;
}
