import type { SiteMetrics } from '../knowledge/plan.js';
import type { Host, Vm } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';

/** A host that measures this load cannot show how much more its VMs would use. */
const SATURATED = 0.99;

/** The figures of one reading, by host index. */
interface HostMeasurements {
  loads: Float64Array;
  /** Below 1 where the host measures less than its VMs are assumed to use, as when VMs are not measured. */
  vmScales: Float64Array;
  /** Measured power divided by the power curve's. */
  calibrations: Float64Array;
  /** 1 if it runs even when unavailable. Disabled hosts do, and silent ones are assumed to while they hold VMs. */
  running: Uint8Array;
}

const measuredByReading = new WeakMap<LiveModel['readings'], HostMeasurements>();

function measure({ site, readings }: LiveModel): HostMeasurements {
  const count = site.hosts.length;
  const measured = {
    loads: new Float64Array(count),
    vmScales: new Float64Array(count),
    calibrations: new Float64Array(count).fill(1),
    running: new Uint8Array(count),
  };
  for (const host of site.hosts) {
    const { state, load: reported = host.load + host.outsideLoad, watts } = readings.get(host.name)!;
    const load = state === 'off' ? 0 : Math.max(reported, reported >= SATURATED ? host.load : 0);
    const isUp = state === 'on' || state === 'disabled';
    measured.loads[host.index] = load;
    measured.vmScales[host.index] = load < host.load ? load / host.load : 1;
    measured.running[host.index] = Number(isUp || (state === 'silent' && host.vms.length > 0));
    if (watts && isUp && host.wattsAt(load) > 0) measured.calibrations[host.index] = watts / host.wattsAt(load);
  }
  return measured;
}

/**
 * Each host's load and power. They start from the hosts' own measurements where there are any, so they include load
 * outside the VMs, and follow the moves of a plan from there. Create it before making those moves on the model.
 */
export class HostEstimates {
  readonly #measured: HostMeasurements;
  readonly #loads: Float64Array;

  constructor(private readonly model: LiveModel) {
    this.#measured = measuredByReading.get(model.readings) ?? measure(model);
    measuredByReading.set(model.readings, this.#measured);
    this.#loads = this.#measured.loads.slice();
  }

  /** The busy share of the host's CPU. Above 1 it is overloaded. */
  load(host: Host): number {
    return Math.max(0, this.#loads[host.index]!);
  }

  isOverloaded(host: Host): boolean {
    return host.state !== 'failed' && this.load(host) > 1 + 1e-9;
  }

  /** The factor that brings its VMs' assumed loads down to what the host measures. */
  vmScale(host: Host): number {
    return this.#measured.vmScales[host.index]!;
  }

  calibration(host: Host): number {
    return this.#measured.calibrations[host.index]!;
  }

  watts(host: Host): number {
    const isOff = host.state === 'off' || (host.state === 'failed' && !this.#measured.running[host.index]);
    return isOff ? host.offWatts : this.calibration(host) * host.wattsAt(this.load(host));
  }

  /** Moves the load of `vm`, which is new if it comes `from` no host. */
  move(vm: Vm, from: Host | undefined, to: Host): void {
    const scale = from ? this.vmScale(from) : 1;
    if (from) this.#loads[from.index]! -= (scale * vm.usedGhzOn(from)) / from.capacityGhz;
    this.#loads[to.index]! += (scale * vm.usedGhzOn(to)) / to.capacityGhz;
  }

  metrics(): SiteMetrics {
    const { site } = this.model;
    let [watts, savableWatts, overloadedHosts, available, shares, squares] = [0, 0, 0, 0, 0, 0];
    for (const host of site.hosts) {
      const hostWatts = this.watts(host);
      watts += hostWatts;
      if (host.state === 'failed') continue;
      if (host.isEmpty) savableWatts += hostWatts - host.offWatts;
      if (this.isOverloaded(host)) overloadedHosts++;
      const share = 1 - site.cpuRoom(host) / site.cpuLimit(host);
      available++;
      shares += share;
      squares += share * share;
    }
    const variance = squares / available - (shares / available) ** 2;
    const imbalance = variance > 0 ? Math.sqrt(variance) : 0;
    return { hostsInUse: site.hostsInUse, overloadedHosts, watts, savableWatts, imbalance };
  }
}

export const siteMetrics = (model: LiveModel): SiteMetrics => new HostEstimates(model).metrics();
