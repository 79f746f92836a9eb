import { Vm, type LabelledSpec } from 'mapek/plugin';
import type { Arrival, Profile } from '../../readers/index.js';
import type { ComputeNode } from './compute-node.js';
import type { Operation } from './operation.js';
import { CpuDemand } from './sharing.js';

/** Xen's default weight, here for each core, so that cores share alike whatever the size of their VM. */
const WEIGHT_PER_CORE = 256;

/** The `Vm` that policies see. The link to the guest is private, since it would reveal the runtime and future load. */
class GuestVm extends Vm {
  readonly #guest: Guest;

  constructor(guest: Guest, spec: LabelledSpec, arrivedS: number, load: number | undefined) {
    super(spec, arrivedS, load);
    this.#guest = guest;
  }

  /** Reuses the object for another job. */
  recycle(spec: LabelledSpec, arrivedS: number): void {
    this.reset(spec, arrivedS);
  }

  static guestOf(this: void, vm: Vm): Guest {
    return (vm as GuestVm).#guest;
  }
}

export const { guestOf } = GuestVm;

/** An arrival's optional properties. */
export type ArrivalTraits = Pick<Arrival, 'load' | 'frequencyGhz' | 'after'>;

const NO_TRAITS: ArrivalTraits = {};

/** The workload in a simulated VM: a batch job, a long-running VM or a service's replica. */
export abstract class Guest extends CpuDemand {
  vm!: Vm;
  traits = NO_TRAITS;
  /** A job's work, or a lifetime; infinite for a VM that waits for its `Stop`. */
  durationS = Infinity;
  /** While it migrates, this is still the source. */
  node: ComputeNode | undefined = undefined;
  /** The boot, creation, checkpoint or destruction that it waits for. */
  operation: Operation | undefined = undefined;
  /** True from its creation until its end on this node. */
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

  /** Starts or continues to use its node's CPU. */
  abstract resume(): void;

  /** Stops using the CPU. Returns false if it was not running. */
  abstract pause(): boolean;

  cancelOperation(): void {
    this.operation?.cancel();
    this.operation = undefined;
  }

  /** Applies a change that affects its speed, and keeps the work done so far. */
  update(change: () => void): void {
    const wasRunning = this.pause();
    change();
    if (wasRunning) this.resume();
  }

  protected initialise(arrival: Arrival, spec: LabelledSpec, arrivedS: number, measuredLoad?: number): void {
    this.weight = arrival.weight ?? WEIGHT_PER_CORE * spec.cores;
    if (this.mayReuseVm && this.vm) (this.vm as GuestVm).recycle(spec, arrivedS);
    else this.vm = new GuestVm(this, spec, arrivedS, measuredLoad);
    this.durationS = arrival.durationS ?? Infinity;
    // Most arrivals have no traits, and not keeping them saves a third of a long run's memory.
    const { load, frequencyGhz, after } = arrival;
    this.traits = (load ?? frequencyGhz ?? after) === undefined ? NO_TRAITS : arrival;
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
    return Math.min(cores, this.vm.capCores ?? Infinity);
  }
}

function endOf(step: number, { endsS }: Profile): number {
  return Math.floor(step / endsS.length) * endsS.at(-1)! + endsS[step % endsS.length]!;
}
