import type { Host, Vm } from './machines.js';
import type { Ledger } from './ledger.js';
import { distanceBetween } from './network.js';
import { SLACK, type Wish } from './room-index.js';
import type { HostFilter, SiteView } from './view.js';

class VmWish implements Wish {
  readonly memoryGib: number;
  readonly diskGib: number;

  constructor(
    private readonly view: SiteView,
    private readonly vm: Vm,
    readonly cpu: number,
    readonly inUse: boolean,
  ) {
    this.memoryGib = vm.memoryGib - SLACK;
    this.diskGib = vm.diskGib - SLACK;
  }

  accepts(index: number): boolean {
    return this.view.fits(this.vm, this.view.hosts[index]!);
  }
}

/** Answers a policy's questions from a ledger. */
export class SiteSearch implements SiteView {
  constructor(
    protected readonly ledger: Ledger,
    private readonly filter: HostFilter = {},
  ) {}

  get nowS(): number {
    return this.ledger.nowS;
  }

  get hosts(): readonly Host[] {
    return this.ledger.hosts;
  }

  get hostsInUse(): number {
    return this.ledger.hostsInUse;
  }

  get packBy(): SiteView['packBy'] {
    return this.ledger.packBy;
  }

  get migrationSlowdown(): number {
    return this.ledger.migrationSlowdown;
  }

  hostNamed(name: string): Host | undefined {
    return this.ledger.byName.get(name);
  }

  cpuLimit(host: Host): number {
    return this.ledger.cpuLimit(host);
  }

  cpuRoom(host: Host): number {
    return this.ledger.cpuRoom(host);
  }

  cpuNeed(vm: Vm, host: Host): number {
    return this.ledger.packBy === 'used' ? vm.usedGhzOn(host) : vm.cores;
  }

  memoryRoomGib(host: Host): number {
    return this.ledger.memoryRoomGib(host);
  }

  fits(vm: Vm, host: Host): boolean {
    return (
      host.state !== 'failed' &&
      host !== vm.host &&
      vm.cores <= host.cores &&
      this.cpuNeed(vm, host) - SLACK <= this.cpuRoom(host) &&
      vm.memoryGib - SLACK <= this.memoryRoomGib(host) &&
      vm.diskGib - SLACK <= host.diskGib - host.reservedDiskGib &&
      (vm.needs.length === 0 || vm.needs.every((need) => host.features.includes(need))) &&
      (!this.filter.inUse || host.vms.length > 0) &&
      (this.filter.accepts?.(host) ?? true)
    );
  }

  firstFitting(vm: Vm, from = 0): Host | undefined {
    return this.#hostAt(this.ledger.index.first(this.#wish(vm), from));
  }

  tightestFitting(vm: Vm): Host | undefined {
    return this.#hostAt(this.ledger.index.tightest(this.#wish(vm)));
  }

  roomiestFitting(vm: Vm): Host | undefined {
    return this.#hostAt(this.ledger.index.roomiest(this.#wish(vm)));
  }

  among(filter: HostFilter): SiteView {
    const outer = this.filter;
    return new SiteSearch(this.ledger, {
      inUse: outer.inUse || filter.inUse,
      accepts: (host) => (outer.accepts?.(host) ?? true) && (filter.accepts?.(host) ?? true),
    });
  }

  distance(a: Host, b: Host): number {
    return distanceBetween(a, b);
  }

  migrationS(vm: Vm, from: Host, to: Host): number {
    return this.ledger.network.transferS(vm.memoryGib, from, to);
  }

  #wish(vm: Vm): Wish {
    return new VmWish(this, vm, this.cpuNeed(vm, this.ledger.slowest) - SLACK, this.filter.inUse ?? false);
  }

  #hostAt(index: number): Host | undefined {
    return index < 0 ? undefined : this.ledger.hosts[index];
  }
}
