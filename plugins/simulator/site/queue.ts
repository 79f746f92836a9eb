import type { PolicyChoice, Random } from 'mapek/plugin';
import { Heap } from '../heap.js';
import { BatchJob, gangOf } from './batch-job.js';
import type { Guest } from './guest.js';

const coresOf = (guest: Guest): number => gangOf(guest).reduce((sum, { vm }) => sum + vm.cores, 0);

interface Waiter {
  ticket: number;
  guest: Guest;
  lane: string;
}

/**
 * Guests that wait for room. One that does not fit holds up those behind it in its lane. There is one lane, or with
 * `backfill` one for each size, so that serving the queue never costs a try for every guest in it.
 */
export class WaitingQueue {
  /** How many are batch jobs, rather than VMs whose host has failed. */
  jobs = 0;
  readonly #lanes = new Map<string, Heap<Waiter>>();
  readonly #heads = new Heap<{ ticket: number; heap: Heap<Waiter> }>();
  readonly #waiters = new Map<Guest, Waiter>();
  readonly #rankOf: (guest: Guest) => number;
  readonly #backfills: boolean;

  constructor({ order = 'arrival', backfill = false }: PolicyChoice, random: Random) {
    this.#backfills = backfill;
    this.#rankOf = {
      arrival: (guest: Guest) => guest.vm.serial,
      random,
      // By cores, and among equals by memory.
      largest: (guest: Guest) => -coresOf(guest) + 1e-6 / (1 + guest.vm.memoryGib),
    }[order];
  }

  get size(): number {
    return this.#waiters.size;
  }

  get oldestJob(): Guest | undefined {
    return [...this.#waiters.keys()].find((guest) => guest instanceof BatchJob);
  }

  /** Says whether `guest` is now at the head of its lane, and so worth a try. */
  add(guest: Guest): boolean {
    const { memoryGib, diskGib, needs } = guest.vm;
    const lane = this.#backfills ? `${coresOf(guest)} ${memoryGib} ${diskGib} ${needs.join()}` : '';
    const heap = this.#lanes.get(lane) ?? new Heap();
    const waiter = { ticket: -1, guest, lane };
    heap.set(waiter, this.#rankOf(guest));
    this.#lanes.set(lane, heap);
    this.#waiters.set(guest, waiter);
    if (guest instanceof BatchJob) this.jobs++;
    return heap.first === waiter;
  }

  /** Says whether `guest` was waiting. */
  delete(guest: Guest): boolean {
    const waiter = this.#waiters.get(guest);
    if (!waiter) return false;
    const heap = this.#lanes.get(waiter.lane)!;
    heap.delete(waiter);
    if (heap.size === 0) this.#lanes.delete(waiter.lane);
    if (guest instanceof BatchJob) this.jobs--;
    return this.#waiters.delete(guest);
  }

  /** Offers guests to `admit` in order, until the head of each lane has been refused. */
  serve(admit: (guest: Guest) => boolean): void {
    const heads = this.#heads;
    for (const heap of this.#lanes.values()) heads.set({ ticket: -1, heap }, heap.firstKey);
    for (let head; (head = heads.first);) {
      const { guest } = head.heap.first!;
      if (admit(guest) && this.delete(guest) && head.heap.size > 0) heads.set(head, head.heap.firstKey);
      else heads.delete(head);
    }
  }
}
