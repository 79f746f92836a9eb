import type { Host, Vm } from './machines.js';

/** Counts of one spread key's VMs in a host or rack. */
interface Occupancy {
  vms: number;
  /** How many of them have `spreadBy: 'rack'`. */
  byRack: number;
}

/** Hosts without a rack count as one rack, since nothing says that they are apart. */
const rackKey = ({ location = '', rack = '' }: Host): string => `${location}\0${rack}`;

/** Tracks where the VMs of each `spread` key are. A migrating VM counts on both of its hosts. */
export class SpreadGroups {
  readonly #groups = new Map<string, Map<Host | string, Occupancy>>();

  count({ spread, spreadBy }: Vm, host: Host, sign: 1 | -1): void {
    const group = this.#groups.get(spread!) ?? new Map<Host | string, Occupancy>();
    for (const domain of [host, rackKey(host)]) {
      const { vms = 0, byRack = 0 } = group.get(domain) ?? {};
      if (vms + sign === 0) group.delete(domain);
      else group.set(domain, { vms: vms + sign, byRack: spreadBy === 'rack' ? byRack + sign : byRack });
    }
    if (group.size > 0) this.#groups.set(spread!, group);
    else this.#groups.delete(spread!);
  }

  /** Two VMs of one key conflict on a host, and in a rack if either of them asks for rack spread. */
  conflicts(vm: Vm, host: Host): boolean {
    const group = vm.spread === undefined ? undefined : this.#groups.get(vm.spread);
    if (!group) return false;
    const own = [vm.host ?? [], vm.movingFrom ?? []].flat();
    if ((group.get(host)?.vms ?? 0) > own.filter((other) => other === host).length) return true;
    const rack = rackKey(host);
    const { vms = 0, byRack = 0 } = group.get(rack) ?? {};
    return vm.spreadBy === 'rack' ? vms > own.filter((other) => rackKey(other) === rack).length : byRack > 0;
  }
}
