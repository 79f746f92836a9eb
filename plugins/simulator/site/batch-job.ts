import type { VmSpec } from '../../../core/index.js';
import type { Arrival } from '../../../descriptors/index.js';
import { Guest } from './guest.js';

export interface JobOwner {
  readonly checkpointEveryS: number;
  loadChanged(job: BatchJob): void;
  /** The job is paused, and waits for `save` and `resume`. */
  checkpointDue(job: BatchJob): void;
  workEnded(job: BatchJob): void;
}

/**
 * A batch job, or its part on one host. It has a set amount of work, in seconds at full speed, and its profile follows
 * that work: a job that gets half of the CPU that it asks for takes twice as long over each step.
 */
export class BatchJob extends Guest {
  /** All the parts of a job that is wider than a host, this one included. */
  gang: BatchJob[] | undefined = undefined;
  restarts = 0;
  #doneS = 0;
  #savedS = 0;
  #savedStep = 0;
  /** Where the stretch of work that it is on ends. */
  #goalS = 0;
  #pace = 1;

  constructor(private readonly owner: JobOwner) {
    super();
  }

  /** Makes it the part of `arrival` with so many cores. One that has left the site can take on another. */
  takeOn(arrival: Arrival, cores: number): this {
    const isAsGiven = cores === arrival.cores && arrival.frequencyGhz === undefined;
    this.become(arrival, isAsGiven ? arrival : partOf(arrival, cores), arrival.atS);
    this.restarts = this.#doneS = this.#savedS = this.#savedStep = 0;
    return this;
  }

  get isDone(): boolean {
    return this.#doneS >= this.durationS;
  }

  resume(): void {
    const hostGhz = this.venue!.frequencyGhz;
    const { frequencyGhz } = this.traits;
    const wanted = this.load * this.vm.cores;
    this.cores = this.capped(wanted);
    const speed = hostGhz && frequencyGhz ? hostGhz / frequencyGhz : 1;
    this.#pace = speed * (wanted > 0 ? this.cores / wanted : 1) * (1 - this.slowdown);
    this.#goalS = Math.min(this.durationS, this.stepEndS, this.#savedS + this.owner.checkpointEveryS);
    this.venue!.grant(this, (this.#goalS - this.#doneS) / this.#pace);
  }

  pause(): boolean {
    if (!this.cpu) return false;
    this.#doneS = this.#goalS - this.cpu.release(this) * this.#pace;
    return true;
  }

  save(): void {
    this.#savedS = this.#doneS;
    this.#savedStep = this.step;
  }

  /** Loses the work done since the last checkpoint. */
  rollBack(): void {
    this.restarts++;
    this.#doneS = this.#savedS;
    this.step = this.#savedStep;
  }

  protected override workDone(): void {
    this.#doneS = this.#goalS;
    if (this.isDone) return this.owner.workEnded(this);
    if (this.#doneS >= this.stepEndS) {
      this.step++;
      this.owner.loadChanged(this);
    }
    if (this.#doneS >= this.#savedS + this.owner.checkpointEveryS) this.owner.checkpointDue(this);
    else this.resume();
  }
}

/**
 * The VM for `cores` of a job's cores, with their share of its memory and disk. It takes cores of whatever speed: the
 * job's own frequency only says where its runtime was measured.
 */
export function partOf(arrival: Arrival, cores: number): VmSpec {
  const { name, kind, needs, recordedHost, memoryGib = 0, diskGib = 0 } = arrival;
  const share = cores / arrival.cores;
  return { name, kind, needs, recordedHost, cores, memoryGib: memoryGib * share, diskGib: diskGib * share };
}

/** A job's parts, or a lone guest. */
export const gangOf = (guest: Guest): Guest[] => (guest instanceof BatchJob && guest.gang) || [guest];
