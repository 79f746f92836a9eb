import type { SiteView } from '../site/index.js';
import type { LiveModel } from './model.js';
import type { Standing } from './plan.js';
import type { HostStatus, VmStatus } from './status.js';

export function standingOf(site: SiteView): Standing {
  const working = site.hosts.filter((host) => host.state !== 'failed');
  const shares = working.map((host) => 1 - site.cpuRoom(host) / site.cpuLimit(host));
  const meanOf = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
  const mean = meanOf(shares);
  return {
    hostsInUse: site.hostsInUse,
    overloadedHosts: working.filter((host) => host.load > 1 + 1e-9).length,
    watts: site.hosts.reduce((sum, host) => sum + host.expectedWatts, 0),
    imbalance: Math.sqrt(meanOf(shares.map((share) => (share - mean) ** 2))),
  };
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
