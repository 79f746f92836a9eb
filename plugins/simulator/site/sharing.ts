import { Timer, type ScheduledEvent, type Engine } from '../engine.js';
import { Heap } from '../heap.js';

export const EPSILON = 1e-9;

/** A demand for a host's CPU. `cores` and `weight` may change only while it is not granted. */
export class CpuDemand implements ScheduledEvent {
  /** The cores that it would use, within its cap. */
  cores = 0;
  weight = 1;
  /** The CPU that has granted it. */
  cpu: SharedCpu | undefined = undefined;
  heapHandle = -1;

  constructor(cores = 0, weight = 1) {
    this.cores = cores;
    this.weight = weight;
  }

  fire(): void {
    this.cpu!.release(this);
    this.workDone();
  }

  /** Called when its work is done, after it has been released. */
  protected workDone(): void {}
}

/**
 * Finite demands with the same cores for each unit of weight. All get the same fraction of what they ask, so one virtual
 * clock serves them, and a change of shares costs the same for one as for ten thousand.
 */
class Cohort {
  /** Keyed by virtual finish time. */
  readonly demands = new Heap<CpuDemand>();
  weight = 0;
  virtualS = 0;
  pace = 1;

  constructor(readonly coresPerWeight: number) {}
}

/** The finite demands of a CPU from the moment that it is overloaded until the last of them is done. */
class ContendedSet {
  readonly cohorts = new Map<number, Cohort>();
  #soonest: Cohort | undefined;
  #sinceS: number;
  readonly #timer = new Timer(() => this.#soonest!.demands.first!.fire());

  constructor(private readonly engine: Engine) {
    this.#sinceS = engine.nowS();
  }

  /** Brings the virtual clocks up to now. Call it before any change. */
  advance(): void {
    const seconds = this.engine.nowS() - this.#sinceS;
    this.#sinceS = this.engine.nowS();
    if (seconds > 0) for (const cohort of this.cohorts.values()) cohort.virtualS += seconds * cohort.pace;
  }

  join(demand: CpuDemand, seconds: number): void {
    const coresPerWeight = demand.cores / demand.weight;
    const cohort = this.cohorts.get(coresPerWeight) ?? new Cohort(coresPerWeight);
    this.cohorts.set(coresPerWeight, cohort);
    cohort.demands.set(demand, cohort.virtualS + seconds);
    cohort.weight += demand.weight;
  }

  /** Returns the seconds of work that `demand` had left. */
  leave(demand: CpuDemand): number {
    const cohort = this.cohorts.get(demand.cores / demand.weight)!;
    const leftS = Math.max(0, cohort.demands.keyOf(demand) - cohort.virtualS);
    cohort.demands.delete(demand);
    cohort.weight -= demand.weight;
    if (cohort.demands.size === 0) this.cohorts.delete(cohort.coresPerWeight);
    return leftS;
  }

  pace(level: number): void {
    let soonestS = Infinity;
    for (const cohort of this.cohorts.values()) {
      cohort.pace = cohort.coresPerWeight <= level ? 1 : level / cohort.coresPerWeight;
      const inS = (cohort.demands.firstKey - cohort.virtualS) / cohort.pace;
      if (inS >= soonestS) continue;
      soonestS = inS;
      this.#soonest = cohort;
    }
    this.engine.set(this.#timer, this.#sinceS + soonestS);
  }
}

/**
 * Shares cores as Xen's credit scheduler does: by weight, and what a demand does not ask for goes to the others. While
 * there is enough for all, a finite demand simply waits for its end on the engine's clock.
 */
export class SharedCpu {
  askedCores = 0;
  weight = 0;
  #demands = 0;
  /** The demands that have no work to finish. */
  #endless: Set<CpuDemand> | undefined = undefined;
  #contended: ContendedSet | undefined = undefined;

  constructor(
    protected readonly engine: Engine,
    readonly cores: number,
  ) {}

  get isOverloaded(): boolean {
    return this.askedCores > this.cores + EPSILON;
  }

  /** Gives `demand` its share until it is released, or has done `seconds` of work at full speed. */
  grant(demand: CpuDemand, seconds = Infinity): void {
    const contended = this.#contended;
    this.sharesWillChange();
    contended?.advance();
    demand.cpu = this;
    this.#demands++;
    if (seconds === Infinity) (this.#endless ??= new Set()).add(demand);
    else if (contended) contended.join(demand, seconds);
    else this.engine.set(demand, this.engine.nowS() + seconds);
    this.askedCores += demand.cores;
    this.weight += demand.weight;
    if (!contended && this.isOverloaded) this.#startContention();
    this.#changed();
  }

  /** Releases `demand`, and returns the seconds of work that it had left. */
  release(demand: CpuDemand): number {
    this.sharesWillChange();
    this.#contended?.advance();
    const leftS = this.#endless?.delete(demand) ? 0 : (this.#contended?.leave(demand) ?? this.#stopClock(demand));
    demand.cpu = undefined;
    const isIdle = --this.#demands === 0;
    this.askedCores = isIdle ? 0 : this.askedCores - demand.cores;
    this.weight = isIdle ? 0 : this.weight - demand.weight;
    this.#changed();
    return leftS;
  }

  /** The cores for each unit of weight. A demand gets the minimum of its share at this level and what it asks for. */
  level(): number {
    if (!this.isOverloaded) return Infinity;
    const endless = [...(this.#endless ?? [])].reverse();
    // Water filling: demands below the level leave more for the rest, which raises the level, until it is stable.
    for (let level = 0; ;) {
      let cores = this.cores;
      let weight = 0;
      for (const cohort of this.#contended?.cohorts.values() ?? []) {
        if (cohort.coresPerWeight <= level) cores -= cohort.coresPerWeight * cohort.weight;
        else weight += cohort.weight;
      }
      for (const demand of endless) {
        if (demand.cores <= level * demand.weight) cores -= demand.cores;
        else weight += demand.weight;
      }
      if (!(cores / weight > level)) return level;
      level = cores / weight;
    }
  }

  protected sharesWillChange(): void {}

  protected sharesChanged(): void {}

  /** A superset of the finite demands on this CPU. It is needed only on overload, so the CPU keeps no list. */
  protected finiteDemands(): CpuDemand[] {
    return [];
  }

  #stopClock(demand: CpuDemand): number {
    const leftS = demand.heapHandle < 0 ? 0 : this.engine.dueS(demand) - this.engine.nowS();
    this.engine.cancel(demand);
    return leftS;
  }

  #startContention(): void {
    if (this.#demands === this.#endless?.size) return;
    const finite = this.finiteDemands().filter((demand) => demand.cpu === this && demand.heapHandle >= 0);
    this.#contended = new ContendedSet(this.engine);
    for (const demand of this.engine.sortBySetOrder(finite)) this.#contended.join(demand, this.#stopClock(demand));
  }

  #changed(): void {
    this.#contended?.pace(this.level());
    if (this.#contended?.cohorts.size === 0) this.#contended = undefined;
    this.sharesChanged();
  }
}
