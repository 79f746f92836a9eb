import type { LabelledSpec } from 'mapek/plugin';
import type { Arrival } from '../../readers/index.js';
import { Guest } from './guest.js';

export interface JobOwner {
  readonly checkpointEveryS: number;
  /** True if no policy keeps a reference to the VM of a finished job. */
  readonly reusesVms: boolean;
  loadChanged(job: BatchJob): void;
  /** The job is paused, and waits for `save` and `resume`. */
  checkpointDue(job: BatchJob): void;
  workEnded(job: BatchJob): void;
}

/** The restart point of a job that has had no checkpoint and no failure. */
const FRESH = { doneS: 0, step: 0, restarts: 0 };

/**
 * A batch job, or its part on one host. It has a set amount of work, in seconds at full speed, and its profile follows
 * that work: a job that gets half of the CPU that it asks for takes twice as long over each step.
 */
export class BatchJob extends Guest {
  /** All the parts of a job that is wider than a host, this one included. */
  gang: BatchJob[] | undefined = undefined;
  /** When EASY backfilling expects it to have freed its host. */
  expectedEndS: number | undefined = undefined;
  #estimateS: number | undefined = undefined;
  /** Starts as NaN so that V8 stores a double from the outset, and need not migrate every job's layout later. */
  #doneS = NaN;
  #restartPoint = FRESH;

  constructor(private readonly owner: JobOwner) {
    super();
  }

  /** Initialises it as the part of `arrival` that has `cores`. A finished job's object can be reused. */
  assign(arrival: Arrival, cores: number): this {
    const isAsGiven = cores === arrival.cores && arrival.frequencyGhz === undefined;
    this.initialise(arrival, isAsGiven ? arrival : partOf(arrival, cores), arrival.atS);
    this.#estimateS = arrival.estimateS;
    this.#doneS = 0;
    this.#restartPoint = FRESH;
    return this;
  }

  /** The runtime estimate that the queue uses. */
  get estimateS(): number {
    return this.#estimateS ?? this.durationS;
  }

  get restarts(): number {
    return this.#restartPoint.restarts;
  }

  get isDone(): boolean {
    return this.#doneS >= this.durationS;
  }

  resume(): void {
    this.cores = this.capped(this.load * this.vm.cores);
    this.node!.grant(this, (this.goalS - this.#doneS) / this.pace);
  }

  pause(): boolean {
    if (!this.cpu) return false;
    this.#doneS = this.goalS - this.cpu.release(this) * this.pace;
    return true;
  }

  save(): void {
    this.#restartPoint = { doneS: this.#doneS, step: this.step, restarts: this.restarts };
  }

  /** Loses the work done since the last checkpoint. */
  rollBack(): void {
    this.#restartPoint = { ...this.#restartPoint, restarts: this.restarts + 1 };
    this.#doneS = this.#restartPoint.doneS;
    this.step = this.#restartPoint.step;
  }

  protected override get mayReuseVm(): boolean {
    return this.owner.reusesVms;
  }

  protected override workDone(): void {
    this.#doneS = this.goalS;
    if (this.isDone) return this.owner.workEnded(this);
    if (this.#doneS >= this.stepEndS) {
      this.step++;
      this.owner.loadChanged(this);
    }
    if (this.#doneS >= this.checkpointS) this.owner.checkpointDue(this);
    else this.resume();
  }

  /** The amount of work at which its next event is due. */
  private get goalS(): number {
    return Math.min(this.durationS, this.stepEndS, this.checkpointS);
  }

  private get checkpointS(): number {
    return this.#restartPoint.doneS + this.owner.checkpointEveryS;
  }

  /** The work that it does in a second in which it gets all its `cores`. */
  private get pace(): number {
    const { frequencyGhz } = this.traits;
    const speed = frequencyGhz ? (this.node!.frequencyGhz ?? frequencyGhz) / frequencyGhz : 1;
    const wanted = this.load * this.vm.cores;
    return speed * (wanted > 0 ? this.cores / wanted : 1) * (1 - this.slowdown);
  }
}

/**
 * The VM for `cores` of a job's cores, with their share of its memory and disk. It accepts cores of any speed, since
 * the job's `frequencyGhz` only says where its runtime was measured.
 */
export function partOf(arrival: Arrival, cores: number): LabelledSpec {
  const { name, kind, needs, recordedHost, spread, spreadBy, weight, capCores, memoryGib = 0, diskGib = 0 } = arrival;
  const share = cores / arrival.cores;
  const size = { cores, memoryGib: memoryGib * share, diskGib: diskGib * share };
  return { name, kind, needs, recordedHost, spread, spreadBy, weight, capCores, ...size };
}

/** A job's parts, or else the guest alone. */
export const gangOf = (guest: Guest): Guest[] => (guest instanceof BatchJob && guest.gang) || [guest];

/** Like a loop over `gangOf`, without making a list for each guest that is alone. */
export function forEachPart(guest: Guest, action: (part: Guest) => void): void {
  if (guest instanceof BatchJob && guest.gang) for (const part of guest.gang) action(part);
  else action(guest);
}
