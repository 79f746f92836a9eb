import type { Alarm } from '../events.js';
import type { SiteMetrics } from '../knowledge/plan.js';
import type { HostState } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';
import { HostEstimates } from './metrics.js';

export interface HostStatus {
  name: string;
  /** `unavailable` is silent, disabled or drained. Such a host gets no VMs. */
  state: Exclude<HostState, 'failed'> | 'unavailable';
  /** Why it is unavailable. */
  note?: string;
  rack?: string;
  vms: number;
  cores: number;
  reservedCores: number;
  /** Missing where unknown. */
  memoryGib?: number;
  reservedMemoryGib: number;
  /** As measured. */
  usedMemoryGib?: number;
  /** The busy share of its CPU, including load outside its VMs where that is measured. Above 1 it is overloaded. */
  load: number;
  /** Its VMs' CPU demand as a share of its capacity. */
  vmLoad: number;
  /** The share that the host itself reports as busy. */
  measuredLoad?: number;
  /** As measured, or else by its power curve. */
  watts: number;
  measuredWatts?: number;
}

export interface VmStatus {
  name: string;
  /** Missing while it waits to be placed. */
  host?: string;
  kind?: string;
  spread?: string;
  cores: number;
  memoryGib: number;
  /** As measured. */
  usedMemoryGib?: number;
  /** The share of its cores that it uses. */
  load: number;
  /** Missing where unknown. */
  ageS?: number;
}

export interface SiteStatus extends SiteMetrics {
  name?: string;
  /** When the monitors were read. */
  atS: number;
  vmCount: number;
  hosts: HostStatus[];
  /** Only when asked for. */
  vms?: VmStatus[];
  alarms: Alarm[];
  /** `error` says why the last reading failed. */
  monitors: { name: string; error?: string }[];
}

export function hostStatuses(model: LiveModel): HostStatus[] {
  const estimates = new HostEstimates(model);
  return [...model.readings.values()].map((reading): HostStatus => {
    const { name, note, usedMemoryGib } = reading;
    const host = model.site.hostNamed(name);
    const isUp = host !== undefined && (reading.state === 'on' || reading.state === 'disabled');
    const { cores = 0, reservedCores = 0, reservedMemoryGib = 0, state = 'failed' } = host ?? {};
    return {
      name,
      state: state === 'failed' ? 'unavailable' : state,
      note,
      rack: host?.rack,
      vms: host?.vms.length ?? 0,
      cores,
      reservedCores,
      memoryGib: host?.memoryGib === Infinity ? undefined : host?.memoryGib,
      reservedMemoryGib,
      usedMemoryGib,
      load: host ? estimates.load(host) : 0,
      vmLoad: host?.load ?? 0,
      measuredLoad: reading.load,
      watts: (isUp && reading.watts) || (host ? estimates.watts(host) : 0),
      measuredWatts: reading.watts,
    };
  });
}

export function vmStatuses(model: LiveModel): VmStatus[] {
  return [...model.vms.values(), ...model.waiting.map((spec) => model.newVm(spec))].map((vm) => ({
    name: vm.name,
    host: vm.host?.name,
    kind: vm.kind,
    spread: vm.spread,
    cores: vm.cores,
    memoryGib: vm.memoryGib,
    usedMemoryGib: vm.usedMemoryGib,
    load: vm.load,
    ageS: vm.host && vm.ageSource !== 'assumed' ? model.site.nowS - vm.arrivedS : undefined,
  }));
}
