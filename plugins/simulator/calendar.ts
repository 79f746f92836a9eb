// Offsets within the record of one handle.
const KEY = 0;
const NEXT = 1;
const PREVIOUS = 2;
const STRIDE = 3;

export const NONE = -1;
const SAMPLES = 64;
/** The buckets reach this many times as far as the lowest quarter of the keys, so that each holds about two. */
const REACH = 8;

/**
 * A calendar queue. It sorts handles by their keys into buckets of equal width, in constant time, and gives the buckets
 * back in order. A bucket is an unsorted, doubly linked list. The last one holds all the keys beyond the others.
 */
export class Calendar {
  #records = new Float64Array(0);
  /** The first handle of each bucket. */
  #heads = new Int32Array(0);
  #lastBucket = 0;
  #origin = NaN;
  #bucketsPerUnit = NaN;
  /** The buckets before this one have been taken. */
  #nextBucket = 0;

  /** Empties the calendar, fits its buckets to `keys`, and makes room for the handles below `capacity`. */
  reset(keys: readonly number[], capacity: number): void {
    if (this.#heads.length < capacity) {
      this.#heads = new Int32Array(2 * capacity);
      this.#records = new Float64Array(2 * capacity * STRIDE);
    }
    const sample = Float64Array.from({ length: SAMPLES }, (_, i) => keys[Math.floor((i * keys.length) / SAMPLES)]!);
    const quartile = sample.sort()[SAMPLES / 4]!;
    this.#origin = keys.reduce((least, key) => Math.min(least, key));
    this.#bucketsPerUnit = Math.min(keys.length / REACH / (quartile - this.#origin), Number.MAX_VALUE);
    this.#lastBucket = keys.length;
    this.#nextBucket = 0;
    this.#heads.fill(NONE, 0, keys.length + 1);
  }

  /** Returns false, and adds nothing, if the key's bucket has been taken. */
  add(handle: number, key: number): boolean {
    const bucket = this.#bucketOf(key);
    if (bucket < this.#nextBucket) return false;
    const records = this.#records;
    const head = this.#heads[bucket]!;
    records[handle * STRIDE + KEY] = key;
    records[handle * STRIDE + NEXT] = head;
    records[handle * STRIDE + PREVIOUS] = NONE;
    if (head !== NONE) records[head * STRIDE + PREVIOUS] = handle;
    this.#heads[bucket] = handle;
    return true;
  }

  delete(handle: number): void {
    const records = this.#records;
    const next = this.after(handle);
    const previous = records[handle * STRIDE + PREVIOUS]! | 0;
    if (previous === NONE) this.#heads[this.#bucketOf(this.keyOf(handle))] = next;
    else records[previous * STRIDE + NEXT] = next;
    if (next !== NONE) records[next * STRIDE + PREVIOUS] = previous;
  }

  keyOf(handle: number): number {
    return this.#records[handle * STRIDE + KEY]!;
  }

  /** The next handle in the same bucket, or `NONE`. */
  after(handle: number): number {
    return this.#records[handle * STRIDE + NEXT]! | 0;
  }

  /** Takes the next bucket that has handles, and returns its first. Returns `NONE` if only the last bucket is left. */
  takeBucket(): number {
    let head = NONE;
    while (head === NONE && this.#nextBucket < this.#lastBucket) head = this.#heads[this.#nextBucket++]!;
    return head;
  }

  /** The handles of the next `count` buckets that have any, in no order. */
  peek(count: number): number[] {
    const handles: number[] = [];
    for (let bucket = this.#nextBucket; bucket < this.#lastBucket && handles.length < count; bucket++) {
      if (this.#heads[bucket] !== NONE) handles.push(this.#heads[bucket]!);
    }
    // Following all the lists together lets their cache misses overlap.
    for (const handle of handles) if (this.after(handle) !== NONE) handles.push(this.after(handle));
    return handles;
  }

  #bucketOf(key: number): number {
    const bucket = (key - this.#origin) * this.#bucketsPerUnit;
    return bucket < 0 ? 0 : bucket < this.#lastBucket ? bucket | 0 : this.#lastBucket;
  }
}
