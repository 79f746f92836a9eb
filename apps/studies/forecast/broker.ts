import type { Boot, Rental, Workflow } from '../../../descriptors/index.js';
import { childrenOf } from '../../../plugins/readers/index.js';
import { Engine, Timer } from '../../../plugins/simulator/engine.js';
import { Fleet, type RentedVm, type Strategy } from './fleet.js';

/** The true boots and runtimes of one run. The broker sees them only as they end. */
export interface GroundTruth {
  boots: readonly Boot[];
  /** The workflow system's delay between a task becoming ready and being queued. */
  delayS?: number;
  /** Replaces the workflow's estimates. */
  estimateS?(task: number): number;
  /** Called once for each task, as it starts. `vm` numbers the VMs in order of rental. */
  runtimeS(task: number, vm: number, startS: number): number;
}

export interface WorkflowRunResult {
  makespanS: number;
  btus: number;
  vms: number;
}

/** Queues each ready task on one VM for each of its cores, by its estimate. One broker simulates any number of runs. */
export class Broker {
  readonly #children: number[][];
  readonly #estimatesS: Float64Array;
  /** The number of VMs that each task holds. */
  readonly #widths: Int32Array;
  /** Above 1 for a task with more cores than there are VMs. */
  readonly #slowdowns: Float64Array;
  readonly #tasksBySubmitS = new Map<number, number[]>();
  /** A task's dependencies are its parents and its own submission. */
  readonly #dependencies: Int32Array;
  readonly #dependenciesLeft: Int32Array;
  /** For each multi-core task that has not ended, the VMs that have reached it in their queues. */
  readonly #gangs = new Map<number, RentedVm[]>();
  #engine!: Engine;
  #fleet!: Fleet;
  #truth!: GroundTruth;

  constructor(
    { tasks }: Workflow,
    private readonly terms: Required<Rental>,
    private readonly strategy: Strategy,
  ) {
    this.#children = childrenOf(tasks);
    this.#estimatesS = Float64Array.from(tasks, ({ estimateS }) => estimateS);
    this.#widths = Int32Array.from(tasks, ({ cores = 1 }) => Math.min(cores, terms.vms));
    this.#slowdowns = Float64Array.from(tasks, ({ cores = 1 }) => Math.max(1, cores / terms.vms));
    this.#dependencies = Int32Array.from(tasks, ({ after = [] }) => after.length + 1);
    this.#dependenciesLeft = new Int32Array(tasks.length);
    for (const [task, { submitS = 0 }] of tasks.entries()) {
      if (!this.#tasksBySubmitS.get(submitS)?.push(task)) this.#tasksBySubmitS.set(submitS, [task]);
    }
  }

  run(truth: GroundTruth): WorkflowRunResult {
    const engine = (this.#engine = new Engine());
    const fleet = (this.#fleet = new Fleet(this.terms, this.strategy));
    this.#truth = truth;
    this.#dependenciesLeft.set(this.#dependencies);
    for (const [atS, tasks] of this.#tasksBySubmitS) engine.at(atS, () => this.#resolveDependency(tasks));
    engine.run();
    return { makespanS: engine.nowS(), btus: fleet.btus, vms: fleet.vms.length };
  }

  #resolveDependency(tasks: number[]): void {
    const { delayS } = this.#truth;
    let delayed: number[] | undefined;
    for (const task of tasks) {
      if (--this.#dependenciesLeft[task]! > 0) continue;
      if (delayS) (delayed ??= []).push(task);
      else this.#assign(task);
    }
    if (delayed) this.#engine.after(delayS!, () => delayed.forEach((task) => this.#assign(task)));
  }

  #assign(task: number): void {
    const nowS = this.#engine.nowS();
    const estimateS = (this.#truth.estimateS?.(task) ?? this.#estimatesS[task]!) * this.#slowdowns[task]!;
    const width = this.#widths[task]!;
    if (width === 1) return this.#activate(this.#fleet.enqueue(task, estimateS, nowS));
    this.#gangs.set(task, []);
    for (const vm of this.#fleet.enqueueGang(task, width, estimateS, nowS)) this.#activate(vm);
  }

  /** Boots a new VM, or starts an idle one on the task that it has just been given. */
  #activate(vm: RentedVm): void {
    if (vm.timer) return void (vm.isBooted && vm.queueLength === 1 && this.#startNext(vm));
    const nowS = this.#engine.nowS();
    const { orderedS = nowS, durationS = vm.expectedBootS } = this.#truth.boots[vm.index] ?? {};
    vm.timer = this.#engine.set(new Timer(() => this.#timerFired(vm)), Math.max(nowS, orderedS) + durationS);
  }

  #startNext(vm: RentedVm): void {
    const { task } = vm;
    const width = this.#widths[task]!;
    if (width > 1 && this.#gangs.get(task)!.push(vm) < width) return;
    const nowS = this.#engine.nowS();
    this.#engine.set(vm.timer!, nowS + this.#truth.runtimeS(task, vm.index, nowS) * this.#slowdowns[task]!);
  }

  /** Handles the end of a boot or of a task. */
  #timerFired(vm: RentedVm): void {
    if (!vm.isBooted) return this.#release(vm);
    const { task } = vm;
    if (this.#widths[task] === 1) this.#release(vm);
    else {
      for (const member of this.#gangs.get(task)!) this.#release(member);
      this.#gangs.delete(task);
    }
    this.#resolveDependency(this.#children[task]!);
  }

  #release(vm: RentedVm): void {
    this.#fleet.release(vm, this.#engine.nowS());
    if (!vm.isIdle) this.#startNext(vm);
  }
}
