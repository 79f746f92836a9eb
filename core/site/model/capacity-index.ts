/** The free capacity that a search requires of a host, to within `EPSILON`. */
export interface ResourceRequest {
  cpu: number;
  memoryGib: number;
  diskGib: number;
  inUse: boolean;
  /** The exact check, for hosts that the index cannot rule out. */
  accepts(host: number): boolean;
}

/** Tolerance for rounding errors in sums of fractions. */
export const EPSILON = 1e-9;

const BANDS = 30;
const EXACT_BANDS = 16;
// Offsets within the record of one host, or of one block's bounds.
const CPU = 0;
const MEMORY = 1;
const DISK = 2;
const MIN_CPU = 3;
const STRIDE = 4;

/** Bands of free CPU are one unit wide at first, where well-packed hosts are, and widen from there. */
function bandOf(cpu: number): number {
  // A request for one core minus EPSILON must not fall into the band of full hosts.
  const lifted = cpu + 2 * EPSILON;
  return (lifted < EXACT_BANDS ? Math.max(0, lifted) : Math.min(BANDS - 1, 4 * Math.log2(lifted))) | 0;
}

const lowestBit = (bits: number): number => 31 - Math.clz32(bits & -bits);

/**
 * Finds hosts by their free room without looking at each. Every band of free CPU is a set of bits, one a host, in blocks
 * of 32, and each block has bounds on its members' room. An update only widens the bounds, in constant time; a
 * search that finds no match in a block recomputes them. Searches return the lowest index among equal hosts, or -1.
 */
export class CapacityIndex {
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
    this.#room = new Float64Array(hosts * STRIDE);
    this.#bandOf = new Int8Array(hosts).fill(-1);
    this.#inUse = new Int32Array(this.#blocks);
    this.#members = new Int32Array(BANDS * this.#blocks);
    this.#bounds = new Float64Array(BANDS * this.#blocks * STRIDE);
    this.#filled = new Int32Array(BANDS * this.#groups);
  }

  set(host: number, cpu: number, memoryGib: number, diskGib: number, inUse: boolean): void {
    this.hide(host);
    const band = (this.#bandOf[host] = bandOf(cpu));
    const block = band * this.#blocks + (host >> 5);
    const bit = 1 << host;
    this.#room[host * STRIDE + CPU] = cpu;
    this.#room[host * STRIDE + MEMORY] = memoryGib;
    this.#room[host * STRIDE + DISK] = diskGib;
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
  first(request: ResourceRequest, from: number): number {
    const none = this.#bandOf.length;
    let best = none;
    for (let band = bandOf(request.cpu - EPSILON); band < BANDS; band++) {
      const host = this.#sizes[band] ? this.#next(band, request, from, best, Infinity, -Infinity) : -1;
      if (host >= 0) best = host;
    }
    return best === none ? -1 : best;
  }

  tightest(request: ResourceRequest): number {
    let best = -1;
    for (let band = bandOf(request.cpu - EPSILON); band < BANDS && best < 0; band++) {
      if (this.#sizes[band] === 0) continue;
      const tightestPossible = Math.max(request.cpu + EPSILON, Math.min(band, EXACT_BANDS));
      for (let below = Infinity; below > tightestPossible; below = this.#room[best * STRIDE + CPU]!) {
        const host = this.#next(band, request, best + 1, this.#bandOf.length, below, -Infinity);
        if (host < 0) break;
        best = host;
      }
    }
    return best;
  }

  roomiest(request: ResourceRequest): number {
    let best = -1;
    for (let band = BANDS - 1; band >= bandOf(request.cpu - EPSILON) && best < 0; band--) {
      for (let above = -Infinity; this.#sizes[band]; above = this.#room[best * STRIDE + CPU]!) {
        const host = this.#next(band, request, best + 1, this.#bandOf.length, Infinity, above);
        if (host < 0) break;
        best = host;
      }
    }
    return best;
  }

  /** The first host of `band`, from `from` and before `end`, that satisfies the request and has CPU room between the two limits. */
  #next(band: number, request: ResourceRequest, from: number, end: number, below: number, above: number): number {
    const room = this.#room;
    const bounds = this.#bounds;
    for (let group = from >> 10; group << 10 < end; group++) {
      const skipped = group === from >> 10 ? (from >> 5) & 31 : 0;
      for (let filled = this.#filled[band * this.#groups + group]! & (-1 << skipped); filled; filled &= filled - 1) {
        const first = (group << 10) + (lowestBit(filled) << 5);
        const block = band * this.#blocks + (first >> 5);
        if (first >= end) return -1;
        if (!mayServe(bounds, block * STRIDE, request, above) || bounds[block * STRIDE + MIN_CPU]! >= below) continue;
        let members = this.#members[block]! & (-1 << Math.max(0, from - first));
        if (request.inUse) members &= this.#inUse[first >> 5]!;
        if (members === 0) continue;
        for (; members; members &= members - 1) {
          const host = first + lowestBit(members);
          if (host >= end) return -1;
          const isBetter = mayServe(room, host * STRIDE, request, above) && room[host * STRIDE + CPU]! < below;
          if (isBetter && request.accepts(host)) return host;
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
    const at = block * STRIDE;
    const cpu = this.#room[host * STRIDE + CPU]!;
    const memoryGib = this.#room[host * STRIDE + MEMORY]!;
    const diskGib = this.#room[host * STRIDE + DISK]!;
    if (isFirst || cpu < bounds[at + MIN_CPU]!) bounds[at + MIN_CPU] = cpu;
    if (isFirst || cpu > bounds[at + CPU]!) bounds[at + CPU] = cpu;
    if (isFirst || memoryGib > bounds[at + MEMORY]!) bounds[at + MEMORY] = memoryGib;
    if (isFirst || diskGib > bounds[at + DISK]!) bounds[at + DISK] = diskGib;
  }
}

function mayServe(figures: Float64Array, at: number, request: ResourceRequest, above: number): boolean {
  const cpu = figures[at + CPU]!;
  return (
    cpu >= request.cpu - EPSILON &&
    cpu > above &&
    figures[at + MEMORY]! >= request.memoryGib - EPSILON &&
    figures[at + DISK]! >= request.diskGib - EPSILON
  );
}
