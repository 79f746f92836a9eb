import type { Host, Vm } from './machines.js';
import type { AllocationTable } from './allocation-table.js';
import { distanceBetween } from './network.js';
import { EPSILON, type ResourceRequest } from './capacity-index.js';
import type { HostFilter, SiteView } from './view.js';

class VmRequest implements ResourceRequest {
  readonly memoryGib: number;
  readonly diskGib: number;

  constructor(
    private readonly view: SiteView,
    private readonly vm: Vm,
    readonly cpu: number,
    readonly inUse: boolean,
  ) {
    this.memoryGib = vm.memoryGib;
    this.diskGib = vm.diskGib;
  }

  accepts(index: number): boolean {
    return this.view.fits(this.vm, this.view.hosts[index]!);
  }
}

/** A read-only view of an allocation table. */
export class SiteSearch implements SiteView {
  constructor(
    protected readonly table: AllocationTable,
    private readonly filter: HostFilter = {},
  ) {}

  get nowS(): number {
    return this.table.nowS;
  }

  get hosts(): readonly Host[] {
    return this.table.hosts;
  }

  get hostsInUse(): number {
    return this.table.hostsInUse;
  }

  get packBy(): SiteView['packBy'] {
    return this.table.packBy;
  }

  get migrationSlowdown(): number {
    return this.table.migrationSlowdown;
  }

  get canSwitchHosts(): boolean {
    return this.table.canSwitchHosts;
  }

  hostNamed(name: string): Host | undefined {
    return this.table.byName.get(name);
  }

  cpuLimit(host: Host): number {
    return this.table.cpuLimit(host);
  }

  cpuRoom(host: Host): number {
    return this.table.cpuRoom(host);
  }

  cpuNeed(vm: Vm, host: Host): number {
    return this.table.packBy === 'used' ? vm.usedGhzOn(host) : vm.cores;
  }

  memoryRoomGib(host: Host): number {
    return this.table.memoryRoomGib(host);
  }

  fits(vm: Vm, host: Host): boolean {
    return (
      (host.state === 'off' ? this.table.canSwitchHosts : host.state !== 'failed') &&
      host !== vm.host &&
      vm.cores <= host.cores &&
      this.cpuNeed(vm, host) - EPSILON <= this.cpuRoom(host) &&
      vm.memoryGib - EPSILON <= this.memoryRoomGib(host) &&
      vm.diskGib - EPSILON <= host.diskGib - host.reservedDiskGib &&
      (vm.needs.length === 0 || vm.needs.every((need) => host.features.includes(need))) &&
      (vm.spread === undefined || !this.breaksSpread(vm, host)) &&
      (!this.filter.inUse || host.vms.length > 0) &&
      (this.filter.accepts?.(host) ?? true)
    );
  }

  breaksSpread(vm: Vm, host: Host): boolean {
    return this.table.spreadGroups.conflicts(vm, host);
  }

  spreadViolations(): Vm[] {
    return this.table.spreadGroups.violations();
  }

  firstFitting(vm: Vm, from = 0): Host | undefined {
    return this.#hostAt(this.table.index.first(this.#request(vm), from));
  }

  tightestFitting(vm: Vm): Host | undefined {
    return this.#hostAt(this.table.index.tightest(this.#request(vm)));
  }

  roomiestFitting(vm: Vm): Host | undefined {
    return this.#hostAt(this.table.index.roomiest(this.#request(vm)));
  }

  among(filter: HostFilter): SiteView {
    const outer = this.filter;
    return new SiteSearch(this.table, {
      inUse: outer.inUse || filter.inUse,
      accepts: (host) => (outer.accepts?.(host) ?? true) && (filter.accepts?.(host) ?? true),
    });
  }

  distance(a: Host, b: Host): number {
    return distanceBetween(a, b);
  }

  migrationS(vm: Vm, from: Host, to: Host): number {
    return this.table.network.transferS(vm.memoryGib, from, to);
  }

  #request(vm: Vm): ResourceRequest {
    return new VmRequest(this, vm, this.cpuNeed(vm, this.table.slowest), this.filter.inUse ?? false);
  }

  #hostAt(index: number): Host | undefined {
    return index < 0 ? undefined : this.table.hosts[index];
  }
}
