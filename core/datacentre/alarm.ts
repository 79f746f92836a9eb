import type { HostReading, Usage, VmReading } from './driver.js';
import type { Settings } from './options.js';
import type { Alarm, Metric } from './status.js';

/** For each metric, its figure, and the least unexplained rise that matters: 8% of the CPU, or 5 MB a second. */
const METRICS: [Metric, keyof Usage, number][] = [
  ['cpu', 'load', 0.08],
  ['disk', 'diskBytesPerS', 5e6],
  ['network', 'networkBytesPerS', 5e6],
];

/** The last samples of one metric of one host. */
interface Window {
  own: number[];
  sums: number[];
  /** With the host's usual excess over its VMs when it was raised. */
  raised?: { alarm: Alarm; usual: number };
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
  readonly #windows = new Map<string, Partial<Record<Metric, Window>>>();

  constructor(private readonly settings: Settings['alarm']) {}

  get raised(): Alarm[] {
    return [...this.#windows.values()].flatMap((windows) =>
      Object.values(windows).flatMap(({ raised }) => raised?.alarm ?? []),
    );
  }

  /** Takes one period's figures of a host with `cores` cores. */
  *sample(host: HostReading, cores: number, nowS: number): Generator<AlarmChange> {
    for (const [metric, key, floor] of METRICS) {
      const own = host[key];
      if (own === undefined || !host.vms) continue;
      const sum = sumOver(host.vms, key, cores);
      // A VM that is not measured could account for anything.
      if (Number.isNaN(own + sum)) continue;
      const windows = this.#windows.get(host.name) ?? {};
      this.#windows.set(host.name, windows);
      const window = (windows[metric] ??= { own: [], sums: [] });
      window.own.push(own);
      if (window.sums.push(sum) > this.settings.samples) for (const list of [window.own, window.sums]) list.shift();

      if (window.raised) {
        if (own - sum - window.raised.usual > floor / 2) continue;
        yield { type: 'alarm-ended', alarm: window.raised.alarm };
        // The intruder's samples say nothing of what is usual.
        delete windows[metric];
      } else if (window.sums.length >= this.settings.samples / 2) {
        const usual = median(window.own.map((value, i) => value - window.sums[i]!));
        const correlation = own - sum - usual > floor ? correlationOf(window.own, window.sums) : 1;
        if (correlation >= this.settings.correlation) continue;
        window.raised = { alarm: { host: host.name, metric, sinceS: nowS, correlation }, usual };
        yield { type: 'alarm', alarm: window.raised.alarm };
      }
    }
  }

  /** Drops what is known of a host that is off or has left the site. */
  *forget(host: string): Generator<AlarmChange> {
    for (const { raised } of Object.values(this.#windows.get(host) ?? {})) {
      if (raised) yield { type: 'alarm-ended', alarm: raised.alarm };
    }
    this.#windows.delete(host);
  }
}

function sumOver(vms: readonly VmReading[], key: keyof Usage, cores: number): number {
  let sum = 0;
  for (const vm of vms) sum += (vm[key] ?? NaN) * (key === 'load' ? vm.cores / cores : 1);
  return sum;
}

const median = (values: number[]): number => values.sort((a, b) => a - b)[(values.length - 1) >> 1]!;

/** Pearson's; 0 where either does not vary. */
function correlationOf(xs: number[], ys: number[]): number {
  const centred = (values: number[]): number[] => {
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return values.map((value) => value - mean);
  };
  const dot = (a: number[], b: number[]): number => a.reduce((sum, value, i) => sum + value * b[i]!, 0);
  const [x, y] = [centred(xs), centred(ys)];
  return dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y)) || 0;
}
