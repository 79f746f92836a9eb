import { namesOf, type Infrastructure } from '../../../descriptors/index.js';
import { Host, type HostState, Vm, type Writable } from './machines.js';
import { Ledger } from './ledger.js';
import { SiteSearch } from './search.js';
import type { Move, SiteDraft } from './view.js';

/**
 * The model of a data centre that the simulator and the live loop both keep. It records what is, so it accepts a VM on
 * a host that is too small; policies get it only as a `SiteView` or a `SiteDraft`.
 */
export class Site extends SiteSearch {
  /** Makes the hosts of a checked infrastructure. `populate` adds its VMs. */
  constructor(infrastructure: Infrastructure) {
    const hosts: Host[] = [];
    for (const entry of infrastructure.hosts) {
      for (const name of namesOf(entry)) hosts.push(new Host(hosts.length, name, entry));
    }
    super(new Ledger(hosts, infrastructure));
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
    this.ledger.nowS = nowS;
  }

  setState(host: Host, state: HostState): void {
    (host as Writable<Host>).state = state;
    this.ledger.touch(host);
  }

  /** Records the share of its cores that `vm` uses. */
  setLoad(vm: Vm, load: number): void {
    const { host, movingFrom } = vm;
    if (host) this.ledger.count(vm, host, -1);
    if (movingFrom) this.ledger.count(vm, movingFrom, -1);
    (vm as Writable<Vm>).load = load;
    if (host) this.ledger.count(vm, host, 1);
    if (movingFrom) this.ledger.count(vm, movingFrom, 1);
  }

  add(vm: Vm, host: Host): void {
    if (vm.host) throw new Error(`The VM "${vm.name}" is already on the host "${vm.host.name}".`);
    this.ledger.put(vm, host);
  }

  remove(vm: Vm): void {
    this.endMove(vm);
    if (vm.host) this.ledger.take(vm);
  }

  /** Lists `vm` on `to`. Until `endMove` it holds its room on both hosts. */
  beginMove(vm: Vm, to: Host): void {
    this.endMove(vm);
    const from: Writable<Host> = vm.host!;
    from.departing++;
    (vm as Writable<Vm>).movingFrom = from;
    this.ledger.detach(vm);
    this.ledger.put(vm, to);
  }

  endMove(vm: Vm): void {
    const from: Writable<Host> | undefined = vm.movingFrom;
    if (!from) return;
    from.departing--;
    (vm as Writable<Vm>).movingFrom = undefined;
    this.ledger.count(vm, from, -1);
  }

  /** The moves that `propose` leaves on a draft. The site is as before when this returns or throws. */
  draft(propose: (draft: SiteDraft) => void): Move[] {
    const draft = new Draft(this.ledger);
    try {
      propose(draft);
      return [...draft.moves];
    } finally {
      draft.undo(0);
    }
  }
}

class Draft extends SiteSearch implements SiteDraft {
  readonly moves: Move[] = [];

  tryMove(vm: Vm, to: Host, reason?: string): boolean {
    if (!vm.host || vm.movingFrom || !this.fits(vm, to)) return false;
    this.moves.push({ vm, from: vm.host, to, reason });
    this.ledger.take(vm);
    this.ledger.put(vm, to);
    return true;
  }

  undo(keep = this.moves.length - 1): void {
    while (this.moves.length > Math.max(keep, 0)) {
      const { vm, from } = this.moves.pop()!;
      this.ledger.take(vm);
      this.ledger.put(vm, from);
    }
  }
}
