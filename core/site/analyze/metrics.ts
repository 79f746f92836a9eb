import type { SiteMetrics } from '../knowledge/plan.js';
import type { Host, Vm } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';

/** A host that measures this load cannot show how much more its VMs would use. */
const SATURATED = 0.99;

interface HostEstimate {
  load: number;
  /** Below 1 where the host measures less than its VMs are assumed to use, as when VMs are not measured. */
  vmScale: number;
  /** Measured power divided by the power curve's. */
  calibration: number;
  /** Disabled hosts run, and silent ones are assumed to while they hold VMs. */
  runsWhileUnavailable: boolean;
}

/**
 * Each host's load and power. They start from the hosts' own measurements where there are any, so they include load
 * outside the VMs, and follow the moves of a plan from there. Create it before making those moves on the model.
 */
export class HostEstimates {
  readonly #estimates: HostEstimate[];

  constructor(private readonly model: LiveModel) {
    this.#estimates = model.site.hosts.map((host) => {
      const { state, load: measured = host.load, watts } = model.readings.get(host.name)!;
      const load = state === 'off' ? 0 : Math.max(measured, measured >= SATURATED ? host.load : 0);
      return {
        load,
        vmScale: load < host.load ? load / host.load : 1,
        calibration: watts && (state === 'on' || state === 'disabled') ? watts / (host.wattsAt(load) || Infinity) : 1,
        runsWhileUnavailable: state === 'silent' ? host.vms.length > 0 : state !== 'off',
      };
    });
  }

  /** The busy share of the host's CPU. Above 1 it is overloaded. */
  load(host: Host): number {
    return Math.max(0, this.#estimates[host.index]!.load);
  }

  isOverloaded(host: Host): boolean {
    return host.state !== 'failed' && this.load(host) > 1 + 1e-9;
  }

  calibration(host: Host): number {
    return this.#estimates[host.index]!.calibration;
  }

  watts(host: Host): number {
    const { load, calibration, runsWhileUnavailable } = this.#estimates[host.index]!;
    const isOff = host.state === 'off' || (host.state === 'failed' && !runsWhileUnavailable);
    return isOff ? host.offWatts : calibration * host.wattsAt(load);
  }

  /** Moves the load of `vm`, which is new if it comes `from` no host. */
  move(vm: Vm, from: Host | undefined, to: Host): void {
    const scale = from ? this.#estimates[from.index]!.vmScale : 1;
    if (from) this.#estimates[from.index]!.load -= (scale * vm.usedGhzOn(from)) / from.capacityGhz;
    this.#estimates[to.index]!.load += (scale * vm.usedGhzOn(to)) / to.capacityGhz;
  }

  metrics(): SiteMetrics {
    const { site } = this.model;
    let [watts, savableWatts, overloadedHosts, available, shares, squares] = [0, 0, 0, 0, 0, 0];
    for (const host of site.hosts) {
      const hostWatts = this.watts(host);
      watts += hostWatts;
      if (host.state === 'failed') continue;
      if (host.vms.length + host.departing === 0) savableWatts += hostWatts - host.offWatts;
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
