import type { Host, SiteView, Vm } from 'mapek/plugin';

/** Loads older than this have mostly been forgotten. */
const MEMORY_S = 4 * 3600;

/** Of the share of its cores that a VM uses. */
interface Habit {
  samples: number;
  mean: number;
  variance: number;
}

/** Of the GHz that a host's VMs ask for together. */
interface Outlook {
  revision: number;
  mean: number;
  variance: number;
  /** With every VM at full load. */
  most: number;
}

/** Learns each VM's mean load and its spread, and predicts the peak of a host's VMs as if they varied independently. */
export class Demand {
  readonly #habits = new Map<Vm, Habit>();
  readonly #outlooks = new WeakMap<Host, Outlook>();
  #learntAtS = -Infinity;

  /** The peak is `headroom` standard deviations above the mean. */
  constructor(private readonly headroom: number) {}

  /** Takes in the loads that have just been measured. */
  learn(site: SiteView): void {
    const fading = -Math.expm1((this.#learntAtS - site.nowS) / MEMORY_S);
    this.#learntAtS = site.nowS;
    let unknown: number | undefined;
    for (const host of site.hosts) {
      for (const vm of host.vms) {
        const habit = this.#habits.get(vm);
        if (habit) update(habit, vm.load, fading);
        else this.#habits.set(vm, { samples: 1, mean: vm.load, variance: (unknown ??= varianceAcross(site)) });
      }
      this.#survey(host);
    }
  }

  forget(vm: Vm): void {
    this.#habits.delete(vm);
  }

  meanGhz(host: Host): number {
    return this.#outlookOf(host).mean;
  }

  /** With `extra` on the host too. */
  peakGhz(host: Host, extra?: Vm): number {
    const outlook = this.#outlookOf(host);
    const { mean, variance, most } = extra ? this.#add({ ...outlook }, extra, host) : outlook;
    return Math.min(most, mean + this.headroom * Math.sqrt(variance));
  }

  #outlookOf(host: Host): Outlook {
    const outlook = this.#outlooks.get(host);
    return outlook?.revision === host.revision ? outlook : this.#survey(host);
  }

  #survey(host: Host): Outlook {
    const outlook = { revision: host.revision, mean: 0, variance: 0, most: 0 };
    for (const vm of host.vms) this.#add(outlook, vm, host);
    this.#outlooks.set(host, outlook);
    return outlook;
  }

  #add(outlook: Outlook, vm: Vm, host: Host): Outlook {
    const habit = this.#habits.get(vm);
    const ghz = vm.cores * (vm.frequencyGhz ?? host.frequencyGhz);
    outlook.mean += ghz * (habit?.mean ?? vm.load);
    outlook.variance += ghz * ghz * (habit?.variance ?? 0);
    outlook.most += ghz;
    return outlook;
  }
}

function update(habit: Habit, load: number, fading: number): void {
  const weight = Math.max(1 / ++habit.samples, fading);
  const error = load - habit.mean;
  habit.mean += weight * error;
  habit.variance = (1 - weight) * (habit.variance + weight * error * error);
}

/** Until a VM has a past of its own, it is taken to vary as much as the site's VMs differ from each other. */
function varianceAcross(site: SiteView): number {
  const all = { samples: 0, mean: 0, variance: 0 };
  for (const host of site.hosts) for (const vm of host.vms) update(all, vm.load, 0);
  return all.variance;
}
