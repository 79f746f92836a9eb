import type { HostEntry, Infrastructure, VmEntry } from '../../../descriptors/index.js';
import type { Host, Vm } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';
import { HostEstimates } from './metrics.js';

const roundShare = (share: number): number => Number(share.toFixed(4));

/**
 * The model as a descriptor that draws the same power: curves are scaled to measured power, and unmeasured VMs to their
 * host's measured load. A migrating VM is listed on its target.
 */
export function takeSnapshot(model: LiveModel): Infrastructure {
  const { site, readings, waiting } = model;
  const estimates = new HostEstimates(model);
  const hostEntry = ({ outsideLoad: _, ...entry }: HostEntry, host: Host): HostEntry => {
    const calibration = estimates.calibration(host);
    const watts = host.watts.map((value) => Number((value * calibration).toFixed(1)));
    const outsideLoad = roundShare(Math.min(estimates.load(host) - host.load, 1));
    const state = readings.get(host.name)!.state === 'disabled' ? 'disabled' : host.state;
    return { ...entry, ...(calibration !== 1 && { watts }), ...(outsideLoad > 0 && { outsideLoad }), state };
  };
  const declaredHistories = new Map<string, VmEntry['loadHistory']>();
  const unmeasured = new Set<string>();
  for (const { vms = [] } of readings.values()) {
    for (const { name, load, loadHistory } of vms) {
      if (loadHistory) declaredHistories.set(name, structuredClone(loadHistory));
      if (load === undefined) unmeasured.add(name);
    }
  }
  const vmEntry = (vm: Vm): VmEntry => {
    const { name, cores, memoryGib, diskGib, kind, frequencyGhz, spread, spreadBy, weight, capCores } = vm;
    const entry: VmEntry = { name, host: vm.host!.name, cores, memoryGib, diskGib };
    const needs = vm.needs.length > 0 ? [...vm.needs] : undefined;
    const optional = { kind, frequencyGhz, needs, spread, spreadBy, weight, capCores };
    for (const [key, value] of Object.entries(optional))
      if (value !== undefined) Object.assign(entry, { [key]: value });
    entry.load = roundShare(vm.load * (unmeasured.has(name) ? estimates.vmScale(vm.host!) : 1));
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
