/** The handle lets a heap move or delete the member in logarithmic time. It is -1 outside a heap. */
export interface HeapMember {
  heapHandle: number;
}

/** Four children for each node halve the depth, and their keys share a cache line. */
const ARITY = 4;
/** A tree of this size stays in the CPU cache. */
const SMALL_TREE = 1024;
/** In a large heap, about one member in this many is in the tree. */
const SAMPLES = 64;

/**
 * A priority queue, least key first, in which equal keys leave in the order that they were set. Keys are finite.
 *
 * With many members, cache misses cost more than comparisons. So sifting moves only numbers, and only the members up
 * to a horizon are in the tree. The others are in an unsorted list, from which the tree is rebuilt when it is empty.
 */
export class Heap<T extends HeapMember> {
  size = 0;
  #treeSize = 0;
  #treeLimit = SMALL_TREE;
  #horizon = Infinity;
  #rebuilds = 0;
  #nextSequence = 0;
  /** These two are indexed by position in the tree. Infinite keys follow the last, so that each node has all its children. */
  readonly #keys = [Infinity, Infinity, Infinity, Infinity];
  readonly #handles: number[] = [];
  /** These four are indexed by handle. A member has either a position, or a finite key beyond the horizon. */
  readonly #members: (T | undefined)[] = [];
  readonly #sequences: number[] = [];
  readonly #positions: number[] = [];
  readonly #farKeys: number[] = [];
  readonly #freeHandles: number[] = [];

  get first(): T | undefined {
    return this.size ? this.#members[this.#handles[0]!] : undefined;
  }

  get firstKey(): number {
    return this.#keys[0]!;
  }

  /** Roughly the `count` members that leave next, in no order. The heap must not be empty. */
  soonest(count: number): T[] {
    const limit = this.firstKey + (this.#horizon - this.firstKey) * Math.min(1, count / this.#treeSize);
    const positions = [0];
    for (const position of positions) {
      for (let child = ARITY * position + 1; child <= ARITY * (position + 1) && child < this.#treeSize; child++) {
        if (this.#keys[child]! <= limit) positions.push(child);
      }
    }
    return positions.map((position) => this.#members[this.#handles[position]!]!);
  }

  keyOf({ heapHandle: handle }: T): number {
    const farKey = this.#farKeys[handle]!;
    return farKey < Infinity ? farKey : this.#keys[this.#positions[handle]!]!;
  }

  sequenceOf({ heapHandle: handle }: T): number {
    return this.#sequences[handle]!;
  }

  /** Adds `member`, or moves it if it is already here. Of equal keys, the least `sequence` leaves first. */
  set(member: T, key: number, sequence = this.#nextSequence++): void {
    const isNew = member.heapHandle < 0;
    const handle = isNew ? this.#register(member) : member.heapHandle;
    this.#sequences[handle] = sequence;
    if (!isNew) {
      const staysInTree = key <= this.#horizon && this.#farKeys[handle] === Infinity;
      if (staysInTree) return this.#siftUp(this.#siftDown(this.#positions[handle]!), key, handle);
      this.#remove(handle);
    }
    this.#farKeys[handle] = key > this.#horizon ? key : Infinity;
    if (key <= this.#horizon) this.#insert(key, handle);
    if (this.#treeSize === 0 || this.#treeSize > this.#treeLimit) this.#rebuild();
  }

  delete(member: T): void {
    const { heapHandle: handle } = member;
    if (handle < 0) return;
    member.heapHandle = -1;
    this.#remove(handle);
    this.#members[handle] = undefined;
    this.#freeHandles.push(handle);
    if (--this.size === 0) this.#horizon = Infinity;
    else if (this.#treeSize === 0) this.#rebuild();
  }

  #register(member: T): number {
    if (this.#freeHandles.length === 0) {
      this.#freeHandles.push(this.#members.push(undefined) - 1);
      this.#sequences.push(0);
      this.#positions.push(0);
      this.#farKeys.push(Infinity);
    }
    member.heapHandle = this.#freeHandles.pop()!;
    this.#members[member.heapHandle] = member;
    this.size++;
    return member.heapHandle;
  }

  #insert(key: number, handle: number): void {
    if (this.#keys.length === this.#treeSize + ARITY) {
      this.#keys.push(Infinity);
      this.#handles.push(handle);
    }
    this.#siftUp(this.#treeSize++, key, handle);
  }

  #remove(handle: number): void {
    if (this.#farKeys[handle]! < Infinity) return void (this.#farKeys[handle] = Infinity);
    const position = this.#positions[handle]!;
    const last = --this.#treeSize;
    const key = this.#keys[last]!;
    this.#keys[last] = Infinity;
    if (position !== last) this.#siftUp(this.#siftDown(position), key, this.#handles[last]!);
  }

  /** Sets the horizon to the minimum of a sample of keys, and builds the tree from all members up to it. */
  #rebuild(): void {
    const farKeys = this.#farKeys;
    for (; this.#treeSize > 0; this.#keys[this.#treeSize] = Infinity) {
      farKeys[this.#handles[--this.#treeSize]!] = this.#keys[this.#treeSize]!;
    }
    // The sample's offset rotates. Otherwise a member that is always due next could keep the horizon short for ever.
    const step = Math.ceil(farKeys.length / SAMPLES);
    let horizon = Infinity;
    for (let i = this.#rebuilds++ % step; i < farKeys.length; i += step) horizon = Math.min(horizon, farKeys[i]!);
    this.#horizon = horizon = this.size < SMALL_TREE ? Number.MAX_VALUE : Math.min(horizon, Number.MAX_VALUE);
    for (let handle = 0; handle < farKeys.length; handle++) {
      if (farKeys[handle]! > horizon) continue;
      this.#insert(farKeys[handle]!, handle);
      farKeys[handle] = Infinity;
    }
    this.#treeLimit = SMALL_TREE + 2 * this.#treeSize + 4 * step;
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
