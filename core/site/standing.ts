import type { SiteView } from './model/index.js';
import type { LiveModel } from './model.js';
import type { Standing } from './plan.js';
import type { HostStatus, VmStatus } from './status.js';

export function standingOf(site: SiteView): Standing {
  let [watts, overloadedHosts, working, shares, squares] = [0, 0, 0, 0, 0];
  for (const host of site.hosts) {
    watts += host.expectedWatts;
    if (host.state === 'failed') continue;
    const share = 1 - site.cpuRoom(host) / site.cpuLimit(host);
    working++;
    shares += share;
    squares += share * share;
    if (host.load > 1 + 1e-9) overloadedHosts++;
  }
  const variance = squares / working - (shares / working) ** 2;
  return { hostsInUse: site.hostsInUse, overloadedHosts, watts, imbalance: variance > 0 ? Math.sqrt(variance) : 0 };
}

export function hostStatuses({ site, readings }: LiveModel): HostStatus[] {
  return [...readings.values()].map(({ name, note, load: measuredLoad }): HostStatus => {
    const host = site.hostNamed(name);
    const { cores = 0, reservedCores = 0, reservedMemoryGib = 0, load = 0, state = 'failed' } = host ?? {};
    return {
      name,
      state: state === 'failed' ? 'unavailable' : state,
      note,
      rack: host?.rack,
      vms: host?.vms.length ?? 0,
      ...{ cores, reservedCores },
      memoryGib: host?.memoryGib === Infinity ? undefined : host?.memoryGib,
      ...{ reservedMemoryGib, load, measuredLoad },
      watts: (state === 'off' ? host?.offWatts : host?.wattsAt(measuredLoad ?? load)) ?? 0,
    };
  });
}

export function vmStatuses(model: LiveModel): VmStatus[] {
  return [...model.vms.values(), ...model.waiting.map((spec) => model.newVm(spec))].map((vm) => ({
    name: vm.name,
    host: vm.host?.name,
    kind: vm.kind,
    cores: vm.cores,
    memoryGib: vm.memoryGib,
    load: vm.load,
    ageS: model.vms.get(vm.name)?.isAgeKnown ? model.site.nowS - vm.arrivedS : undefined,
  }));
}
