/**
 * Counts how often each whole number above 0 has been seen. A `Map` of a million numbers would do the same, but the
 * collector lets the heap grow to four times what it holds, and this table is outside the heap.
 */
export class Occurrences {
  /** Each number, and after it its count. */
  private slots = new Float64Array(2 * 7);
  private size = 0;

  /** Returns how often `mark` was seen before. */
  add(mark: number): number {
    if (this.size > 0.4 * this.slots.length) this.grow();
    const at = this.slotOf(mark);
    if (!this.slots[at]) this.size++;
    this.slots[at] = mark;
    return this.slots[at + 1]!++;
  }

  private slotOf(mark: number): number {
    const { slots } = this;
    let at = 2 * (mark % (slots.length / 2));
    while (slots[at] && slots[at] !== mark) at = (at + 2) % slots.length;
    return at;
  }

  private grow(): void {
    const old = this.slots;
    // An odd number of slots, so that all of a mark's bits choose among them.
    this.slots = new Float64Array(2 * (Math.floor(0.75 * old.length) | 1));
    for (let from = 0; from < old.length; from += 2) {
      if (!old[from]) continue;
      const to = this.slotOf(old[from]!);
      this.slots[to] = old[from]!;
      this.slots[to + 1] = old[from + 1]!;
    }
  }
}
