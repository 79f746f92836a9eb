import type { Clock } from 'mapek/plugin';
import { Heap, type HeapMember } from './heap.js';

/** An event with a due time. The same object can be scheduled repeatedly. */
export interface ScheduledEvent extends HeapMember {
  fire(): void;
}

export class Timer implements ScheduledEvent {
  heapHandle = -1;

  constructor(readonly fire: () => void) {}

  get isSet(): boolean {
    return this.heapHandle >= 0;
  }
}

/** With this many timers, their objects no longer fit the CPU cache. */
const MANY_TIMERS = 4096;
const LOOK_AHEAD = 48;

/** A clock and a heap of timers. Timers of one instant fire in the order that they were set. */
export class Engine implements Clock {
  readonly #timers = new Heap<ScheduledEvent>();
  #nowS = NaN;
  /** The steps that remain of the batch last passed to `prefetch`. */
  #prefetched = 0;

  /** While many timers are set, `prefetch` is called with small batches of those that will fire soon. */
  constructor(
    startS = 0,
    private readonly prefetch?: (soon: ScheduledEvent[]) => void,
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
  set<T extends ScheduledEvent>(timer: T, atS: number): T {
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
  dueS(timer: ScheduledEvent): number {
    return this.#timers.keyOf(timer);
  }

  /** Sorts scheduled timers into the order in which they were set. */
  sortBySetOrder<T extends ScheduledEvent>(timers: T[]): T[] {
    return timers.toSorted((a, b) => this.#timers.sequenceOf(a) - this.#timers.sequenceOf(b));
  }

  cancel(timer: ScheduledEvent | undefined): void {
    if (timer) this.#timers.delete(timer);
  }

  /** Fires the next timer, and returns false if there is none. */
  step(): boolean {
    const timer = this.#timers.first;
    if (!timer) return false;
    if (this.prefetch && this.#timers.size >= MANY_TIMERS && --this.#prefetched <= 0) this.#lookAhead();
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
    this.#prefetched = soon.length;
    this.prefetch!(soon);
  }
}
