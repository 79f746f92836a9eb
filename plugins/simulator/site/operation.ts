import type { Engine, Timer } from '../engine.js';
import { Claim, type SharedCpu } from './sharing.js';

/** So great that the management domain is served before any VM. */
const MANAGEMENT_WEIGHT = 2 ** 32;

/** A task of the management domain, such as creating or migrating a VM: it takes time, and CPU on some hosts. */
export class Operation {
  readonly #timer: Timer;
  readonly #claims: [SharedCpu, Claim][];

  constructor(
    private readonly engine: Engine,
    durationS: number,
    loads: [cpu: SharedCpu, cores: number][],
    then: () => void,
  ) {
    this.#claims = loads.flatMap(([cpu, cores]) => (cores > 0 ? [[cpu, new Claim(cores, MANAGEMENT_WEIGHT)]] : []));
    for (const [cpu, claim] of this.#claims) cpu.grant(claim);
    this.#timer = engine.after(durationS, () => {
      this.cancel();
      then();
    });
  }

  cancel(): void {
    this.engine.cancel(this.#timer);
    for (const [cpu, claim] of this.#claims.splice(0)) cpu.release(claim);
  }
}
