import type { Clock } from 'mapek/plugin';
import { Heap, type Ticketed } from './heap.js';

/** Something that happens at a set time. It can be set again and again. */
export interface Alarm extends Ticketed {
  fire(): void;
}

export class Timer implements Alarm {
  ticket = -1;

  constructor(readonly fire: () => void) {}

  get isSet(): boolean {
    return this.ticket >= 0;
  }
}

/** With this many timers, what they stand for no longer fits the processor's cache. */
const MANY_TIMERS = 4096;
const LOOK_AHEAD = 128;

/** A clock and a heap of timers. Timers of one instant fire in the order that they were set. */
export class Engine implements Clock {
  readonly #timers = new Heap<Alarm>();
  #nowS = NaN;
  /** How many steps are left of the batch that `foresee` was last shown. */
  #foreseen = 0;

  /** While many timers are set, `foresee` is shown them in small batches, each shortly before it fires. */
  constructor(
    startS = 0,
    private readonly foresee?: (soon: Alarm[]) => void,
  ) {
    this.#nowS = startS;
  }

  nowS(): number {
    return this.#nowS;
  }

  /** When the next timer fires; infinite if none is set. */
  get nextS(): number {
    return this.#timers.firstKey;
  }

  /** Sets or moves `timer`. A time in the past means now, and an infinite one never. */
  set<T extends Alarm>(timer: T, atS: number): T {
    if (Number.isNaN(atS)) throw new RangeError('A timer was set to a time that is not a number.');
    if (atS === Infinity) this.#timers.delete(timer);
    else this.#timers.set(timer, Math.max(atS, this.#nowS));
    return timer;
  }

  at(atS: number, action: () => void): Timer {
    return this.set(new Timer(action), atS);
  }

  after(delayS: number, action: () => void): Timer {
    return this.at(this.#nowS + delayS, action);
  }

  /** When a timer that is set will fire. */
  dueS(timer: Alarm): number {
    return this.#timers.keyOf(timer);
  }

  /** Timers that are set, in the order in which that was done. */
  inOrderSet<T extends Alarm>(timers: T[]): T[] {
    return timers.toSorted((a, b) => this.#timers.turnOf(a) - this.#timers.turnOf(b));
  }

  cancel(timer: Alarm | undefined): void {
    if (timer) this.#timers.delete(timer);
  }

  /** Fires the next timer, and says whether there was one. */
  step(): boolean {
    const timer = this.#timers.first;
    if (!timer) return false;
    if (this.foresee && this.#timers.size >= MANY_TIMERS && --this.#foreseen <= 0) this.#lookAhead();
    this.#nowS = this.#timers.firstKey;
    this.#timers.delete(timer);
    timer.fire();
    return true;
  }

  /** Fires every timer up to and including `untilS`, and moves the clock there. Without it, runs until none is left. */
  run(untilS = Infinity): void {
    while (this.#timers.firstKey <= untilS && this.step());
    if (untilS !== Infinity && untilS > this.#nowS) this.#nowS = untilS;
  }

  #lookAhead(): void {
    const soon = this.#timers.soonest(LOOK_AHEAD);
    this.#foreseen = soon.length;
    this.foresee!(soon);
  }
}
