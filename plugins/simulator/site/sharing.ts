import { Timer, type Engine } from '../engine.js';
import { Heap } from '../heap.js';

const SLACK = 1e-9;

/** A call on a host's CPU. Its figures may change only while no CPU has it. */
export class Claim {
  slot = -1;
  cohort: Cohort | undefined = undefined;

  constructor(
    /** The cores that it would use, within its cap. */
    public cores: number,
    readonly weight: number,
  ) {}

  /** Called when the work that it was given is done. It has left the CPU by then. */
  workDone(): void {}
}

/**
 * Working claims with the same cores for each unit of weight. All get the same fraction of what they ask, so one virtual
 * clock serves them, and a change of shares costs the same for one as for ten thousand.
 */
class Cohort {
  /** By the virtual time at which each is done. */
  readonly claims = new Heap<Claim>();
  coresPerWeight = NaN;
  weight = 0;
  virtualS = 0;
  pace = 1;
}

/** Shares cores as Xen's credit scheduler does: by weight, and what a claim does not ask for goes to the others. */
export class SharedCpu {
  askedCores = 0;
  weight = 0;
  readonly #held: Claim[] = [];
  readonly #cohorts: Cohort[] = [];
  #spare: Cohort | undefined;
  #soonest: Cohort | undefined;
  #sinceS = 0;
  readonly #timer = new Timer(() => this.#finishSoonest());

  constructor(
    private readonly engine: Engine,
    readonly cores: number,
    private readonly onChange: () => void,
  ) {}

  get isOverloaded(): boolean {
    return this.askedCores > this.cores + SLACK;
  }

  /** Gives `claim` its share until it is released. */
  hold(claim: Claim): void {
    this.#advance();
    claim.slot = this.#held.push(claim) - 1;
    this.#count(claim, 1);
  }

  /** Gives `claim` its share until it has had the equal of `seconds` with all its cores. */
  work(claim: Claim, seconds: number): void {
    this.#advance();
    const cohort = (claim.cohort = this.#cohortFor(claim.cores / claim.weight));
    cohort.claims.set(claim, cohort.virtualS + seconds);
    cohort.weight += claim.weight;
    this.#count(claim, 1);
  }

  /** Takes `claim` off, and returns the seconds of work that it had left. */
  release(claim: Claim): number {
    this.#advance();
    const { cohort } = claim;
    const leftS = cohort ? Math.max(0, cohort.claims.keyOf(claim) - cohort.virtualS) : 0;
    if (cohort) {
      cohort.claims.delete(claim);
      cohort.weight -= claim.weight;
      claim.cohort = undefined;
      if (cohort.claims.size === 0) {
        this.#cohorts[this.#cohorts.indexOf(cohort)] = this.#cohorts.at(-1)!;
        this.#cohorts.pop();
        this.#spare = cohort;
      }
    } else {
      const last = this.#held.pop()!;
      if (last !== claim) this.#held[(last.slot = claim.slot)] = last;
      claim.slot = -1;
    }
    this.#count(claim, -1);
    return leftS;
  }

  /** The cores that a unit of weight earns: each claim gets the less of that and what it asks. */
  level(): number {
    if (!this.isOverloaded) return Infinity;
    // Claims that ask for less than the level leave more to the rest, which raises it, until no more are satisfied.
    for (let level = 0; ;) {
      let cores = this.cores;
      let weight = 0;
      for (const cohort of this.#cohorts) {
        if (cohort.coresPerWeight <= level) cores -= cohort.coresPerWeight * cohort.weight;
        else weight += cohort.weight;
      }
      for (const claim of this.#held) {
        if (claim.cores <= level * claim.weight) cores -= claim.cores;
        else weight += claim.weight;
      }
      if (!(cores / weight > level)) return level;
      level = cores / weight;
    }
  }

  #cohortFor(coresPerWeight: number): Cohort {
    for (const cohort of this.#cohorts) if (cohort.coresPerWeight === coresPerWeight) return cohort;
    const cohort = this.#spare ?? new Cohort();
    this.#spare = undefined;
    cohort.coresPerWeight = coresPerWeight;
    cohort.weight = cohort.virtualS = 0;
    this.#cohorts.push(cohort);
    return cohort;
  }

  #advance(): void {
    const nowS = this.engine.nowS();
    if (nowS === this.#sinceS) return;
    for (const cohort of this.#cohorts) cohort.virtualS += (nowS - this.#sinceS) * cohort.pace;
    this.#sinceS = nowS;
  }

  #count(claim: Claim, sign: 1 | -1): void {
    const isIdle = this.#cohorts.length + this.#held.length === 0;
    this.askedCores = isIdle ? 0 : this.askedCores + sign * claim.cores;
    this.weight = isIdle ? 0 : this.weight + sign * claim.weight;
    const level = this.#cohorts.length ? this.level() : Infinity;
    let soonestS = Infinity;
    for (const cohort of this.#cohorts) {
      cohort.pace = cohort.coresPerWeight <= level ? 1 : level / cohort.coresPerWeight;
      const inS = (cohort.claims.firstKey - cohort.virtualS) / cohort.pace;
      if (inS >= soonestS) continue;
      soonestS = inS;
      this.#soonest = cohort;
    }
    this.engine.set(this.#timer, this.#sinceS + soonestS);
    this.onChange();
  }

  #finishSoonest(): void {
    const claim = this.#soonest!.claims.first!;
    this.release(claim);
    claim.workDone();
  }
}
