import { childrenOf } from '../../../plugins/readers/index.js';
import type { Boot, Rental, Workflow } from '../../../descriptors/index.js';
import { Engine, Timer } from '../../../plugins/simulator/engine.js';
import { Fleet, type Lease, type Strategy } from './fleet.js';

/** What really happens in one run, of which the broker learns only as it goes. */
export interface Truth {
  boots: readonly Boot[];
  /** Asked once for each task, as it starts on the `vm`-th VM that was rented. */
  runtimeS(task: number, vm: number, startS: number): number;
}

export interface Realisation {
  makespanS: number;
  btus: number;
  vms: number;
}

const NONE = -1;

/** Queues each task on a VM as soon as it is ready, going by the user's estimates. It serves any number of runs. */
export class Broker {
  readonly #children: number[][];
  readonly #estimatesS: Float64Array;
  /** The tasks of each time of submission. */
  readonly #submissions = new Map<number, number[]>();
  /** A task waits for its parents, and for its own submission. */
  readonly #waits: Int32Array;
  readonly #waitsLeft: Int32Array;
  /** The VMs' queues, as lists that are linked through the tasks. */
  readonly #behind: Int32Array;
  #engine!: Engine;
  #fleet!: Fleet;
  #truth!: Truth;

  constructor(
    { tasks }: Workflow,
    private readonly terms: Required<Rental>,
    private readonly strategy: Strategy,
  ) {
    this.#children = childrenOf(tasks);
    this.#estimatesS = Float64Array.from(tasks, ({ estimateS }) => estimateS);
    this.#waits = Int32Array.from(tasks, ({ after = [] }) => after.length + 1);
    this.#waitsLeft = new Int32Array(tasks.length);
    this.#behind = new Int32Array(tasks.length);
    for (const [task, { submitS = 0 }] of tasks.entries()) {
      if (!this.#submissions.get(submitS)?.push(task)) this.#submissions.set(submitS, [task]);
    }
  }

  run(truth: Truth): Realisation {
    const engine = (this.#engine = new Engine());
    const fleet = (this.#fleet = new Fleet(this.terms, this.strategy));
    this.#truth = truth;
    this.#waitsLeft.set(this.#waits);
    for (const [atS, tasks] of this.#submissions) engine.at(atS, () => this.#advance(tasks));
    engine.run();
    return { makespanS: engine.nowS(), btus: fleet.btus, vms: fleet.leases.length };
  }

  /** Strikes one wait off each of `tasks`. */
  #advance(tasks: number[]): void {
    for (const task of tasks) if (--this.#waitsLeft[task]! === 0) this.#assign(task);
  }

  #assign(task: number): void {
    const nowS = this.#engine.nowS();
    const vm = this.#fleet.take(this.#estimatesS[task]!, nowS);
    this.#behind[task] = NONE;
    if (vm.first === NONE) vm.first = task;
    else this.#behind[vm.last] = task;
    vm.last = task;
    if (!vm.timer) this.#boot(vm, nowS);
    else if (!vm.timer.isSet) this.#start(vm);
  }

  #boot(vm: Lease, nowS: number): void {
    const { orderedS = nowS, durationS = vm.expectedBootS } = this.#truth.boots[vm.index] ?? {};
    vm.timer = this.#engine.set(new Timer(() => this.#free(vm)), Math.max(nowS, orderedS) + durationS);
  }

  #start(vm: Lease): void {
    const nowS = this.#engine.nowS();
    const task = (vm.running = vm.first);
    vm.first = this.#behind[task]!;
    this.#engine.set(vm.timer!, nowS + this.#truth.runtimeS(task, vm.index, nowS));
  }

  /** The end of a boot or of a task. */
  #free(vm: Lease): void {
    const done = vm.running;
    const isIdle = vm.first === NONE;
    this.#fleet.freed(vm, done === NONE ? 0 : this.#estimatesS[done]!, isIdle, this.#engine.nowS());
    if (!isIdle) this.#start(vm);
    if (done !== NONE) this.#advance(this.#children[done]!);
  }
}
