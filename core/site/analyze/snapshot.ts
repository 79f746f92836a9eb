import type { HostEntry, Infrastructure, VmEntry } from '../../../descriptors/index.js';
import type { Host, Vm } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';
import { HostEstimates } from './metrics.js';

/** The model as a descriptor. A migrating VM is listed on its target, and power curves are scaled to measured power. */
export function takeSnapshot(model: LiveModel): Infrastructure {
  const { site, readings, waiting } = model;
  const estimates = new HostEstimates(model);
  const hostEntry = (entry: HostEntry, host: Host): HostEntry => {
    const calibration = estimates.calibration(host);
    const watts = host.watts.map((value) => Number((value * calibration).toFixed(1)));
    return { ...entry, ...(calibration !== 1 && { watts }), state: host.state };
  };
  const declaredHistories = new Map<string, VmEntry['loadHistory']>();
  for (const { vms = [] } of readings.values()) {
    for (const { name, loadHistory } of vms) if (loadHistory) declaredHistories.set(name, structuredClone(loadHistory));
  }
  const vmEntry = (vm: Vm): VmEntry => {
    const { name, cores, memoryGib, diskGib, kind, frequencyGhz, spread, spreadBy, weight, capCores } = vm;
    const entry: VmEntry = { name, host: vm.host!.name, cores, memoryGib, diskGib };
    const needs = vm.needs.length > 0 ? [...vm.needs] : undefined;
    const optional = { kind, frequencyGhz, needs, spread, spreadBy, weight, capCores };
    for (const [key, value] of Object.entries(optional))
      if (value !== undefined) Object.assign(entry, { [key]: value });
    entry.load = Number(vm.load.toFixed(4));
    entry.ageS = Math.max(0, Math.round(site.nowS - vm.arrivedS));
    if (declaredHistories.has(name)) entry.loadHistory = declaredHistories.get(name);
    return entry;
  };
  const layout = structuredClone(model.layout);
  return {
    ...layout,
    hosts: layout.hosts.map((entry, i) => hostEntry(entry, site.hosts[i]!)),
    vms: [...site.hosts.flatMap((host) => host.vms.map(vmEntry)), ...structuredClone(waiting)],
  };
}
