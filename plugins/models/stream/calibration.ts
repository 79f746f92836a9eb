const NOMINAL_MISS_RATE = 0.1;
/** Each new forecast discounts the earlier ones by this share. */
const FORGETTING = 0.005;
/** The site's rate counts as this many of a series' own forecasts, and the nominal rate as this many of the site's. */
const PRIOR_FORECASTS = 100;
/** Steady applications say little about a new one, so the site's factor may narrow the intervals only slightly. */
const TAIL_FACTOR = { min: 0.3, siteMin: 0.75, max: 5 };

/** How often recent runs fell outside their 90% intervals. The site's counts are the sums of those of its series. */
export class Calibration {
  private forecasts = 0;
  private misses = 0;

  constructor(private readonly site?: Calibration) {}

  /** `rank` is the probability that the forecast gave to values below the measured one. */
  observe(rank: number): void {
    const isMiss = Math.abs(rank - 0.5) > (1 - NOMINAL_MISS_RATE) / 2;
    this.add(1 - FORGETTING * this.forecasts, Number(isMiss) - FORGETTING * this.misses);
  }

  /** The miss rate over the nominal one: how much more probable the tails are than the forecasts say. */
  get tailFactor(): number {
    const prior = PRIOR_FORECASTS * (this.site?.tailFactor ?? 1);
    const factor = (this.misses / NOMINAL_MISS_RATE + prior) / (this.forecasts + PRIOR_FORECASTS);
    return Math.min(Math.max(factor, this.site ? TAIL_FACTOR.min : TAIL_FACTOR.siteMin), TAIL_FACTOR.max);
  }

  private add(forecasts: number, misses: number): void {
    this.forecasts += forecasts;
    this.misses += misses;
    this.site?.add(forecasts, misses);
  }
}
