import { median, mean } from '../statistics.js';
import type { HostReading, Usage, VmReading } from './driver.js';
import type { Settings } from './options.js';
import type { Alarm, Metric } from './status.js';

/** For each metric, its figure, and the least unexplained rise that matters: 8% of the CPU, or 5 MB a second. */
const METRICS: [Metric, keyof Usage, number][] = [
  ['cpu', 'load', 0.08],
  ['disk', 'diskBytesPerS', 5e6],
  ['network', 'networkBytesPerS', 5e6],
];

/** A rise must also be this many standard deviations of the host's own noise, which is learnt over so many samples. */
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

  /** Takes a sample. If its excess stands out, gives the correlation of the last ones. */
  add(own: number, sum: number): number | undefined {
    this.#own.push(own);
    if (this.#sums.push(sum) > this.samples) for (const list of [this.#own, this.#sums]) list.shift();
    this.#usual = median(this.#own.map((value, i) => value - this.#sums[i]!));
    const rise = own - sum - this.#usual;
    if (++this.#seen > this.samples / 2 && rise > this.#margin) return correlationOf(this.#own, this.#sums);
    this.#noise += (rise * rise - this.#noise) / Math.min(this.#seen, NOISE_SAMPLES);
    return undefined;
  }

  /** Whether a sample is much as those before the alarm were. */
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
 * does that, so the host's excess over its VMs must also have risen. And a steady intruder spoils the correlation only
 * when it begins, so the alarm lasts until the excess is back.
 */
export class Alarms {
  readonly #gauges = new Map<string, Partial<Record<Metric, Gauge>>>();

  constructor(private readonly settings: Settings['alarm']) {}

  get raised(): Alarm[] {
    return [...this.#gauges.values()].flatMap((gauges) => Object.values(gauges).flatMap(({ alarm }) => alarm ?? []));
  }

  /** Takes one period's figures of a host with `cores` cores. */
  *sample(host: HostReading, cores: number, nowS: number): Generator<AlarmChange> {
    for (const [metric, key, floor] of METRICS) {
      const own = host[key];
      if (own === undefined || !host.vms) continue;
      const sum = sumOver(host.vms, key, cores);
      // A VM that is not measured could account for anything.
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

  /** Drops what is known of a host that is off or has left the site. */
  *forget(host: string): Generator<AlarmChange> {
    for (const { alarm } of Object.values(this.#gauges.get(host) ?? {}))
      if (alarm) yield { type: 'alarm-ended', alarm };
    this.#gauges.delete(host);
  }
}

function sumOver(vms: readonly VmReading[], key: keyof Usage, cores: number): number {
  let sum = 0;
  for (const vm of vms) sum += (vm[key] ?? NaN) * (key === 'load' ? vm.cores / cores : 1);
  return sum;
}

/** Pearson's; 0 where either does not vary. */
function correlationOf(xs: number[], ys: number[]): number {
  const centred = (values: number[]): number[] => {
    const average = mean(values);
    return values.map((value) => value - average);
  };
  const dot = (a: number[], b: number[]): number => a.reduce((sum, value, i) => sum + value * b[i]!, 0);
  const [x, y] = [centred(xs), centred(ys)];
  return dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y)) || 0;
}
