/** A heap gives each member a ticket, by which it can be moved or taken out. It is -1 outside. */
export interface Ticketed {
  ticket: number;
}

const KEY = 0;
const TURN = 1;
const TICKET = 2;
const WIDTH = 3;

/**
 * A priority queue, least key first, in which equal keys leave in the order that they were set. Sifting moves only
 * numbers, and never visits a member: with many members, those visits would cost most of the time.
 */
export class Heap<T extends Ticketed> {
  size = 0;
  /** The key, turn and ticket at each place. Beyond `size` are the tickets that are free. */
  #entries = new Float64Array(2 * WIDTH);
  /** By ticket. */
  #places = new Int32Array(2);
  readonly #members: (T | undefined)[] = [];
  #turns = 0;

  get first(): T | undefined {
    return this.size ? this.#members[this.#entries[TICKET]! | 0] : undefined;
  }

  get firstKey(): number {
    return this.size ? this.#entries[KEY]! : Infinity;
  }

  keyOf(member: T): number {
    return this.#entries[this.#places[member.ticket]! * WIDTH + KEY]!;
  }

  /** Adds `member`, or moves it if it is already here. Of equal keys, the least `turn` leaves first. */
  set(member: T, key: number, turn = this.#turns++): void {
    const isNew = member.ticket < 0;
    if (isNew) {
      if (this.size === this.#places.length) this.#grow();
      member.ticket = this.size < this.#members.length ? this.#entries[this.size * WIDTH + TICKET]! | 0 : this.size;
      this.#members[member.ticket] = member;
    }
    const place = isNew ? this.size++ : this.#sink(this.#places[member.ticket]!);
    this.#rise(place, key, turn, member.ticket);
  }

  delete(member: T): void {
    const { ticket } = member;
    if (ticket < 0) return;
    member.ticket = -1;
    this.#members[ticket] = undefined;
    const entries = this.#entries;
    const place = this.#places[ticket]!;
    const last = --this.size * WIDTH;
    if (place !== this.size) {
      this.#rise(this.#sink(place), entries[last + KEY]!, entries[last + TURN]!, entries[last + TICKET]! | 0);
    }
    entries[last + TICKET] = ticket;
  }

  /** Moves a hole down to a leaf, and returns where that is. */
  #sink(place: number): number {
    const entries = this.#entries;
    for (let child = 2 * place + 1; child < this.size; child = 2 * place + 1) {
      const at = child * WIDTH;
      if (child + 1 < this.size) {
        const left = entries[at + KEY]!;
        const right = entries[at + WIDTH + KEY]!;
        // Adding the comparison spares the processor a branch that it could not predict.
        child += left === right ? +(entries[at + WIDTH + TURN]! < entries[at + TURN]!) : +(right < left);
      }
      this.#move(child, place);
      place = child;
    }
    return place;
  }

  /** Moves a hole up to where an entry belongs, and writes the entry there. */
  #rise(place: number, key: number, turn: number, ticket: number): void {
    const entries = this.#entries;
    while (place > 0) {
      const parent = (place - 1) >> 1;
      const parentKey = entries[parent * WIDTH + KEY]!;
      if (parentKey < key || (parentKey === key && entries[parent * WIDTH + TURN]! < turn)) break;
      this.#move(parent, place);
      place = parent;
    }
    entries[place * WIDTH + KEY] = key;
    entries[place * WIDTH + TURN] = turn;
    entries[place * WIDTH + TICKET] = ticket;
    this.#places[ticket] = place;
  }

  #move(from: number, to: number): void {
    const entries = this.#entries;
    entries[to * WIDTH + KEY] = entries[from * WIDTH + KEY]!;
    entries[to * WIDTH + TURN] = entries[from * WIDTH + TURN]!;
    this.#places[(entries[to * WIDTH + TICKET] = entries[from * WIDTH + TICKET]!) | 0] = to;
  }

  #grow(): void {
    const [entries, places] = [this.#entries, this.#places];
    (this.#entries = new Float64Array(4 * entries.length)).set(entries);
    (this.#places = new Int32Array(4 * places.length)).set(places);
  }
}
