import { billedUnits } from '../../../core/index.js';
import type { Rental } from '../../../descriptors/index.js';
import type { Timer } from '../../../plugins/simulator/engine.js';
import { Heap } from '../../../plugins/simulator/heap.js';

export const STRATEGIES = ['asap', 'afap'] as const;
export type Strategy = (typeof STRATEGIES)[number];

/** Expected times within this tolerance count as equal, and the VM that was rented first is chosen. */
const TOLERANCE_S = 1e-4;
/** Keeps a VM from being chosen twice for one task. Heap keys must be finite. */
const NEVER_FREE_S = 1e300;

export class RentedVm {
  heapHandle = -1;
  /** The estimated time for its unfinished tasks. */
  queuedS = 0;
  /** When it is expected to become idle, or did. */
  freeS: number;
  isBooted = false;
  isIdle = false;
  isStale = false;
  /** Set for the end of its boot or of its current task. */
  timer: Timer | undefined = undefined;
  readonly #tasks: number[] = [];
  readonly #estimatesS: number[] = [];
  #head = 0;

  constructor(
    readonly index: number,
    readonly rentedS: number,
    readonly expectedBootS: number,
  ) {
    this.freeS = rentedS + expectedBootS;
  }

  /** The task that it is running, or runs next. */
  get task(): number {
    return this.#tasks[this.#head]!;
  }

  get queueLength(): number {
    return this.#tasks.length - this.#head;
  }

  push(task: number, estimateS: number): void {
    this.isIdle = false;
    this.queuedS += estimateS;
    this.#tasks.push(task);
    this.#estimatesS.push(estimateS);
  }

  shift(): void {
    this.queuedS -= this.#estimatesS[this.#head++]!;
    this.isIdle = this.queueLength === 0;
    if (this.isIdle) this.queuedS = 0;
  }
}

/** The VMs of one run, and the strategies that choose among them by estimates and past events. */
export class Fleet {
  readonly vms: RentedVm[] = [];
  /** The VMs that have not been given back, in order of rental. */
  readonly #held = new Set<RentedVm>();
  /** A stack, with the most recently idle VM on top. It may hold VMs that AFAP has since made busy. */
  readonly #idle: RentedVm[] = [];
  /** Keyed by `freeS`, and updated lazily from `#stale`. */
  readonly #busy = new Heap<RentedVm>();
  readonly #stale: RentedVm[] = [];

  constructor(
    private readonly terms: Required<Rental>,
    private readonly strategy: Strategy,
  ) {}

  /** The billing units of all VMs, once they are idle. */
  get btus(): number {
    return this.vms.reduce((sum, vm) => sum + this.#unitsUntil(vm.freeS, vm), 0);
  }

  /** Queues a single-core task on the VM that the strategy chooses or rents. */
  enqueue(task: number, estimateS: number, nowS: number): RentedVm {
    const vm = (this.strategy === 'afap' && this.#fullest(estimateS, nowS)) || this.#soonest(nowS);
    vm.push(task, estimateS);
    this.#expect(vm, Math.max(vm.freeS, nowS) + estimateS);
    return vm;
  }

  /** Queues a multi-core task on the `width` VMs that are free soonest. Each waits for the last of them. */
  enqueueGang(task: number, width: number, estimateS: number, nowS: number): RentedVm[] {
    let startS = nowS;
    const members = Array.from({ length: width }, () => {
      const vm = this.#soonest(nowS);
      const freeS = Math.max(vm.freeS, nowS);
      startS = Math.max(startS, freeS);
      vm.isIdle = false;
      this.#expect(vm, NEVER_FREE_S);
      return { vm, freeS };
    });
    return members.map(({ vm, freeS }) => {
      vm.push(task, startS - freeS + estimateS);
      this.#expect(vm, startS + estimateS);
      return vm;
    });
  }

  /** Updates a VM that has finished its boot or its current task. */
  release(vm: RentedVm, nowS: number): void {
    if (vm.isBooted) vm.shift();
    vm.isBooted = true;
    this.#expect(vm, nowS + vm.queuedS);
    if (vm.isIdle) this.#idle.push(vm);
  }

  #expect(vm: RentedVm, freeS: number): void {
    vm.freeS = freeS;
    if (!vm.isStale) this.#stale.push(vm);
    vm.isStale = true;
  }

  #leastBusy(): RentedVm {
    for (let vm; (vm = this.#stale.pop()); vm.isStale = false) {
      if (vm.isIdle) this.#busy.delete(vm);
      else this.#busy.set(vm, Math.round(vm.freeS / TOLERANCE_S), vm.index);
    }
    return this.#busy.first!;
  }

  /** ASAP: an idle VM, or else a new one, or else the one that is free soonest. */
  #soonest(nowS: number): RentedVm {
    for (let vm; (vm = this.#idle.pop());) {
      if (!vm.isIdle) continue;
      if (!this.#hasExpired(vm, nowS)) return vm;
      this.#held.delete(vm);
    }
    const { vms, bootS, bootStepS } = this.terms;
    if (this.#held.size >= vms) return this.#leastBusy();
    const vm = new RentedVm(this.vms.length, nowS, bootS + bootStepS * this.#held.size);
    this.vms.push(vm);
    this.#held.add(vm);
    return vm;
  }

  /** AFAP: the VM whose paid unit the task fills best without starting another. */
  #fullest(estimateS: number, nowS: number): RentedVm | undefined {
    let best: RentedVm | undefined;
    let leastS = Infinity;
    for (const vm of this.#held) {
      const startS = Math.max(vm.freeS, nowS);
      const leftS = this.#paidUntilS(vm.isIdle ? vm.freeS : startS, vm) - startS - estimateS;
      if (leftS > -TOLERANCE_S && leftS < leastS - TOLERANCE_S) {
        best = vm;
        leastS = leftS;
      } else if (vm.isIdle && this.#hasExpired(vm, nowS)) this.#held.delete(vm);
    }
    return best;
  }

  #hasExpired(idle: RentedVm, nowS: number): boolean {
    return nowS - TOLERANCE_S >= this.#paidUntilS(idle.freeS, idle);
  }

  /** When a VM that works until `freeS` must be given back. */
  #paidUntilS(freeS: number, vm: RentedVm): number {
    return vm.rentedS + this.#unitsUntil(freeS, vm) * this.terms.billingUnitS - this.terms.marginS;
  }

  #unitsUntil(freeS: number, vm: RentedVm): number {
    return billedUnits(freeS - vm.rentedS + this.terms.marginS, this.terms.billingUnitS);
  }
}
