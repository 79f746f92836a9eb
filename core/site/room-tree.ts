/** What a search asks of a host. */
export interface Wish {
  cpu: number;
  memoryGib: number;
  diskGib: number;
  inUse: boolean;
  /** The last word on a host that the tree could not rule out. */
  accepts(index: number): boolean;
}

/** Sums of fractions are allowed to be off by this much. */
export const SLACK = 1e-9;

const LAST_BAND = 29;
const IN_USE = 1 << 30;
const ANY_BAND = IN_USE - 1;
// A node's figures stand side by side.
const LEAST_CPU = 0;
const MOST_CPU = 1;
const MOST_MEMORY = 2;
const MOST_DISK = 3;
const FIGURES = 4;

/** Bands of free CPU are one unit wide up to 16, where well-packed hosts are, and widen from there. */
function bandOf(cpu: number): number {
  return cpu < 16 ? Math.max(0, Math.floor(cpu)) : Math.min(LAST_BAND, Math.floor(4 * Math.log2(cpu)));
}

/**
 * Finds hosts by their free room without looking at each. It is a binary tree over the hosts in their order, in which a
 * node knows the most room below it and which bands of free CPU occur there. Searches give the first of equal hosts, or -1.
 */
export class RoomTree {
  readonly #leaves: number;
  readonly #marks: Int32Array;
  readonly #figures: Float64Array;

  constructor(hosts: number) {
    this.#leaves = 2 ** Math.ceil(Math.log2(Math.max(hosts, 2)));
    this.#marks = new Int32Array(2 * this.#leaves);
    this.#figures = new Float64Array(2 * this.#leaves * FIGURES).map((_, i) =>
      i % FIGURES === LEAST_CPU ? Infinity : -Infinity,
    );
  }

  set(index: number, cpu: number, memoryGib: number, diskGib: number, inUse: boolean): void {
    this.#raise(index, (1 << bandOf(cpu)) | (inUse ? IN_USE : 0), cpu, cpu, memoryGib, diskGib);
  }

  hide(index: number): void {
    this.#raise(index, 0, Infinity, -Infinity, -Infinity, -Infinity);
  }

  /** The first host from index `from` on. */
  first(wish: Wish, from: number): number {
    if (from >= this.#leaves) return -1;
    for (let node = from ? this.#leaves + from : 1; node; node = this.#next(node)) {
      node = this.#descend(node, wish, ANY_BAND, Infinity, -Infinity);
      if (node >= this.#leaves && wish.accepts(node - this.#leaves)) return node - this.#leaves;
    }
    return -1;
  }

  tightest(wish: Wish): number {
    let bands = this.#marks[1]! & ANY_BAND & (-1 << bandOf(wish.cpu));
    for (; bands; bands &= bands - 1) {
      const found = this.#bestIn(bands & -bands, wish, true);
      if (found >= 0) return found;
    }
    return -1;
  }

  roomiest(wish: Wish): number {
    for (let band = LAST_BAND; band >= bandOf(wish.cpu); band--) {
      const found = this.#marks[1]! & (1 << band) ? this.#bestIn(1 << band, wish, false) : -1;
      if (found >= 0) return found;
    }
    return -1;
  }

  #bestIn(band: number, wish: Wish, isTightest: boolean): number {
    // No host of the band can be tighter than this.
    const floor = Math.max(wish.cpu + 2 * SLACK, band < 1 << 16 ? 31 - Math.clz32(band) : 0);
    let best = -1;
    let below = Infinity;
    let above = -Infinity;
    for (let node = 1; node; node = this.#next(node)) {
      node = this.#descend(node, wish, band, below, above);
      if (node < this.#leaves || !wish.accepts(node - this.#leaves)) continue;
      best = node - this.#leaves;
      const cpu = this.#figures[node * FIGURES + MOST_CPU]!;
      if (!isTightest) above = cpu;
      else if (cpu > floor) below = cpu;
      else break;
    }
    return best;
  }

  /** From `node` on in the order of hosts, the first leaf that may serve; 0 if there is none. */
  #descend(node: number, wish: Wish, bands: number, below: number, above: number): number {
    const marks = this.#marks;
    const figures = this.#figures;
    while (node) {
      const at = node * FIGURES;
      const mayServe =
        (marks[node]! & bands) !== 0 &&
        (!wish.inUse || (marks[node]! & IN_USE) !== 0) &&
        figures[at + MOST_CPU]! >= wish.cpu &&
        figures[at + MOST_CPU]! > above &&
        figures[at + LEAST_CPU]! < below &&
        figures[at + MOST_MEMORY]! >= wish.memoryGib &&
        figures[at + MOST_DISK]! >= wish.diskGib;
      if (!mayServe) node = this.#next(node);
      else if (node >= this.#leaves) break;
      else node *= 2;
    }
    return node;
  }

  /** The subtree to the right of this one; 0 if there is none. */
  #next(node: number): number {
    while (node & 1) node >>= 1;
    return node && node + 1;
  }

  /** Writes a leaf, and then its ancestors for as long as they change. */
  #raise(index: number, mark: number, leastCpu: number, mostCpu: number, memory: number, disk: number): void {
    const marks = this.#marks;
    const figures = this.#figures;
    for (let node = this.#leaves + index; node; node >>= 1) {
      const at = node * FIGURES;
      const isSame =
        marks[node] === mark &&
        figures[at + LEAST_CPU] === leastCpu &&
        figures[at + MOST_CPU] === mostCpu &&
        figures[at + MOST_MEMORY] === memory &&
        figures[at + MOST_DISK] === disk;
      if (isSame) return;
      marks[node] = mark;
      figures[at + LEAST_CPU] = leastCpu;
      figures[at + MOST_CPU] = mostCpu;
      figures[at + MOST_MEMORY] = memory;
      figures[at + MOST_DISK] = disk;
      const sibling = (node ^ 1) * FIGURES;
      mark |= marks[node ^ 1]!;
      leastCpu = Math.min(leastCpu, figures[sibling + LEAST_CPU]!);
      mostCpu = Math.max(mostCpu, figures[sibling + MOST_CPU]!);
      memory = Math.max(memory, figures[sibling + MOST_MEMORY]!);
      disk = Math.max(disk, figures[sibling + MOST_DISK]!);
    }
  }
}
