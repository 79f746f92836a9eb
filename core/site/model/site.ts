import { namesOf, type Infrastructure } from '../../../descriptors/index.js';
import { Host, type HostState, Vm, type Writable } from './machines.js';
import { AllocationTable } from './allocation-table.js';
import { SiteSearch } from './search.js';
import type { Move, SiteDraft } from './view.js';

/**
 * The model of a data centre, used by the simulator and the live loop. It records facts, so it accepts a VM on a host
 * that is too small. Policies see it only as a `SiteView` or a `SiteDraft`.
 */
export class Site extends SiteSearch {
  /** Makes the hosts of a checked infrastructure. `populate` adds its VMs. */
  constructor(infrastructure: Infrastructure) {
    const hosts: Host[] = [];
    for (const entry of infrastructure.hosts) {
      for (const name of namesOf(entry)) hosts.push(new Host(hosts.length, name, entry));
    }
    super(new AllocationTable(hosts, infrastructure));
  }

  /** Adds the VMs that have a host, and returns those that wait for one. */
  populate({ vms = [] }: Infrastructure): Vm[] {
    const waiting: Vm[] = [];
    for (const entry of vms) {
      for (const name of namesOf(entry)) {
        const vm = new Vm({ ...entry, name }, this.nowS - (entry.ageS ?? 0), entry.load);
        if (entry.host === undefined) waiting.push(vm);
        else this.add(vm, this.hostNamed(entry.host)!);
      }
    }
    return waiting;
  }

  setTime(nowS: number): void {
    this.table.nowS = nowS;
  }

  /** Declares that the site has no power switch. */
  disableSwitching(): void {
    this.table.canSwitchHosts = false;
  }

  setState(host: Host, state: HostState): void {
    (host as Writable<Host>).state = state;
    this.table.touch(host);
  }

  /** Records the share of its cores that `vm` uses. */
  setLoad(vm: Vm, load: number): void {
    const { host, movingFrom } = vm;
    if (host) this.table.count(vm, host, -1);
    if (movingFrom) this.table.count(vm, movingFrom, -1);
    (vm as Writable<Vm>).load = load;
    if (host) this.table.count(vm, host, 1);
    if (movingFrom) this.table.count(vm, movingFrom, 1);
  }

  add(vm: Vm, host: Host): void {
    if (vm.host) throw new Error(`The VM "${vm.name}" is already on the host "${vm.host.name}".`);
    this.table.put(vm, host);
  }

  remove(vm: Vm): void {
    this.endMove(vm);
    if (vm.host) this.table.take(vm);
  }

  /** Lists `vm` on `to`. Until `endMove` it is allocated on both hosts. */
  beginMove(vm: Vm, to: Host): void {
    this.endMove(vm);
    const from: Writable<Host> = vm.host!;
    from.departing++;
    (vm as Writable<Vm>).movingFrom = from;
    this.table.detach(vm);
    this.table.put(vm, to);
  }

  endMove(vm: Vm): void {
    const from: Writable<Host> | undefined = vm.movingFrom;
    if (!from) return;
    from.departing--;
    (vm as Writable<Vm>).movingFrom = undefined;
    this.table.count(vm, from, -1);
  }

  /** The moves that `propose` leaves on a draft. The site is as before when this returns or throws. */
  draft(propose: (draft: SiteDraft) => void): Move[] {
    const draft = new UndoableDraft(this.table);
    try {
      propose(draft);
      return [...draft.moves];
    } finally {
      draft.undo(0);
      draft.isOpen = false;
    }
  }
}

class UndoableDraft extends SiteSearch implements SiteDraft {
  readonly moves: Move[] = [];
  /** A policy that keeps the draft, as an `async` one does, must not change the site later. */
  isOpen = true;

  tryMove(vm: Vm, to: Host, reason?: string): boolean {
    if (!this.isOpen) return false;
    if (!(vm instanceof Vm) || this.hosts[to?.index] !== to || !to) {
      throw new TypeError("tryMove takes one of the site's VMs and one of its hosts");
    }
    if (!vm.host || vm.host.state === 'failed' || vm.movingFrom || !this.fits(vm, to)) return false;
    this.moves.push({ vm, from: vm.host, to, reason });
    this.table.take(vm);
    this.table.put(vm, to);
    return true;
  }

  undo(keep = this.moves.length - 1): void {
    while (this.moves.length > Math.max(keep, 0)) {
      const { vm, from } = this.moves.pop()!;
      this.table.take(vm);
      this.table.put(vm, from);
    }
  }
}
