import type { SiteView, Vm } from 'mapek/plugin';

/** Ages fall into bands: the first minute, and then each twice as long as the last. */
const FIRST_BAND_S = 60;
const BANDS = 24;
/** The weight, in stops, of the prior that each band takes from the one before. */
const PRIOR_STOPS = 2;

const bandOf = (ageS: number): number => Math.min(BANDS - 1, 32 - Math.clz32(Math.max(ageS, 0) / FIRST_BAND_S));
const startOf = (band: number): number => (band === 0 ? 0 : FIRST_BAND_S * 2 ** (band - 1));

/** For each age band, how many lifetimes end or are censored in it, and their total time within it. */
class Exposure {
  constructor(
    readonly lives = new Float64Array(BANDS),
    readonly seconds = new Float64Array(BANDS),
  ) {}

  add(ageS: number, sign: 1 | -1): void {
    const band = bandOf(ageS);
    this.lives[band]! += sign;
    this.seconds[band]! += sign * (ageS - startOf(band));
  }
}

export type SavedLifetimes = Record<'stops' | 'lives' | 'seconds', number[]>;

/**
 * Learns how often VMs of each age stop, from those that have stopped and those that still run. The prior is that
 * lifetimes are heavy-tailed: a VM twice as old stops half as often.
 */
export class Lifetimes {
  readonly #stops = new Float64Array(BANDS);
  readonly #ended = new Exposure();

  /** `sinceS` is when observation began. Lifetimes are left-truncated there, as only survivors are seen. */
  constructor(private readonly sinceS: number) {}

  /** Stops while no process observes are missed, so observation ends here for the running VMs and begins anew. */
  save(site: SiteView): SavedLifetimes {
    const { lives, seconds } = this.#exposureUntilNow(site);
    return { stops: [...this.#stops], lives: [...lives], seconds: [...seconds] };
  }

  restore({ stops, lives, seconds }: SavedLifetimes): void {
    this.#stops.set(stops);
    this.#ended.lives.set(lives);
    this.#ended.seconds.set(seconds);
  }

  stopped(vm: Vm, nowS: number): void {
    this.#stops[bandOf(nowS - vm.arrivedS)]!++;
    this.#watched(vm, nowS, this.#ended);
  }

  /** Each VM's hazard rate: its chance per second of stopping. */
  stopRates(site: SiteView): (vm: Vm) => number {
    const { nowS } = site;
    const exposure = this.#exposureUntilNow(site);
    let outliving = exposure.lives.reduce((sum, lives) => sum + lives);
    let guess = 1 / FIRST_BAND_S;
    const rates = this.#stops.map((stops, band) => {
      outliving -= exposure.lives[band]!;
      const watchedS = exposure.seconds[band]! + outliving * (startOf(band + 1) - startOf(band));
      const rate = (stops + PRIOR_STOPS) / (watchedS + PRIOR_STOPS / guess);
      guess = rate / 2;
      return rate;
    });
    return (vm) => rates[bandOf(nowS - vm.arrivedS)]!;
  }

  #exposureUntilNow(site: SiteView): Exposure {
    const exposure = new Exposure(this.#ended.lives.slice(), this.#ended.seconds.slice());
    for (const host of site.hosts) for (const vm of host.vms) this.#watched(vm, site.nowS, exposure);
    return exposure;
  }

  #watched(vm: Vm, nowS: number, exposure: Exposure): void {
    exposure.add(nowS - vm.arrivedS, 1);
    exposure.add(Math.max(0, this.sinceS - vm.arrivedS), -1);
  }
}
