import { Vm } from '../../../core/index.js';
import type { Arrival, Profile } from '../../../descriptors/index.js';
import type { Venue } from './machine.js';
import type { Operation } from './operation.js';
import { Claim } from './sharing.js';

/** Xen's default weight, here for each core, so that cores share alike whatever the size of their VM. */
const WEIGHT_PER_CORE = 256;

/** What policies see of a guest. The way back is private, for the guest knows its own future. */
class GuestVm extends Vm {
  readonly #guest: Guest;

  constructor(guest: Guest, ...vm: ConstructorParameters<typeof Vm>) {
    super(...vm);
    this.#guest = guest;
  }

  static guestOf(this: void, vm: Vm): Guest {
    return (vm as GuestVm).#guest;
  }
}

export const { guestOf } = GuestVm;

/** What runs in a simulated VM. */
export abstract class Guest extends Claim {
  readonly vm: Vm;
  /** While it migrates, this is still the source. */
  venue: Venue | undefined = undefined;
  /** The boot, creation, checkpoint or destruction that it waits for. */
  operation: Operation | undefined = undefined;
  /** Between its creation and its end on this venue. */
  isLive = false;
  /** The share of its speed that it loses to a migration. */
  slowdown = 0;
  /** The step of its profile that it is in, counted through all repeats. */
  protected step = 0;

  constructor(
    readonly arrival: Arrival,
    vm: ConstructorParameters<typeof Vm>[0] = arrival,
    arrivedS = arrival.atS,
    measuredLoad?: number,
  ) {
    super(0, arrival.weight ?? WEIGHT_PER_CORE * vm.cores);
    this.vm = new GuestVm(this, vm, arrivedS, measuredLoad);
  }

  /** The share of its cores that it would use now. */
  get load(): number {
    return this.stepValue;
  }

  /** Takes its share of its venue's CPU. */
  abstract resume(): void;

  /** Leaves the CPU, and says whether it was on it. */
  abstract pause(): boolean;

  protected get stepValue(): number {
    const { load = 1 } = this.arrival;
    return typeof load === 'number' ? load : load.values[this.step % load.values.length]!;
  }

  /** Counted from the start of the profile. */
  protected get stepEndS(): number {
    const { load } = this.arrival;
    return typeof load === 'object' ? endOf(this.step, load) : Infinity;
  }

  protected capped(cores: number): number {
    return Math.min(cores, this.arrival.capCores ?? Infinity);
  }
}

function endOf(step: number, { endsS }: Profile): number {
  return Math.floor(step / endsS.length) * endsS.at(-1)! + endsS[step % endsS.length]!;
}
