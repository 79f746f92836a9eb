import type { Engine, Timer } from '../engine.js';
import { CpuDemand, type SharedCpu } from './sharing.js';

/** Large enough that the management domain is served before any VM. */
const MANAGEMENT_WEIGHT = 2 ** 32;

/** A task of the management domain, such as creating or migrating a VM: it takes time, and CPU on some hosts. */
export class Operation {
  readonly #timer: Timer;
  readonly #demands: [SharedCpu, CpuDemand][];

  constructor(
    private readonly engine: Engine,
    durationS: number,
    loads: [cpu: SharedCpu, cores: number][],
    then: () => void,
  ) {
    this.#demands = loads.flatMap(([cpu, cores]) =>
      cores > 0 ? [[cpu, new CpuDemand(cores, MANAGEMENT_WEIGHT)]] : [],
    );
    for (const [cpu, demand] of this.#demands) cpu.grant(demand);
    this.#timer = engine.after(durationS, () => {
      this.cancel();
      then();
    });
  }

  cancel(): void {
    this.engine.cancel(this.#timer);
    for (const [cpu, demand] of this.#demands.splice(0)) cpu.release(demand);
  }
}
