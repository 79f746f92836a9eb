/** A heap gives each member a ticket, by which it can be moved or taken out. It is -1 outside. */
export interface Ticketed {
  ticket: number;
}

/** Four children a place halve the depth, and their keys share a line of the processor's cache. */
const WIDTH = 4;
/** A tree of this size stays in that cache. */
const SMALL_TREE = 1024;
/** Of many members, about one in this many is in the tree. */
const SAMPLES = 64;

/**
 * A priority queue, least key first, in which equal keys leave in the order that they were set. Keys are finite.
 *
 * With many members, trips to memory cost more than comparisons. So sifting moves only numbers, and only the members up
 * to a horizon are sorted into the tree. The others wait in a plain list, which is swept when the tree runs out.
 */
export class Heap<T extends Ticketed> {
  size = 0;
  #treeSize = 0;
  #treeLimit = SMALL_TREE;
  #horizon = Infinity;
  #sweeps = 0;
  #nextTurn = 0;
  /** These two are by place in the tree. Infinite keys follow the last, so that each place has all its children. */
  readonly #keys = [Infinity, Infinity, Infinity, Infinity];
  readonly #tickets: number[] = [];
  /** These four are by ticket. A member has either a place, or a finite key beyond the horizon. */
  readonly #members: (T | undefined)[] = [];
  readonly #turns: number[] = [];
  readonly #places: number[] = [];
  readonly #farKeys: number[] = [];
  readonly #freeTickets: number[] = [];

  get first(): T | undefined {
    return this.size ? this.#members[this.#tickets[0]!] : undefined;
  }

  get firstKey(): number {
    return this.#keys[0]!;
  }

  /** Roughly the `count` members that leave next, in no order. The heap must not be empty. */
  soonest(count: number): T[] {
    const limit = this.firstKey + (this.#horizon - this.firstKey) * Math.min(1, count / this.#treeSize);
    const places = [0];
    for (const place of places) {
      for (let child = WIDTH * place + 1; child <= WIDTH * (place + 1) && child < this.#treeSize; child++) {
        if (this.#keys[child]! <= limit) places.push(child);
      }
    }
    return places.map((place) => this.#members[this.#tickets[place]!]!);
  }

  keyOf({ ticket }: T): number {
    const farKey = this.#farKeys[ticket]!;
    return farKey < Infinity ? farKey : this.#keys[this.#places[ticket]!]!;
  }

  turnOf({ ticket }: T): number {
    return this.#turns[ticket]!;
  }

  /** Adds `member`, or moves it if it is already here. Of equal keys, the least `turn` leaves first. */
  set(member: T, key: number, turn = this.#nextTurn++): void {
    const isNew = member.ticket < 0;
    const ticket = isNew ? this.#enrol(member) : member.ticket;
    this.#turns[ticket] = turn;
    if (!isNew) {
      const staysInTree = key <= this.#horizon && this.#farKeys[ticket] === Infinity;
      if (staysInTree) return this.#rise(this.#sink(this.#places[ticket]!), key, ticket);
      this.#withdraw(ticket);
    }
    this.#farKeys[ticket] = key > this.#horizon ? key : Infinity;
    if (key <= this.#horizon) this.#plant(key, ticket);
    if (this.#treeSize === 0 || this.#treeSize > this.#treeLimit) this.#sweep();
  }

  delete(member: T): void {
    const { ticket } = member;
    if (ticket < 0) return;
    member.ticket = -1;
    this.#withdraw(ticket);
    this.#members[ticket] = undefined;
    this.#freeTickets.push(ticket);
    if (--this.size === 0) this.#horizon = Infinity;
    else if (this.#treeSize === 0) this.#sweep();
  }

  #enrol(member: T): number {
    if (this.#freeTickets.length === 0) {
      this.#freeTickets.push(this.#members.push(undefined) - 1);
      this.#turns.push(0);
      this.#places.push(0);
      this.#farKeys.push(Infinity);
    }
    member.ticket = this.#freeTickets.pop()!;
    this.#members[member.ticket] = member;
    this.size++;
    return member.ticket;
  }

  #plant(key: number, ticket: number): void {
    if (this.#keys.length === this.#treeSize + WIDTH) {
      this.#keys.push(Infinity);
      this.#tickets.push(ticket);
    }
    this.#rise(this.#treeSize++, key, ticket);
  }

  #withdraw(ticket: number): void {
    if (this.#farKeys[ticket]! < Infinity) return void (this.#farKeys[ticket] = Infinity);
    const place = this.#places[ticket]!;
    const last = --this.#treeSize;
    const key = this.#keys[last]!;
    this.#keys[last] = Infinity;
    if (place !== last) this.#rise(this.#sink(place), key, this.#tickets[last]!);
  }

  /** Draws the horizon at the least of a sample of keys, and makes the tree of all members up to it. */
  #sweep(): void {
    const farKeys = this.#farKeys;
    for (; this.#treeSize > 0; this.#keys[this.#treeSize] = Infinity) {
      farKeys[this.#tickets[--this.#treeSize]!] = this.#keys[this.#treeSize]!;
    }
    // The sample moves, or a member that is always due next might keep the horizon short for ever.
    const step = Math.ceil(farKeys.length / SAMPLES);
    let horizon = Infinity;
    for (let i = this.#sweeps++ % step; i < farKeys.length; i += step) horizon = Math.min(horizon, farKeys[i]!);
    this.#horizon = horizon = this.size < SMALL_TREE ? Number.MAX_VALUE : Math.min(horizon, Number.MAX_VALUE);
    for (let ticket = 0; ticket < farKeys.length; ticket++) {
      if (farKeys[ticket]! > horizon) continue;
      this.#plant(farKeys[ticket]!, ticket);
      farKeys[ticket] = Infinity;
    }
    this.#treeLimit = SMALL_TREE + 2 * this.#treeSize + 4 * step;
  }

  /** Moves a hole down to a leaf, and returns where that is. */
  #sink(place: number): number {
    for (let first = WIDTH * place + 1; first < this.#treeSize; first = WIDTH * place + 1) {
      const child = this.#sooner(this.#sooner(first, first + 1), this.#sooner(first + 2, first + 3));
      this.#put(place, this.#keys[child]!, this.#tickets[child]!);
      place = child;
    }
    return place;
  }

  #sooner(left: number, right: number): number {
    const leftKey = this.#keys[left]!;
    const rightKey = this.#keys[right]!;
    // Arithmetic on the comparison spares the processor a branch that it could not predict.
    if (leftKey !== rightKey) return left + +(rightKey < leftKey) * (right - left);
    return right < this.#treeSize && this.#turnAt(right) < this.#turnAt(left) ? right : left;
  }

  /** Moves a hole up to where an entry belongs, and writes the entry there. */
  #rise(place: number, key: number, ticket: number): void {
    while (place > 0) {
      const parent = (place - 1) >> 2;
      const parentKey = this.#keys[parent]!;
      if (parentKey < key || (parentKey === key && this.#turnAt(parent) < this.#turns[ticket]!)) break;
      this.#put(place, parentKey, this.#tickets[parent]!);
      place = parent;
    }
    this.#put(place, key, ticket);
  }

  #turnAt(place: number): number {
    return this.#turns[this.#tickets[place]!]!;
  }

  #put(place: number, key: number, ticket: number): void {
    this.#keys[place] = key;
    this.#tickets[place] = ticket;
    this.#places[ticket] = place;
  }
}
