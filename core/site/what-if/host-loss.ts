import { TimeSlice } from '../../concurrency.js';
import { byDecreasingSize, type Host, type Site, type Vm } from '../model/index.js';
import { PINNED, type LiveVm } from '../monitor/live-model.js';

/** A host whose loss the site would not survive. */
export interface CriticalHost {
  host: string;
  /** Its VMs that fit no other host. */
  unplaced: string[];
  /** Its VMs that fit only where they would overload the host. */
  overloading: string[];
}

/** Removes each host in turn, and restarts its VMs by best fit, the largest first. `site` must be a private copy. */
export async function findCriticalHosts(site: Site): Promise<CriticalHost[]> {
  const critical: CriticalHost[] = [];
  const slice = new TimeSlice();
  for (const host of site.hosts) {
    if (host.vms.length === 0) continue;
    const loss = tryLosing(host, site);
    if (loss.unplaced.length + loss.overloading.length > 0) critical.push(loss);
    if (slice.isDue) await slice.yield();
  }
  return critical;
}

function tryLosing(lost: Host, site: Site): CriticalHost {
  const loss: CriticalHost = { host: lost.name, unplaced: [], overloading: [] };
  const vms = lost.vms.toSorted(byDecreasingSize) as LiveVm[];
  const { state } = lost;
  site.setState(lost, 'failed');
  for (const vm of vms) site.remove(vm);
  for (const vm of vms) {
    vm.needs = vm.needs.filter((need) => need !== PINNED);
    const unloaded = site.among({ accepts: (host) => host.canCarry(vm) }).tightestFitting(vm);
    const host = unloaded ?? site.roomiestFitting(vm);
    if (host) site.add(vm, host);
    if (!unloaded) (host ? loss.overloading : loss.unplaced).push(vm.name);
  }
  for (const vm of vms) putBack(vm, lost, site);
  site.setState(lost, state);
  return loss;
}

function putBack(vm: Vm, host: Host, site: Site): void {
  site.remove(vm);
  site.add(vm, host);
}
