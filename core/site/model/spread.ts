import type { Host, Vm } from './machines.js';

/** Hosts without a rack count as one rack, since nothing says that they are apart. */
const rackKey = ({ location = '', rack = '' }: Host): string => `${location}\0${rack}`;

/** A VM's allocation on a host. A migrating VM has two. */
interface SpreadMember {
  vm: Vm;
  host: Host;
}

/** Tracks where the VMs of each `spread` key are. */
export class SpreadGroups {
  /** By spread key, and then by rack. */
  readonly #groups = new Map<string, Map<string, SpreadMember[]>>();

  count(vm: Vm, host: Host, sign: 1 | -1): void {
    const [key, rack] = [vm.spread!, rackKey(host)];
    const racks = this.#groups.get(key) ?? new Map<string, SpreadMember[]>();
    const members = racks.get(rack) ?? [];
    const isThis = (member: SpreadMember): boolean => member.vm === vm && member.host === host;
    if (sign > 0) members.push({ vm, host });
    else members.splice(members.findIndex(isThis), 1);
    if (members.length > 0) racks.set(rack, members);
    else racks.delete(rack);
    if (racks.size > 0) this.#groups.set(key, racks);
    else this.#groups.delete(key);
  }

  /** Two VMs of one key conflict on a host, and in a rack if either of them asks for rack spread. */
  conflicts(vm: Vm, host: Host): boolean {
    const members = this.#groups.get(vm.spread!)?.get(rackKey(host)) ?? [];
    const byRack = vm.spreadBy === 'rack';
    return members.some((other) => other.vm !== vm && (byRack || other.host === host || other.vm.spreadBy === 'rack'));
  }

  /** The smallest first, as they are the cheapest to move. */
  violations(): Vm[] {
    const vms: Vm[] = [];
    for (const racks of this.#groups.values()) {
      for (const members of racks.values()) {
        for (const { vm, host } of members) if (host === vm.host && this.conflicts(vm, host)) vms.push(vm);
      }
    }
    return vms.sort((a, b) => a.memoryGib - b.memoryGib || a.serial - b.serial);
  }
}
