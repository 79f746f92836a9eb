import type { Arrival } from '../../readers/index.js';

interface BlockedJob {
  arrival: Arrival;
  parentsLeft: number;
}

/** Holds jobs back until those that they come `after` have finished. */
export class Precedence {
  /** How many jobs are held back. */
  size = 0;
  readonly #finished = new Set<string>();
  readonly #children = new Map<string, BlockedJob[]>();

  /** A job that is held back. */
  get anyBlocked(): Arrival | undefined {
    return this.#children.values().next().value?.[0]!.arrival;
  }

  /** Returns true if `arrival` must wait, in which case `release` returns it later. */
  holds(arrival: Arrival): boolean {
    const parents = (arrival.after ?? []).filter((name) => !this.#finished.has(name));
    const blocked = { arrival, parentsLeft: parents.length };
    for (const name of parents) {
      if (!this.#children.get(name)?.push(blocked)) this.#children.set(name, [blocked]);
    }
    if (parents.length > 0) this.size++;
    return parents.length > 0;
  }

  /** Marks `name` as finished, and returns the jobs that are now ready. */
  release(name: string): Arrival[] {
    const children = this.#children.get(name) ?? [];
    this.#finished.add(name);
    this.#children.delete(name);
    const ready = children.filter((child) => --child.parentsLeft === 0);
    this.size -= ready.length;
    return ready.map(({ arrival }) => arrival);
  }
}
