import type { HostRow, JobRow, Recorder } from './series.js';

const MAX_POINTS = 512;
const GAUGES = ['hostsInUse', 'usedCores', 'watts', 'waiting'] as const;

/** The whole site's means over an interval that begins at `atS`. */
export type TimelinePoint = Record<'atS' | (typeof GAUGES)[number], number>;

/** Downsamples a run's rows to a few hundred points. At the limit, adjacent points are merged. */
export class Timeline implements Recorder {
  readonly #now = { hostsInUse: 0, usedCores: 0, watts: 0, waiting: 0 };
  readonly #hosts = new Map<string, HostRow>();
  readonly #waiting = new Set<string>();
  #sums: TimelinePoint[] = [];
  #widthS = 1 / 16;
  #sinceS = 0;

  host(row: HostRow): void {
    this.#advance(row.atS);
    const before = this.#hosts.get(row.host);
    this.#hosts.set(row.host, row);
    this.#now.hostsInUse += Math.sign(row.vms) - Math.sign(before?.vms ?? 0);
    this.#now.usedCores += row.usedCores - (before?.usedCores ?? 0);
    this.#now.watts += row.watts - (before?.watts ?? 0);
  }

  job({ atS, name, event }: JobRow): void {
    this.#advance(atS);
    if (event === 'arrived' || event === 'interrupted') this.#waiting.add(name);
    else this.#waiting.delete(name);
    this.#now.waiting = this.#waiting.size;
  }

  points(): TimelinePoint[] {
    return this.#sums.map((sums) => {
      const seconds = Math.min(this.#widthS, this.#sinceS - sums.atS);
      const point = { ...sums };
      for (const gauge of GAUGES) point[gauge] = Math.max(0, Number((sums[gauge] / seconds).toFixed(6)));
      return point;
    });
  }

  #advance(toS: number): void {
    while (toS > MAX_POINTS * this.#widthS) this.#halve();
    while (this.#sinceS < toS) {
      const i = Math.floor(this.#sinceS / this.#widthS);
      const sums = (this.#sums[i] ??= { atS: i * this.#widthS, hostsInUse: 0, usedCores: 0, watts: 0, waiting: 0 });
      const endS = Math.min(toS, (i + 1) * this.#widthS);
      for (const gauge of GAUGES) sums[gauge] += (endS - this.#sinceS) * this.#now[gauge];
      this.#sinceS = endS;
    }
  }

  #halve(): void {
    this.#widthS *= 2;
    this.#sums = this.#sums.filter((sums, i, all) => {
      if (i % 2) for (const gauge of GAUGES) all[i - 1]![gauge] += sums[gauge];
      return i % 2 === 0;
    });
  }
}
