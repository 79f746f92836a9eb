import type { SiteView, Vm } from 'mapek/plugin';

/** Ages fall into bands: the first minute, and then each twice as long as the last. */
const FIRST_BAND_S = 60;
const BANDS = 24;
/** How many stops a band's evidence must come to before it counts as much as the guess from the band before. */
const PRIOR_STOPS = 2;

const bandOf = (ageS: number): number => Math.min(BANDS - 1, 32 - Math.clz32(Math.max(ageS, 0) / FIRST_BAND_S));
const startOf = (band: number): number => (band === 0 ? 0 : FIRST_BAND_S * 2 ** (band - 1));

/** For each band, how many lives reached into it last, and for how long in all. */
class Reach {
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

/**
 * Learns how often VMs of each age stop, from those that have stopped and those that still run. Where it has seen
 * little it takes lifetimes to be heavy-tailed: a VM twice as old stops half as often.
 */
export class Lifetimes {
  readonly #stops = new Float64Array(BANDS);
  readonly #ended = new Reach();

  /** `sinceS` is when watching began. A VM's life before then is no evidence, for only survivors are met. */
  constructor(private readonly sinceS: number) {}

  stopped(vm: Vm, nowS: number): void {
    this.#stops[bandOf(nowS - vm.arrivedS)]!++;
    this.#watched(vm, nowS, this.#ended);
  }

  /** The chance a second that a VM stops, by all that is known now. */
  stopRates(site: SiteView): (vm: Vm) => number {
    const { nowS } = site;
    const reach = new Reach(this.#ended.lives.slice(), this.#ended.seconds.slice());
    for (const host of site.hosts) for (const vm of host.vms) this.#watched(vm, nowS, reach);

    let outliving = reach.lives.reduce((sum, lives) => sum + lives);
    let guess = 1 / FIRST_BAND_S;
    const rates = this.#stops.map((stops, band) => {
      outliving -= reach.lives[band]!;
      const watchedS = reach.seconds[band]! + outliving * (startOf(band + 1) - startOf(band));
      const rate = (stops + PRIOR_STOPS) / (watchedS + PRIOR_STOPS / guess);
      guess = rate / 2;
      return rate;
    });
    return (vm) => rates[bandOf(nowS - vm.arrivedS)]!;
  }

  #watched(vm: Vm, nowS: number, reach: Reach): void {
    reach.add(nowS - vm.arrivedS, 1);
    reach.add(Math.max(0, this.sinceS - vm.arrivedS), -1);
  }
}
