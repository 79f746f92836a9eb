import type { Infrastructure } from '../../../descriptors/index.js';
import { SLOT, type Host, type Vm, type Writable } from './machines.js';
import { Network } from './network.js';
import { SpreadGroups } from './spread.js';
import { CapacityIndex } from './capacity-index.js';

const SHORT_LIST = 64;

/** The VMs of each host, and each host's free capacity, with an index. All views of a site share one table. */
export class AllocationTable {
  nowS = 0;
  hostsInUse = 0;
  canSwitchHosts = true;
  readonly spreadGroups = new SpreadGroups();
  readonly byName: Map<string, Host>;
  readonly packBy: 'reserved' | 'used';
  readonly migrationSlowdown: number;
  readonly network: Network;
  /** The host on which a VM uses the fewest GHz. */
  readonly slowest: Host;
  readonly #cpuFactor: number;
  readonly #memoryFactor: number;
  readonly #index: CapacityIndex;
  // The index is updated lazily, so that changing the load of every VM costs one index update per host.
  readonly #stale: Host[];
  readonly #isStale: Uint8Array;

  constructor(
    readonly hosts: readonly Host[],
    { packBy = 'reserved', migrationSlowdown = 0, overcommit, network }: Infrastructure,
  ) {
    this.byName = new Map(hosts.map((host) => [host.name, host]));
    this.packBy = packBy;
    this.migrationSlowdown = migrationSlowdown;
    this.network = new Network(network);
    this.slowest = hosts.reduce((a, b) => (b.frequencyGhz < a.frequencyGhz ? b : a));
    this.#cpuFactor = overcommit?.cpu ?? 1;
    this.#memoryFactor = overcommit?.memory ?? 1;
    this.#index = new CapacityIndex(hosts.length);
    this.#stale = [...hosts];
    this.#isStale = new Uint8Array(hosts.length).fill(1);
  }

  get index(): CapacityIndex {
    for (let host; (host = this.#stale.pop());) {
      const { index } = host;
      this.#isStale[index] = 0;
      const diskGib = host.diskGib - host.reservedDiskGib;
      if (host.state === 'failed') this.#index.hide(index);
      else this.#index.set(index, this.cpuRoom(host), this.memoryRoomGib(host), diskGib, host.vms.length > 0);
    }
    return this.#index;
  }

  cpuLimit(host: Host): number {
    return (host.cpuOvercommit ?? this.#cpuFactor) * (this.packBy === 'used' ? host.capacityGhz : host.cores);
  }

  cpuRoom(host: Host): number {
    return this.cpuLimit(host) - (this.packBy === 'used' ? host.usedGhz : host.reservedCores);
  }

  memoryRoomGib(host: Host): number {
    return this.#memoryFactor * host.memoryGib - host.reservedMemoryGib;
  }

  /** Lists `vm` on `host`. */
  attach(vm: Vm, host: Host): void {
    (vm as Writable<Vm>).host = host;
    vm[SLOT] = (host.vms as Vm[]).push(vm) - 1;
    if (vm[SLOT] === 0) this.hostsInUse++;
    this.touch(host);
  }

  detach(vm: Vm): void {
    const vms = vm.host!.vms as Vm[];
    const last = vms.pop()!;
    // V8 dereferences the left operand of `===`, and only `vm` is likely to be in the CPU cache.
    if (vm !== last) {
      const slot = vm === vms[vm[SLOT]] ? vm[SLOT] : vms.indexOf(vm);
      vms[slot] = last;
      // Searching a short list later costs less than the cache miss of updating `last` now.
      if (vms.length > SHORT_LIST) last[SLOT] = slot;
    }
    if (vms.length === 0) this.hostsInUse--;
    this.touch(vm.host!);
    (vm as Writable<Vm>).host = undefined;
  }

  /** Adds `vm` to the totals of `host`, or subtracts it. */
  count(vm: Vm, host: Writable<Host>, sign: 1 | -1): void {
    // The totals of an empty host are reset, so that rounding errors do not accumulate.
    const kept = sign < 0 && host.isEmpty ? 0 : 1;
    host.reservedCores = kept && host.reservedCores + sign * vm.cores;
    host.usedGhz = kept && host.usedGhz + sign * vm.usedGhzOn(host);
    if (vm.memoryGib || !kept) host.reservedMemoryGib = kept && host.reservedMemoryGib + sign * vm.memoryGib;
    if (vm.diskGib || !kept) host.reservedDiskGib = kept && host.reservedDiskGib + sign * vm.diskGib;
    if (vm.spread !== undefined) this.spreadGroups.count(vm, host, sign);
    this.touch(host);
  }

  put(vm: Vm, host: Host): void {
    this.attach(vm, host);
    this.count(vm, host, 1);
  }

  take(vm: Vm): void {
    const host = vm.host!;
    this.detach(vm);
    this.count(vm, host, -1);
  }

  touch(host: Writable<Host>): void {
    host.revision++;
    if (this.#isStale[host.index]) return;
    this.#isStale[host.index] = 1;
    this.#stale.push(host);
  }
}
