import type { Policies, QueuedRequest } from 'mapek/plugin';
import { Heap } from '../heap.js';
import { BatchJob, gangOf } from './batch-job.js';
import type { Guest } from './guest.js';

interface QueueEntry {
  heapHandle: number;
  guest: Guest;
  request: QueuedRequest;
  rank: number;
  lane: Heap<QueueEntry>;
  laneKey: string;
}

interface LaneHead {
  heapHandle: number;
  lane: Heap<QueueEntry>;
}

/**
 * Guests that wait for room, in the policy's order. One that does not fit blocks those behind it in its lane. Jobs share
 * one lane. VMs, and jobs under greedy backfilling, have one for each size, so that only each lane's head is tried.
 */
export class WaitingQueue {
  /** The number of waiting batch jobs. The other guests are VMs whose host has failed. */
  jobs = 0;
  readonly #lanes = new Map<string, Heap<QueueEntry>>();
  readonly #heads = new Heap<LaneHead>();
  readonly #entries = new Map<Guest, QueueEntry>();

  constructor(private readonly policies: Policies) {}

  get size(): number {
    return this.#entries.size;
  }

  /** In the order in which they were added. */
  get guests(): Guest[] {
    return [...this.#entries.keys()];
  }

  /** The first job of the shared lane. */
  get head(): Guest | undefined {
    return this.#lanes.get('')?.first!.guest;
  }

  /** Returns true if `guest` is now at the head of its lane. */
  add(guest: Guest, nowS: number): boolean {
    const request = toRequest(guest);
    const { diskGib, needs, spread } = guest.vm;
    const hasOwnLane = this.policies.choice.backfill === true || !(guest instanceof BatchJob);
    const laneKey = hasOwnLane ? `${request.cores} ${request.memoryGib} ${diskGib} ${needs.join()} ${spread}` : '';
    const lane = this.#lanes.get(laneKey) ?? new Heap();
    const entry = { heapHandle: -1, guest, request, rank: 0, lane, laneKey };
    this.#rank(entry, nowS);
    this.#lanes.set(laneKey, lane);
    this.#entries.set(guest, entry);
    if (guest instanceof BatchJob) this.jobs++;
    return lane.first === entry;
  }

  /** Returns false if `guest` was not waiting. */
  delete(guest: Guest): boolean {
    const entry = this.#entries.get(guest);
    if (!entry) return false;
    entry.lane.delete(entry);
    if (entry.lane.size === 0) this.#lanes.delete(entry.laneKey);
    if (guest instanceof BatchJob) this.jobs--;
    return this.#entries.delete(guest);
  }

  /** Offers guests to `admit` in order, until the head of each lane has been refused. */
  serve(admit: (guest: Guest) => boolean, nowS: number): void {
    if (this.policies.order.isDynamic) for (const entry of this.#entries.values()) this.#rank(entry, nowS);
    const heads = this.#heads;
    const offer = (head: LaneHead): void => heads.set(head, head.lane.firstKey, head.lane.first!.guest.vm.serial);
    for (const lane of this.#lanes.values()) offer({ heapHandle: -1, lane });
    for (let head; (head = heads.first);) {
      const { guest } = head.lane.first!;
      if (admit(guest) && this.delete(guest) && head.lane.size > 0) offer(head);
      else heads.delete(head);
    }
  }

  /** The jobs behind the head that ask for at most `maxCores`, in the policy's order. */
  behindHead(maxCores: number): Guest[] {
    const found: QueueEntry[] = [];
    for (const entry of this.#entries.values()) {
      if (entry.request.cores <= maxCores && !entry.laneKey && entry !== entry.lane.first) found.push(entry);
    }
    return found.sort((a, b) => a.rank - b.rank || a.guest.vm.serial - b.guest.vm.serial).map(({ guest }) => guest);
  }

  #rank(entry: QueueEntry, nowS: number): void {
    entry.rank = this.policies.rank(entry.request, nowS);
    entry.lane.set(entry, entry.rank, entry.guest.vm.serial);
  }
}

function toRequest(guest: Guest): QueuedRequest {
  const { name, kind, arrivedS } = guest.vm;
  let [cores, memoryGib] = [0, 0];
  for (const { vm } of gangOf(guest)) {
    cores += vm.cores;
    memoryGib += vm.memoryGib;
  }
  return { name, kind, cores, memoryGib, arrivedS, estimateS: guest instanceof BatchJob ? guest.estimateS : undefined };
}
