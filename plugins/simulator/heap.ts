/** A heap writes each member's place into it, so that the member can be moved or taken out. It is -1 outside. */
export interface Slotted {
  slot: number;
}

/** A priority queue, least key first, in which equal keys leave in the order that they were set. */
export class Heap<T extends Slotted> {
  readonly #members: T[] = [];
  /** For each member its key, and then its turn. */
  readonly #keys: number[] = [];
  #turns = 0;

  get size(): number {
    return this.#members.length;
  }

  /** In no particular order. */
  get members(): readonly T[] {
    return this.#members;
  }

  get first(): T | undefined {
    return this.#members.length ? this.#members[0] : undefined;
  }

  get firstKey(): number {
    return this.#members.length ? this.#keys[0]! : Infinity;
  }

  keyOf(member: T): number {
    return this.#keys[2 * member.slot]!;
  }

  /** Adds `member`, or moves it if it is already here. */
  set(member: T, key: number): void {
    if (member.slot < 0) {
      member.slot = this.#members.push(member) - 1;
      this.#keys.push(key, key);
    }
    this.#settle(member.slot, member, key, this.#turns++);
  }

  delete(member: T): void {
    const { slot } = member;
    if (slot < 0) return;
    member.slot = -1;
    const last = this.#members.pop()!;
    const turn = this.#keys.pop()!;
    const key = this.#keys.pop()!;
    if (last !== member) this.#settle(slot, last, key, turn);
  }

  /** Moves the hole at `slot` up or down to where `member` belongs. */
  #settle(slot: number, member: T, key: number, turn: number): void {
    const members = this.#members;
    const keys = this.#keys;
    for (let isRising = true; ;) {
      let next = (slot - 1) >> 1;
      if (!isRising || next < 0 || precedes(keys[2 * next]!, keys[2 * next + 1]!, key, turn)) {
        isRising = false;
        next = 2 * slot + 1;
        if (next >= members.length) break;
        const at = 2 * next;
        if (next + 1 < members.length && precedes(keys[at + 2]!, keys[at + 3]!, keys[at]!, keys[at + 1]!)) next++;
        if (precedes(key, turn, keys[2 * next]!, keys[2 * next + 1]!)) break;
      }
      (members[slot] = members[next]!).slot = slot;
      keys[2 * slot] = keys[2 * next]!;
      keys[2 * slot + 1] = keys[2 * next + 1]!;
      slot = next;
    }
    (members[slot] = member).slot = slot;
    keys[2 * slot] = key;
    keys[2 * slot + 1] = turn;
  }
}

function precedes(key: number, turn: number, otherKey: number, otherTurn: number): boolean {
  return key < otherKey || (key === otherKey && turn < otherTurn);
}
