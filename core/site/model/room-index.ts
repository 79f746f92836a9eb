/** What a search asks of a host. */
export interface Wish {
  cpu: number;
  memoryGib: number;
  diskGib: number;
  inUse: boolean;
  /** The last word on a host that the index could not rule out. */
  accepts(host: number): boolean;
}

/** Sums of fractions are allowed to be off by this much. */
export const SLACK = 1e-9;

const BANDS = 30;
const EXACT_BANDS = 16;
// A host's room, and a block's bounds on it, stand side by side.
const CPU = 0;
const MEMORY = 1;
const DISK = 2;
const LEAST_CPU = 3;
const FIGURES = 4;

/** Bands of free CPU are one unit wide at first, where well-packed hosts are, and widen from there. */
function bandOf(cpu: number): number {
  // A wish for one core, less the slack, must not be sent through the band of full hosts.
  const lifted = cpu + 2 * SLACK;
  return (lifted < EXACT_BANDS ? Math.max(0, lifted) : Math.min(BANDS - 1, 4 * Math.log2(lifted))) | 0;
}

const lowestBit = (bits: number): number => 31 - Math.clz32(bits & -bits);

/**
 * Finds hosts by their free room without looking at each. Every band of free CPU is a set of bits, one a host, in blocks
 * of 32, and each block has bounds on its members' room. A change only widens the bounds, which takes constant time; a
 * search that they mislead tightens them. Searches give the first of equal hosts, or -1.
 */
export class RoomIndex {
  readonly #blocks: number;
  readonly #groups: number;
  readonly #room: Float64Array;
  readonly #bandOf: Int8Array;
  readonly #inUse: Int32Array;
  /** By band and block. */
  readonly #members: Int32Array;
  readonly #bounds: Float64Array;
  /** By band and group of 32 blocks, which blocks have members. */
  readonly #filled: Int32Array;
  readonly #sizes = new Int32Array(BANDS);

  constructor(hosts: number) {
    this.#groups = Math.ceil(hosts / 1024);
    this.#blocks = 32 * this.#groups;
    this.#room = new Float64Array(hosts * FIGURES);
    this.#bandOf = new Int8Array(hosts).fill(-1);
    this.#inUse = new Int32Array(this.#blocks);
    this.#members = new Int32Array(BANDS * this.#blocks);
    this.#bounds = new Float64Array(BANDS * this.#blocks * FIGURES);
    this.#filled = new Int32Array(BANDS * this.#groups);
  }

  set(host: number, cpu: number, memoryGib: number, diskGib: number, inUse: boolean): void {
    this.hide(host);
    const band = (this.#bandOf[host] = bandOf(cpu));
    const block = band * this.#blocks + (host >> 5);
    const bit = 1 << host;
    this.#room[host * FIGURES + CPU] = cpu;
    this.#room[host * FIGURES + MEMORY] = memoryGib;
    this.#room[host * FIGURES + DISK] = diskGib;
    this.#widen(block, host, this.#members[block] === 0);
    this.#inUse[host >> 5] = (this.#inUse[host >> 5]! & ~bit) | (inUse ? bit : 0);
    this.#members[block]! |= bit;
    this.#filled[block >> 5]! |= 1 << block;
    this.#sizes[band]!++;
  }

  hide(host: number): void {
    const band = this.#bandOf[host]!;
    if (band < 0) return;
    const block = band * this.#blocks + (host >> 5);
    if ((this.#members[block]! &= ~(1 << host)) === 0) this.#filled[block >> 5]! &= ~(1 << block);
    this.#sizes[band]!--;
    this.#bandOf[host] = -1;
  }

  /** The first host from index `from` on. */
  first(wish: Wish, from: number): number {
    const none = this.#bandOf.length;
    let best = none;
    for (let band = bandOf(wish.cpu); band < BANDS; band++) {
      const host = this.#sizes[band] ? this.#next(band, wish, from, best, Infinity, -Infinity) : -1;
      if (host >= 0) best = host;
    }
    return best === none ? -1 : best;
  }

  tightest(wish: Wish): number {
    let best = -1;
    for (let band = bandOf(wish.cpu); band < BANDS && best < 0; band++) {
      if (this.#sizes[band] === 0) continue;
      const tightestPossible = Math.max(wish.cpu + 2 * SLACK, Math.min(band, EXACT_BANDS));
      for (let below = Infinity; below > tightestPossible; below = this.#room[best * FIGURES + CPU]!) {
        const host = this.#next(band, wish, best + 1, this.#bandOf.length, below, -Infinity);
        if (host < 0) break;
        best = host;
      }
    }
    return best;
  }

  roomiest(wish: Wish): number {
    let best = -1;
    for (let band = BANDS - 1; band >= bandOf(wish.cpu) && best < 0; band--) {
      for (let above = -Infinity; this.#sizes[band]; above = this.#room[best * FIGURES + CPU]!) {
        const host = this.#next(band, wish, best + 1, this.#bandOf.length, Infinity, above);
        if (host < 0) break;
        best = host;
      }
    }
    return best;
  }

  /** The first host of `band`, from `from` and before `end`, that serves and has CPU room between the two limits. */
  #next(band: number, wish: Wish, from: number, end: number, below: number, above: number): number {
    const room = this.#room;
    const bounds = this.#bounds;
    for (let group = from >> 10; group << 10 < end; group++) {
      const skipped = group === from >> 10 ? (from >> 5) & 31 : 0;
      for (let filled = this.#filled[band * this.#groups + group]! & (-1 << skipped); filled; filled &= filled - 1) {
        const first = (group << 10) + (lowestBit(filled) << 5);
        const block = band * this.#blocks + (first >> 5);
        if (first >= end) return -1;
        if (!mayServe(bounds, block * FIGURES, wish, above) || bounds[block * FIGURES + LEAST_CPU]! >= below) continue;
        let members = this.#members[block]! & (-1 << Math.max(0, from - first));
        if (wish.inUse) members &= this.#inUse[first >> 5]!;
        if (members === 0) continue;
        for (; members; members &= members - 1) {
          const host = first + lowestBit(members);
          if (host >= end) return -1;
          const isBetter = mayServe(room, host * FIGURES, wish, above) && room[host * FIGURES + CPU]! < below;
          if (isBetter && wish.accepts(host)) return host;
        }
        this.#tighten(block, first);
      }
    }
    return -1;
  }

  #tighten(block: number, first: number): void {
    const all = this.#members[block]!;
    for (let members = all; members; members &= members - 1) {
      this.#widen(block, first + lowestBit(members), members === all);
    }
  }

  #widen(block: number, host: number, isFirst: boolean): void {
    const bounds = this.#bounds;
    const at = block * FIGURES;
    for (let figure = CPU; figure <= DISK; figure++) {
      const room = this.#room[host * FIGURES + figure]!;
      if (isFirst || room > bounds[at + figure]!) bounds[at + figure] = room;
      if (figure === CPU && (isFirst || room < bounds[at + LEAST_CPU]!)) bounds[at + LEAST_CPU] = room;
    }
  }
}

function mayServe(figures: Float64Array, at: number, wish: Wish, above: number): boolean {
  const cpu = figures[at + CPU]!;
  return (
    cpu >= wish.cpu && cpu > above && figures[at + MEMORY]! >= wish.memoryGib && figures[at + DISK]! >= wish.diskGib
  );
}
