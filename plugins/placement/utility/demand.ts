import { normalCdf, type Host, type SiteView, type Vm } from 'mapek/plugin';

/** The time constants of the moving averages. The mean follows changes of level, and the variance remembers spikes. */
const MEAN_DECAY_S = 2400;
const VARIANCE_DECAY_S = 4 * 3600;
/** The state is saved right after a sample, so the first sample after a restart is weighted as if it came this much later. */
const MIN_GAP_S = 300;

/** Moving averages of one VM's load. */
interface LoadStats {
  samples: number;
  mean: number;
  variance: number;
}

/** The total demand of a host's VMs, in GHz. */
interface HostDemand {
  revision: number;
  mean: number;
  variance: number;
  /** With every VM at full load. */
  max: number;
}

export interface SavedDemand {
  sinceLearntS: number;
  vms: (readonly [name: string, samples: number, mean: number, variance: number])[];
}

/** Learns each VM's mean load and its spread, and predicts the peak of a host's VMs as if they varied independently. */
export class DemandForecast {
  readonly #stats = new Map<Vm, LoadStats>();
  readonly #hostDemands = new WeakMap<Host, HostDemand>();
  #learntAtS = -Infinity;

  /** The peak is `headroom` standard deviations above the mean. */
  constructor(private readonly headroom: number) {}

  /** Adds the loads that have just been measured. */
  learn(site: SiteView): void {
    const decay = (timeS: number): number => -Math.expm1((this.#learntAtS - site.nowS) / timeS);
    const [meanDecay, varianceDecay] = [decay(MEAN_DECAY_S), decay(VARIANCE_DECAY_S)];
    this.#learntAtS = site.nowS;
    let unknown: number | undefined;
    for (const host of site.hosts) {
      for (const vm of host.vms) {
        const stats = this.#stats.get(vm);
        if (stats) update(stats, vm.load, meanDecay, varianceDecay);
        else this.#stats.set(vm, { samples: 1, mean: vm.load, variance: (unknown ??= varianceAcross(site)) });
      }
      this.#recompute(host);
    }
  }

  forget(vm: Vm): void {
    this.#stats.delete(vm);
  }

  save(site: SiteView): SavedDemand {
    const round = (value: number): number => Number(value.toFixed(6));
    const vms = [...this.#stats].map(
      ([{ name }, it]) => [name, it.samples, round(it.mean), round(it.variance)] as const,
    );
    return { sinceLearntS: Math.min(site.nowS - this.#learntAtS, VARIANCE_DECAY_S), vms };
  }

  restore({ sinceLearntS, vms }: SavedDemand, site: SiteView): void {
    const saved = new Map(vms.map(([name, samples, mean, variance]) => [name, { samples, mean, variance }]));
    this.#learntAtS = site.nowS - Math.max(sinceLearntS, MIN_GAP_S);
    for (const host of site.hosts) {
      for (const vm of host.vms) if (saved.has(vm.name)) this.#stats.set(vm, saved.get(vm.name)!);
    }
  }

  meanGhz(host: Host): number {
    return this.#demandOn(host).mean;
  }

  /** With `extra` on the host too. */
  peakGhz(host: Host, extra?: Vm): number {
    const demand = this.#demandOn(host);
    const { mean, variance, max } = extra ? this.#add({ ...demand }, extra, host) : demand;
    return Math.min(max, mean + this.headroom * Math.sqrt(variance));
  }

  /** The chance that the host is overloaded in a period, if `vm` comes to it or, with a `sign` of -1, leaves it. */
  overloadRisk(host: Host, vm?: Vm, sign: 1 | -1 = 1): number {
    const demand = this.#demandOn(host);
    const { mean, variance, max } = vm ? this.#add({ ...demand }, vm, host, sign) : demand;
    const room = host.capacityGhz + 1e-9;
    return max <= room ? 0 : normalCdf((mean - room) / Math.sqrt(Math.max(variance, 1e-24)));
  }

  #demandOn(host: Host): HostDemand {
    const demand = this.#hostDemands.get(host);
    return demand?.revision === host.revision ? demand : this.#recompute(host);
  }

  #recompute(host: Host): HostDemand {
    const demand = { revision: host.revision, mean: 0, variance: 0, max: 0 };
    for (const vm of host.vms) this.#add(demand, vm, host);
    this.#hostDemands.set(host, demand);
    return demand;
  }

  #add(demand: HostDemand, vm: Vm, host: Host, sign = 1): HostDemand {
    const stats = this.#stats.get(vm);
    const ghz = vm.cores * (vm.frequencyGhz ?? host.frequencyGhz);
    demand.mean += sign * ghz * (stats?.mean ?? vm.load);
    demand.variance += sign * ghz * ghz * (stats?.variance ?? 0);
    demand.max += sign * ghz;
    return demand;
  }
}

function update(stats: LoadStats, load: number, meanDecay = 0, varianceDecay = 0): void {
  const weight = Math.max(1 / ++stats.samples, varianceDecay);
  const error = load - stats.mean;
  stats.mean += Math.max(weight, meanDecay) * error;
  stats.variance = (1 - weight) * (stats.variance + weight * error * error);
}

/** The prior for a new VM's variance over time is the variance between the site's VMs. */
function varianceAcross(site: SiteView): number {
  const all = { samples: 0, mean: 0, variance: 0 };
  for (const host of site.hosts) for (const vm of host.vms) update(all, vm.load);
  return all.variance;
}
