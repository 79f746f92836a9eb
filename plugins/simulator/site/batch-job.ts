import type { LabelledSpec } from 'mapek/plugin';
import type { Arrival } from '../../readers/index.js';
import { Guest } from './guest.js';

export interface JobOwner {
  readonly checkpointEveryS: number;
  /** Whether nothing holds on to the VM of a job that has left. */
  readonly forgetsVms: boolean;
  loadChanged(job: BatchJob): void;
  /** The job is paused, and waits for `save` and `resume`. */
  checkpointDue(job: BatchJob): void;
  workEnded(job: BatchJob): void;
}

/** How far a job had come at a checkpoint. */
const OUTSET = { doneS: 0, step: 0 };

/**
 * A batch job, or its part on one host. It has a set amount of work, in seconds at full speed, and its profile follows
 * that work: a job that gets half of the CPU that it asks for takes twice as long over each step.
 */
export class BatchJob extends Guest {
  /** All the parts of a job that is wider than a host, this one included. */
  gang: BatchJob[] | undefined = undefined;
  restarts = 0;
  /** Not 0 at first: with a whole number here, V8 would rebuild every job when the first one ends. */
  #doneS = NaN;
  #saved = OUTSET;

  constructor(private readonly owner: JobOwner) {
    super();
  }

  /** Makes it the part of `arrival` with so many cores. One that has left the site can take on another. */
  takeOn(arrival: Arrival, cores: number): this {
    const isAsGiven = cores === arrival.cores && arrival.frequencyGhz === undefined;
    this.become(arrival, isAsGiven ? arrival : partOf(arrival, cores), arrival.atS);
    this.restarts = this.#doneS = 0;
    this.#saved = OUTSET;
    return this;
  }

  get isDone(): boolean {
    return this.#doneS >= this.durationS;
  }

  resume(): void {
    this.cores = this.capped(this.load * this.vm.cores);
    this.venue!.grant(this, (this.#goalS - this.#doneS) / this.#pace);
  }

  pause(): boolean {
    if (!this.cpu) return false;
    this.#doneS = this.#goalS - this.cpu.release(this) * this.#pace;
    return true;
  }

  save(): void {
    this.#saved = { doneS: this.#doneS, step: this.step };
  }

  /** Loses the work done since the last checkpoint. */
  rollBack(): void {
    this.restarts++;
    this.#doneS = this.#saved.doneS;
    this.step = this.#saved.step;
  }

  protected override get mayReuseVm(): boolean {
    return this.owner.forgetsVms;
  }

  protected override workDone(): void {
    this.#doneS = this.#goalS;
    if (this.isDone) return this.owner.workEnded(this);
    if (this.#doneS >= this.stepEndS) {
      this.step++;
      this.owner.loadChanged(this);
    }
    if (this.#doneS >= this.#checkpointS) this.owner.checkpointDue(this);
    else this.resume();
  }

  /** Where the stretch of work that it is on ends. */
  get #goalS(): number {
    return Math.min(this.durationS, this.stepEndS, this.#checkpointS);
  }

  get #checkpointS(): number {
    return this.#saved.doneS + this.owner.checkpointEveryS;
  }

  /** The work that it does in a second in which it gets all its `cores`. */
  get #pace(): number {
    const { frequencyGhz } = this.traits;
    const speed = frequencyGhz ? (this.venue!.frequencyGhz ?? frequencyGhz) / frequencyGhz : 1;
    const wanted = this.load * this.vm.cores;
    return speed * (wanted > 0 ? this.cores / wanted : 1) * (1 - this.slowdown);
  }
}

/**
 * The VM for `cores` of a job's cores, with their share of its memory and disk. It takes cores of whatever speed: the
 * job's own frequency only says where its runtime was measured.
 */
export function partOf(arrival: Arrival, cores: number): LabelledSpec {
  const { name, kind, needs, recordedHost, memoryGib = 0, diskGib = 0 } = arrival;
  const share = cores / arrival.cores;
  return { name, kind, needs, recordedHost, cores, memoryGib: memoryGib * share, diskGib: diskGib * share };
}

/** A job's parts, or a lone guest. */
export const gangOf = (guest: Guest): Guest[] => (guest instanceof BatchJob && guest.gang) || [guest];
