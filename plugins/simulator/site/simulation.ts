import { getHeapStatistics } from 'node:v8';
import { formatNumber, InputError, makePolicies, seededRandom } from 'mapek/plugin';
import type { Place, Plugin, PolicyChoice, Setup } from 'mapek/plugin';
import type { Arrival, TraceEntry } from '../../readers/index.js';
import { BatchJob } from './batch-job.js';
import { startFailures } from './failures.js';
import { Lifecycle } from './lifecycle.js';
import { VmScheduler } from './scheduler.js';
import type { Recorder } from './series.js';
import { SimulationState } from './state.js';
import { startTicks } from './ticks.js';
import { hostTotals, type RunResult } from './totals.js';

const DAY_S = 86_400;
/** A running or waiting job takes most of a kilobyte. Stopping here gives an error in place of a crash. */
const MAX_ALIVE = Math.floor(getHeapStatistics().heap_size_limit / 1200);
const NO_ROOM = 'the placement policy finds no host for it, and no running work or repair will free one';

export interface RunOptions {
  policy: PolicyChoice;
  plugins: readonly Plugin[];
  /** The labels of this run's random streams. */
  seed: (number | string)[];
  recorder?: Recorder;
}

/** One run of a site. Pass a workload's entries to `take` in order of time, and then call `finish`. */
export class Simulation {
  readonly #state: SimulationState;
  readonly #scheduler: VmScheduler;
  readonly #lifecycle: Lifecycle;

  constructor(setup: Setup, { policy, plugins, seed, recorder }: RunOptions) {
    const policies = makePolicies(policy, plugins, seededRandom(...seed, 'policy'));
    const state = (this.#state = new SimulationState(setup, policies, recorder));
    const scheduler = (this.#scheduler = new VmScheduler(state));
    const lifecycle = (this.#lifecycle = new Lifecycle(state, scheduler));
    if (setup.loop?.learnt) policies.restore(setup.loop.learnt, state.site);
    startFailures({ state, scheduler, lifecycle }, seed);
    startTicks({ state, scheduler, lifecycle });
  }

  get nowS(): number {
    return this.#state.engine.nowS();
  }

  runUntil(atS: number): void {
    this.#state.engine.run(atS);
  }

  /** Runs up to the time of `entry` and applies it. Returns false once the run's `durationS` has passed. */
  take(entry: TraceEntry): boolean {
    const { engine, setup } = this.#state;
    const lifecycle = this.#lifecycle;
    if (entry.atS > (setup.durationS ?? Infinity)) return false;
    engine.run(entry.atS);
    if (entry.type === 'stop') lifecycle.stopVm(entry.name);
    else if (lifecycle.size < MAX_ALIVE) lifecycle.arrive(entry);
    else throw tooManyAlive(entry);
    return true;
  }

  /** Runs to the end. */
  finish(): RunResult {
    const { engine, setup, counters, machines, meters, site } = this.#state;
    if (setup.durationS === undefined) this.#runUntilDone();
    else engine.run(setup.durationS);
    this.#lifecycle.close();
    for (const machine of machines) machine.close();
    this.#scheduler.cloud?.close();
    return {
      totals: counters.totals(machines, meters, engine.nowS(), setup.pricePerKwh ?? 0),
      hosts: site.hosts.map((host) => hostTotals(host, meters)),
      queuedJobs: this.#scheduler.queue.jobs,
      longestDown: counters.longestDown,
      warnings: this.#lifecycle.warnings,
    };
  }

  /** Runs until every finite job and VM has finished. Ticks and failures never end, so the engine never runs empty. */
  #runUntilDone(): void {
    const { engine, setup, counters } = this.#state;
    const { queue } = this.#scheduler;
    const lifecycle = this.#lifecycle;
    const { precedence } = lifecycle;
    const timeoutS = (setup.failures ? 365 : 1) * DAY_S + (Number(setup.cloud?.afterS) || 0);
    for (let progressS = engine.nowS(); lifecycle.pendingEnds > 0; engine.step()) {
      if (lifecycle.pendingEnds > queue.jobs + precedence.size) progressS = engine.nextS;
      else if (queue.jobs === 0 && counters.abandoned > 0) return;
      else if (queue.jobs === 0) throw stuck(precedence.anyBlocked!, 'the jobs that it comes after form a cycle');
      else if (engine.nowS() - progressS > timeoutS)
        throw stuck(queue.guests.find((guest) => guest instanceof BatchJob)!.vm, NO_ROOM);
    }
  }
}

function tooManyAlive({ file, line, atS }: Arrival): InputError {
  const alive = `more than ${formatNumber(MAX_ALIVE)} jobs and VMs are running or waiting at ${formatNumber(atS)} s`;
  return new InputError({
    file,
    line,
    message: `${alive}, which is the limit for Node's heap; lower the load, or raise --max-old-space-size`,
  });
}

function stuck({ name, file, line }: Place & Pick<Arrival, 'name'>, cause: string): InputError {
  return new InputError({ file, line, message: `job ${name} can never start: ${cause}` });
}
