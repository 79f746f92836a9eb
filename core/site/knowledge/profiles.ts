import type { HostReading } from '../driver.js';

/** With fewer samples, a profile is shown but not relied on. */
const MIN_SAMPLES = 12;
const MAX_KINDS = 10_000;

/** How much of its cores a VM of one kind uses. */
export interface LoadProfile {
  kind: string;
  samples: number;
  mean: number;
  p95: number;
}

/** For each kind, how many samples there were of each whole percentage of load. */
export type Histograms = [kind: string, counts: number[]][];

/** Learns how much of its cores each kind of VM uses. */
export class Profiles {
  readonly #counts: Map<string, number[]>;
  readonly #expected = new Map<string, number>();

  constructor(learnt: Histograms = []) {
    this.#counts = new Map(learnt);
  }

  get histograms(): Histograms {
    return [...this.#counts];
  }

  learn({ vms = [] }: HostReading): void {
    for (const { kind, load = NaN, pinned } of vms) {
      if (kind === undefined || pinned || !Number.isFinite(load)) continue;
      let counts = this.#counts.get(kind);
      if (!counts && this.#counts.size < MAX_KINDS) this.#counts.set(kind, (counts = Array<number>(101).fill(0)));
      if (counts) counts[Math.round(100 * Math.min(Math.max(load, 0), 1))]!++;
    }
    this.#expected.clear();
  }

  /** The load assumed for a VM that has not been measured: its kind's 95th percentile, or else 1. */
  expectedLoad(kind: string | undefined): number {
    if (kind === undefined || !this.#counts.has(kind)) return 1;
    if (!this.#expected.has(kind)) {
      const { samples, p95 } = this.#profileOf(kind);
      this.#expected.set(kind, samples < MIN_SAMPLES ? 1 : p95);
    }
    return this.#expected.get(kind)!;
  }

  list(): LoadProfile[] {
    return [...this.#counts.keys()].sort().map((kind) => this.#profileOf(kind));
  }

  #profileOf(kind: string): LoadProfile {
    const counts = this.#counts.get(kind)!;
    const samples = counts.reduce((sum, count) => sum + count);
    const mean = counts.reduce((sum, count, percent) => sum + count * percent, 0) / samples / 100;
    let below = 0;
    return { kind, samples, mean, p95: counts.findIndex((count) => (below += count) >= 0.95 * samples) / 100 };
  }
}
