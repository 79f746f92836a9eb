import { Timer, type Alarm, type Engine } from '../engine.js';
import { Heap } from '../heap.js';

export const SLACK = 1e-9;

/** A call on a host's CPU. Its figures may change only while no CPU has it. */
export class Claim implements Alarm {
  /** The cores that it would use, within its cap. */
  cores = 0;
  weight = 1;
  /** The CPU that has it. */
  cpu: SharedCpu | undefined = undefined;
  ticket = -1;

  constructor(cores = 0, weight = 1) {
    this.cores = cores;
    this.weight = weight;
  }

  fire(): void {
    this.cpu!.release(this);
    this.workDone();
  }

  /** Called when the work that it was given is done. It has left the CPU by then. */
  protected workDone(): void {}
}

/**
 * Working claims with the same cores for each unit of weight. All get the same fraction of what they ask, so one virtual
 * clock serves them, and a change of shares costs the same for one as for ten thousand.
 */
class Cohort {
  /** By the virtual time at which each is done. */
  readonly claims = new Heap<Claim>();
  weight = 0;
  virtualS = 0;
  pace = 1;

  constructor(readonly coresPerWeight: number) {}
}

/** The working claims of a CPU from the moment that it is overloaded until the last of them is done. */
class Crowd {
  readonly cohorts = new Map<number, Cohort>();
  #soonest: Cohort | undefined;
  #sinceS: number;
  readonly #timer = new Timer(() => this.#soonest!.claims.first!.fire());

  constructor(private readonly engine: Engine) {
    this.#sinceS = engine.nowS();
  }

  /** Brings the virtual clocks up to now. It must come before any change. */
  advance(): void {
    const seconds = this.engine.nowS() - this.#sinceS;
    this.#sinceS = this.engine.nowS();
    if (seconds > 0) for (const cohort of this.cohorts.values()) cohort.virtualS += seconds * cohort.pace;
  }

  join(claim: Claim, seconds: number): void {
    const coresPerWeight = claim.cores / claim.weight;
    const cohort = this.cohorts.get(coresPerWeight) ?? new Cohort(coresPerWeight);
    this.cohorts.set(coresPerWeight, cohort);
    cohort.claims.set(claim, cohort.virtualS + seconds);
    cohort.weight += claim.weight;
  }

  /** Returns the seconds of work that `claim` had left. */
  leave(claim: Claim): number {
    const cohort = this.cohorts.get(claim.cores / claim.weight)!;
    const leftS = Math.max(0, cohort.claims.keyOf(claim) - cohort.virtualS);
    cohort.claims.delete(claim);
    cohort.weight -= claim.weight;
    if (cohort.claims.size === 0) this.cohorts.delete(cohort.coresPerWeight);
    return leftS;
  }

  pace(level: number): void {
    let soonestS = Infinity;
    for (const cohort of this.cohorts.values()) {
      cohort.pace = cohort.coresPerWeight <= level ? 1 : level / cohort.coresPerWeight;
      const inS = (cohort.claims.firstKey - cohort.virtualS) / cohort.pace;
      if (inS >= soonestS) continue;
      soonestS = inS;
      this.#soonest = cohort;
    }
    this.engine.set(this.#timer, this.#sinceS + soonestS);
  }
}

/**
 * Shares cores as Xen's credit scheduler does: by weight, and what a claim does not ask for goes to the others. While
 * there is enough for all, a working claim simply waits for its end on the engine's clock.
 */
export class SharedCpu {
  askedCores = 0;
  weight = 0;
  #claims = 0;
  /** The claims that have no work to finish. */
  #endless: Set<Claim> | undefined = undefined;
  #crowd: Crowd | undefined = undefined;

  constructor(
    protected readonly engine: Engine,
    readonly cores: number,
  ) {}

  get isOverloaded(): boolean {
    return this.askedCores > this.cores + SLACK;
  }

  /** Gives `claim` its share until it is released, or has had the equal of `seconds` with all its cores. */
  grant(claim: Claim, seconds = Infinity): void {
    const crowd = this.#crowd;
    crowd?.advance();
    claim.cpu = this;
    this.#claims++;
    if (seconds === Infinity) (this.#endless ??= new Set()).add(claim);
    else if (crowd) crowd.join(claim, seconds);
    else this.engine.set(claim, this.engine.nowS() + seconds);
    this.askedCores += claim.cores;
    this.weight += claim.weight;
    if (!crowd && this.isOverloaded) this.#gather();
    this.#changed();
  }

  /** Takes `claim` off, and returns the seconds of work that it had left. */
  release(claim: Claim): number {
    this.#crowd?.advance();
    const leftS = this.#endless?.delete(claim) ? 0 : (this.#crowd?.leave(claim) ?? this.#stopClock(claim));
    claim.cpu = undefined;
    const isIdle = --this.#claims === 0;
    this.askedCores = isIdle ? 0 : this.askedCores - claim.cores;
    this.weight = isIdle ? 0 : this.weight - claim.weight;
    this.#changed();
    return leftS;
  }

  /** The cores that a unit of weight earns: each claim gets the less of that and what it asks. */
  level(): number {
    if (!this.isOverloaded) return Infinity;
    const endless = [...(this.#endless ?? [])].reverse();
    // Claims that ask for less than the level leave more to the rest, which raises it, until no more are satisfied.
    for (let level = 0; ;) {
      let cores = this.cores;
      let weight = 0;
      for (const cohort of this.#crowd?.cohorts.values() ?? []) {
        if (cohort.coresPerWeight <= level) cores -= cohort.coresPerWeight * cohort.weight;
        else weight += cohort.weight;
      }
      for (const claim of endless) {
        if (claim.cores <= level * claim.weight) cores -= claim.cores;
        else weight += claim.weight;
      }
      if (!(cores / weight > level)) return level;
      level = cores / weight;
    }
  }

  /** Called after each change in the shares. */
  protected sharesChanged(): void {}

  /** At least the claims that are working here. Only an overload needs them, so the CPU keeps no list of its own. */
  protected tenants(): Claim[] {
    return [];
  }

  #stopClock(claim: Claim): number {
    const leftS = claim.ticket < 0 ? 0 : this.engine.dueS(claim) - this.engine.nowS();
    this.engine.cancel(claim);
    return leftS;
  }

  #gather(): void {
    if (this.#claims === this.#endless?.size) return;
    const working = this.tenants().filter((claim) => claim.cpu === this && claim.ticket >= 0);
    this.#crowd = new Crowd(this.engine);
    for (const claim of this.engine.inOrderSet(working)) this.#crowd.join(claim, this.#stopClock(claim));
  }

  #changed(): void {
    this.#crowd?.pace(this.level());
    if (this.#crowd?.cohorts.size === 0) this.#crowd = undefined;
    this.sharesChanged();
  }
}
