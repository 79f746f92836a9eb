import { sampleCorrelation } from 'simple-statistics';
import { median } from '../../statistics.js';
import type { HostReading, Usage, VmReading } from '../driver.js';
import type { LoopSettings } from '../options.js';
import type { Alarm } from '../events.js';

type Metric = Alarm['metric'];

/** Each metric's key in `Usage`, and the smallest unexplained rise that counts: 8% of the CPU, or 5 MB a second. */
const METRICS: [Metric, keyof Usage, number][] = [
  ['cpu', 'load', 0.08],
  ['disk', 'diskBytesPerS', 5e6],
  ['network', 'networkBytesPerS', 5e6],
];

/** A rise must also be this many standard deviations of the host's own noise, which is averaged over NOISE_SAMPLES. */
const DEVIATIONS = 4;
const NOISE_SAMPLES = 100;

/** Follows one metric of one host. */
class Gauge {
  readonly #own: number[] = [];
  readonly #sums: number[] = [];
  #seen = 0;
  /** The host's usual excess over its VMs, and the variance around that. */
  #usual = 0;
  #noise = 0;
  alarm: Alarm | undefined;

  constructor(
    private readonly floor: number,
    private readonly samples: number,
  ) {}

  get #margin(): number {
    return Math.max(this.floor, DEVIATIONS * Math.sqrt(this.#noise));
  }

  /** Adds a sample. If the host's excess over its VMs is unusually high, returns the recent samples' correlation. */
  add(own: number, sum: number): number | undefined {
    this.#own.push(own);
    if (this.#sums.push(sum) > this.samples) for (const list of [this.#own, this.#sums]) list.shift();
    this.#usual = median(this.#own.map((value, i) => value - this.#sums[i]!));
    const rise = own - sum - this.#usual;
    if (++this.#seen > this.samples / 2 && rise > this.#margin) {
      // The correlation is NaN if either series is constant.
      return sampleCorrelation(this.#own, this.#sums) || 0;
    }
    this.#noise += (rise * rise - this.#noise) / Math.min(this.#seen, NOISE_SAMPLES);
    return undefined;
  }

  /** Whether a sample's excess is back at its level from before the alarm. */
  isUsual(own: number, sum: number): boolean {
    return own - sum - this.#usual <= this.#margin / 2;
  }
}

export interface AlarmChange {
  type: 'alarm' | 'alarm-ended';
  alarm: Alarm;
}

/**
 * CACTOS's LADT: an alarm when a host's figure stops correlating with the sum over its VMs. On a quiet host noise alone
 * lowers the correlation, so the host's excess over its VMs must also have risen. A steady outside load lowers it only
 * when that load begins, so the alarm lasts until the excess returns to normal.
 */
export class Alarms {
  readonly #gauges = new Map<string, Partial<Record<Metric, Gauge>>>();

  constructor(private readonly settings: LoopSettings['alarm']) {}

  get raised(): Alarm[] {
    return [...this.#gauges.values()].flatMap((gauges) => Object.values(gauges).flatMap(({ alarm }) => alarm ?? []));
  }

  /** Takes one period's figures of a host with `cores` cores. */
  *sample(host: HostReading, cores: number, nowS: number): Generator<AlarmChange> {
    for (const [metric, key, floor] of METRICS) {
      const own = host[key];
      if (own === undefined || !host.vms) continue;
      const sum = sumOver(host.vms, key, cores);
      // An unmeasured VM could explain any excess.
      if (Number.isNaN(own + sum)) continue;
      if (!this.#gauges.has(host.name)) this.#gauges.set(host.name, {});
      const gauge = (this.#gauges.get(host.name)![metric] ??= new Gauge(floor, this.settings.samples));
      const { alarm } = gauge;
      if (alarm && !gauge.isUsual(own, sum)) continue;
      gauge.alarm = undefined;
      if (alarm) yield { type: 'alarm-ended', alarm };

      const correlation = gauge.add(own, sum) ?? Infinity;
      if (correlation >= this.settings.correlation) continue;
      gauge.alarm = { host: host.name, metric, sinceS: nowS, correlation };
      yield { type: 'alarm', alarm: gauge.alarm };
    }
  }

  /** Drops the samples and alarms of hosts that are off or have left the site. */
  *forget(isGone: (host: string) => boolean): Generator<AlarmChange> {
    for (const [host, gauges] of this.#gauges) {
      if (!isGone(host)) continue;
      for (const { alarm } of Object.values(gauges)) if (alarm) yield { type: 'alarm-ended', alarm };
      this.#gauges.delete(host);
    }
  }
}

function sumOver(vms: readonly VmReading[], key: keyof Usage, cores: number): number {
  let sum = 0;
  for (const vm of vms) sum += (vm[key] ?? NaN) * (key === 'load' ? vm.cores / cores : 1);
  return sum;
}
