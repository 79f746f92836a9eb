import { Calendar, NONE } from './calendar.js';

/** The handle lets a heap move or delete the member without a search. It is -1 outside a heap. */
export interface HeapMember {
  heapHandle: number;
}

/** Four children for each node halve the depth, and their keys share a cache line. */
const ARITY = 4;
/** A tree of this size stays in the CPU cache. */
const SMALL_TREE = 4096;
/** The position of a member that is not in the tree. */
const IN_CALENDAR = -1;

/**
 * A priority queue, least key first, in which equal keys leave in the order that they were set. Keys are finite.
 *
 * With many members, sifting through a tree costs a cache miss at each level. So a large heap keeps them in a calendar,
 * and moves one bucket at a time into the tree. Keys that crowd into one bucket cost no more than in a plain heap.
 */
export class Heap<T extends HeapMember> {
  size = 0;
  #treeSize = 0;
  #calendar: Calendar | undefined = undefined;
  /** Past either limit the calendar no longer suits the keys, and is rebuilt. */
  #maxSize = SMALL_TREE;
  #maxTreeSize = SMALL_TREE;
  #nextSequence = 0;
  /** These two are indexed by position in the tree. Infinite keys follow the last, so that each node has all its children. */
  readonly #keys = [Infinity, Infinity, Infinity, Infinity];
  readonly #handles: number[] = [];
  /** These three are indexed by handle. */
  readonly #members: (T | undefined)[] = [];
  readonly #sequences: number[] = [];
  readonly #positions: number[] = [];
  readonly #freeHandles: number[] = [];

  get first(): T | undefined {
    return this.size ? this.#members[this.#handles[0]!] : undefined;
  }

  get firstKey(): number {
    return this.#keys[0]!;
  }

  /** Roughly the `count` members that leave next, in no order. */
  soonest(count: number): T[] {
    const members: T[] = [];
    for (let i = 0; i < count && i < this.#treeSize; i++) members.push(this.#members[this.#handles[i]!]!);
    // A bucket holds about two.
    for (const handle of this.#calendar?.peek((count - members.length) / 2) ?? []) members.push(this.#members[handle]!);
    return members;
  }

  keyOf({ heapHandle }: T): number {
    return this.#keyOf(heapHandle);
  }

  sequenceOf({ heapHandle }: T): number {
    return this.#sequences[heapHandle]!;
  }

  /** Adds `member`, or moves it if it is already here. Of equal keys, the least `sequence` leaves first. */
  set(member: T, key: number, sequence = this.#nextSequence++): void {
    if (member.heapHandle < 0) this.#register(member);
    else this.#remove(member.heapHandle);
    this.#sequences[member.heapHandle] = sequence;
    this.#add(member.heapHandle, key);
    if (this.size > this.#maxSize || this.#treeSize > this.#maxTreeSize) this.#rebuild();
    else if (this.#treeSize === 0) this.#refill();
  }

  delete(member: T): void {
    const { heapHandle: handle } = member;
    if (handle < 0) return;
    member.heapHandle = -1;
    this.#remove(handle);
    this.#members[handle] = undefined;
    this.#freeHandles.push(handle);
    this.size--;
    if (this.#treeSize === 0 && this.#calendar) this.#refill();
  }

  #register(member: T): void {
    if (this.#freeHandles.length === 0) {
      this.#freeHandles.push(this.#members.push(undefined) - 1);
      this.#sequences.push(0);
      this.#positions.push(0);
    }
    member.heapHandle = this.#freeHandles.pop()!;
    this.#members[member.heapHandle] = member;
    this.size++;
  }

  #keyOf(handle: number): number {
    const position = this.#positions[handle]!;
    return position === IN_CALENDAR ? this.#calendar!.keyOf(handle) : this.#keys[position]!;
  }

  #add(handle: number, key: number): void {
    if (this.#calendar?.add(handle, key)) this.#positions[handle] = IN_CALENDAR;
    else this.#addToTree(handle, key);
  }

  #addToTree(handle: number, key: number): void {
    if (this.#keys.length === this.#treeSize + ARITY) {
      this.#keys.push(Infinity);
      this.#handles.push(handle);
    }
    this.#siftUp(this.#treeSize++, key, handle);
  }

  #remove(handle: number): void {
    const position = this.#positions[handle]!;
    if (position === IN_CALENDAR) return this.#calendar!.delete(handle);
    const last = --this.#treeSize;
    const key = this.#keys[last]!;
    this.#keys[last] = Infinity;
    if (position !== last) this.#siftUp(this.#siftDown(position), key, this.#handles[last]!);
  }

  /** Moves the calendar's next bucket into the empty tree. */
  #refill(): void {
    const calendar = this.#calendar!;
    let handle = calendar.takeBucket();
    if (handle === NONE) this.#rebuild();
    for (; handle !== NONE; handle = calendar.after(handle)) this.#addToTree(handle, calendar.keyOf(handle));
  }

  /** Adds all the members again: to the refitted calendar, or to the tree if they are too few to pay for one. */
  #rebuild(): void {
    const handles: number[] = [];
    this.#members.forEach((member, handle) => member !== undefined && handles.push(handle));
    const keys = handles.map((handle) => this.#keyOf(handle));
    const minSize = SMALL_TREE + (this.#members.length >> 4);
    this.#maxSize = Math.max(minSize, 2 * this.size);
    const capacity = Math.max(this.#members.length, this.#maxSize + 1);
    this.#calendar = this.size < minSize ? undefined : (this.#calendar ?? new Calendar());
    this.#calendar?.reset(keys, capacity);
    this.#keys.fill(Infinity, 0, this.#treeSize);
    this.#treeSize = 0;
    handles.forEach((handle, i) => this.#add(handle, keys[i]!));
    if (this.#calendar) this.#refill();
    this.#maxTreeSize = minSize + 2 * this.#treeSize;
  }

  /** Moves a hole down to a leaf, and returns where that is. */
  #siftDown(position: number): number {
    for (let first = ARITY * position + 1; first < this.#treeSize; first = ARITY * position + 1) {
      const child = this.#lesser(this.#lesser(first, first + 1), this.#lesser(first + 2, first + 3));
      this.#put(position, this.#keys[child]!, this.#handles[child]!);
      position = child;
    }
    return position;
  }

  #lesser(left: number, right: number): number {
    const leftKey = this.#keys[left]!;
    const rightKey = this.#keys[right]!;
    // Branchless, since the CPU cannot predict this comparison.
    if (leftKey !== rightKey) return left + +(rightKey < leftKey) * (right - left);
    return right < this.#treeSize && this.#sequenceAt(right) < this.#sequenceAt(left) ? right : left;
  }

  /** Moves a hole up to where an entry belongs, and writes the entry there. */
  #siftUp(position: number, key: number, handle: number): void {
    while (position > 0) {
      const parent = (position - 1) >> 2;
      const parentKey = this.#keys[parent]!;
      if (parentKey < key || (parentKey === key && this.#sequenceAt(parent) < this.#sequences[handle]!)) break;
      this.#put(position, parentKey, this.#handles[parent]!);
      position = parent;
    }
    this.#put(position, key, handle);
  }

  #sequenceAt(position: number): number {
    return this.#sequences[this.#handles[position]!]!;
  }

  #put(position: number, key: number, handle: number): void {
    this.#keys[position] = key;
    this.#handles[position] = handle;
    this.#positions[handle] = position;
  }
}
