/**
 * Counts how often each base64url digest has been seen. A `Map` would do the same, but the garbage collector lets the
 * heap grow to four times what it holds, and these tables are outside the heap.
 */
export class Occurrences {
  // Many small tables: a single one would stall the event loop each time that it grows.
  private readonly tables: CountTable[] = [];

  /** Returns how often `digest` was seen before. */
  add(digest: string): number {
    // Eight characters, whose codes lie between 45 and 122, make one exact number.
    let value = 0;
    for (let i = 1; i <= 8; i++) value = 80 * value + digest.charCodeAt(i) - 44;
    return (this.tables[digest.charCodeAt(0)] ??= new CountTable()).add(value);
  }
}

/** An open-addressing hash table that counts whole numbers above 0. */
class CountTable {
  /** Each number, and after it its count. */
  private slots = new Float64Array(2 * 7);
  private size = 0;

  /** Returns how often `value` was seen before. */
  add(value: number): number {
    if (this.size > 0.4 * this.slots.length) this.grow();
    const at = this.findSlot(value);
    if (!this.slots[at]) this.size++;
    this.slots[at] = value;
    return this.slots[at + 1]!++;
  }

  private findSlot(value: number): number {
    const { slots } = this;
    let at = 2 * (value % (slots.length / 2));
    while (slots[at] && slots[at] !== value) at = (at + 2) % slots.length;
    return at;
  }

  private grow(): void {
    const old = this.slots;
    // An odd number of slots, so that all of a value's bits choose among them.
    this.slots = new Float64Array(2 * (Math.floor(0.75 * old.length) | 1));
    for (let from = 0; from < old.length; from += 2) {
      if (!old[from]) continue;
      const to = this.findSlot(old[from]!);
      this.slots[to] = old[from]!;
      this.slots[to + 1] = old[from + 1]!;
    }
  }
}
