import type { Rental } from '../../../descriptors/index.js';
import { billedUnits } from '../../../plugins/simulator/billing.js';
import type { Timer } from '../../../plugins/simulator/engine.js';
import { Heap } from '../../../plugins/simulator/heap.js';

export const STRATEGIES = ['asap', 'afap'] as const;
export type Strategy = (typeof STRATEGIES)[number];

/** Expected times this close are equal, whatever rounding did to their sums. The first VM then wins. */
const TICK_S = 1e-4;

/** A rented VM. */
export class Lease {
  ticket = -1;
  /** The estimates of its tasks that are not done. */
  queuedS = 0;
  /** When it is expected to run out of work, or did. */
  freeS: number;
  isIdle = false;
  isStale = false;
  /** Set for the end of its boot or of its `running` task. From `first` to `last` is its queue. */
  timer: Timer | undefined = undefined;
  running = -1;
  first = -1;
  last = -1;

  constructor(
    readonly index: number,
    readonly rentedS: number,
    readonly expectedBootS: number,
  ) {
    this.freeS = rentedS + expectedBootS;
  }
}

/** The VMs of one run, and the choice among them. It knows estimates, and what has already happened. */
export class Fleet {
  readonly leases: Lease[] = [];
  /** Those not given back, in order of rental. */
  readonly #held = new Set<Lease>();
  /** The one that fell idle last is on top. AFAP may have taken some from below since. */
  readonly #idle: Lease[] = [];
  /** By when they are free. It catches up with the stale ones only when it is asked. */
  readonly #busy = new Heap<Lease>();
  readonly #stale: Lease[] = [];

  constructor(
    private readonly terms: Required<Rental>,
    private readonly strategy: Strategy,
  ) {}

  /** The billing units of all VMs, once they are idle. */
  get btus(): number {
    return this.leases.reduce((sum, vm) => sum + this.#unitsUntil(vm.freeS, vm), 0);
  }

  /** Chooses or rents the VM for a task, and books the task's estimate on it. */
  take(estimateS: number, nowS: number): Lease {
    const vm = (this.strategy === 'afap' && this.#fullest(estimateS, nowS)) || this.#soonest(nowS);
    vm.isIdle = false;
    vm.queuedS += estimateS;
    this.#expect(vm, Math.max(vm.freeS, nowS) + estimateS);
    return vm;
  }

  /** Corrects what is expected of a VM that has booted, or finished a task with this estimate. */
  freed(vm: Lease, estimateS: number, isIdle: boolean, nowS: number): void {
    vm.isIdle = isIdle;
    vm.queuedS = isIdle ? 0 : vm.queuedS - estimateS;
    this.#expect(vm, nowS + vm.queuedS);
    if (isIdle) this.#idle.push(vm);
  }

  #expect(vm: Lease, freeS: number): void {
    vm.freeS = freeS;
    if (!vm.isStale) this.#stale.push(vm);
    vm.isStale = true;
  }

  #leastBusy(): Lease {
    for (let vm; (vm = this.#stale.pop()); vm.isStale = false) {
      if (vm.isIdle) this.#busy.delete(vm);
      else this.#busy.set(vm, Math.round(vm.freeS / TICK_S), vm.index);
    }
    return this.#busy.first!;
  }

  /** ASAP: an idle VM, or else a new one, or else the one that is free soonest. */
  #soonest(nowS: number): Lease {
    for (let vm; (vm = this.#idle.pop());) {
      if (!vm.isIdle) continue;
      if (!this.#hasLapsed(vm, nowS)) return vm;
      this.#held.delete(vm);
    }
    const { vms, bootS, bootStepS } = this.terms;
    if (this.#held.size >= vms) return this.#leastBusy();
    const vm = new Lease(this.leases.length, nowS, bootS + bootStepS * this.#held.size);
    this.leases.push(vm);
    this.#held.add(vm);
    return vm;
  }

  /** AFAP: the VM whose paid unit the task fills best without starting another. */
  #fullest(estimateS: number, nowS: number): Lease | undefined {
    let best: Lease | undefined;
    let leastS = Infinity;
    for (const vm of this.#held) {
      const startS = Math.max(vm.freeS, nowS);
      const leftS = this.#paidUntilS(vm.isIdle ? vm.freeS : startS, vm) - startS - estimateS;
      if (leftS > -TICK_S && leftS < leastS - TICK_S) {
        best = vm;
        leastS = leftS;
      } else if (vm.isIdle && this.#hasLapsed(vm, nowS)) this.#held.delete(vm);
    }
    return best;
  }

  #hasLapsed(idle: Lease, nowS: number): boolean {
    return nowS - TICK_S >= this.#paidUntilS(idle.freeS, idle);
  }

  /** When a VM that works until `freeS` must be given back. */
  #paidUntilS(freeS: number, vm: Lease): number {
    return vm.rentedS + this.#unitsUntil(freeS, vm) * this.terms.billingUnitS - this.terms.marginS;
  }

  #unitsUntil(freeS: number, vm: Lease): number {
    return billedUnits(freeS - vm.rentedS + this.terms.marginS, this.terms.billingUnitS);
  }
}
