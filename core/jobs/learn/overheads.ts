import { mean } from '../../statistics.js';
import type { Run } from '../../knowledge/run.js';

/** What a resource adds to a run's own time. */
export interface Overhead {
  /** The queue wait when nothing is known of what is free. */
  waitS: number;
  /** The latest waits. */
  waitsS: number[];
  freeWaitS: number;
  busyWaitS: number;
  /** Boot and transfer, for which a rented machine is paid. */
  setUpS: number;
}

const RUNS_KEPT = 32;
const GUESSED_BUSY_WAIT_S = 60;

/** Learns queue wait, boot and transfer time for each resource from its latest runs. */
export class Overheads {
  private readonly latest = new Map<string, Run[]>();

  learn(run: Run): void {
    if (run.waitS === undefined && run.bootS === undefined && run.transferS === undefined) return;
    const runs = this.latest.get(run.resource) ?? [];
    if (runs.length === RUNS_KEPT && run.endedAtS < runs[0]!.endedAtS) return;
    runs.splice(runs.findLastIndex(({ endedAtS }) => endedAtS <= run.endedAtS) + 1, 0, run);
    if (runs.length > RUNS_KEPT) runs.shift();
    this.latest.set(run.resource, runs);
  }

  of(resource: string, inputBytes = 0): Overhead {
    const runs = this.latest.get(resource) ?? [];
    const waits = runs.flatMap(({ waitS }) => waitS ?? []);
    const runtimes = runs.map(({ runtimeS }) => runtimeS);
    const boots = runs.flatMap(({ bootS }) => bootS ?? []);
    return {
      waitS: quantile(waits, 0.5),
      waitsS: waits,
      freeWaitS: quantile(waits, 0.1),
      // What runs there now is, on average, half done.
      busyWaitS: runs.length ? Math.max(quantile(waits, 0.75), quantile(runtimes, 0.5) / 2) : GUESSED_BUSY_WAIT_S,
      setUpS: quantile(boots, 0.5) + transferS(runs, inputBytes),
    };
  }
}

/** A straight line through the recent transfers: a latency, and a rate for the bytes. */
function transferS(runs: Run[], inputBytes: number): number {
  const timed = runs.flatMap(({ transferS, parameters }) =>
    transferS === undefined ? [] : { seconds: transferS, bytes: Number(parameters.inputBytes ?? 0) },
  );
  if (!timed.length) return 0;
  const [seconds, bytes] = [mean(timed.map((run) => run.seconds)), mean(timed.map((run) => run.bytes))];
  const spread = mean(timed.map((run) => (run.bytes - bytes) ** 2));
  // With inputs of one size, nothing tells the latency from the rate.
  if (spread <= (0.25 * bytes) ** 2) return seconds;
  const rate = Math.max(0, mean(timed.map((run) => (run.bytes - bytes) * (run.seconds - seconds))) / spread);
  return Math.max(0, seconds + rate * (inputBytes - bytes));
}

function quantile(values: number[], p: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(p * values.length)] ?? 0;
}
