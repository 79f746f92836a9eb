import type { Arrival, Entries, TraceEntry, Warn } from '../../readers/index.js';

/**
 * Multiplies a trace's load by `factor`: it divides the gaps between arrivals, and keeps every runtime and lifetime.
 * A lifetime that the trace gives as a later stop is found in a first pass.
 */
export async function* scaleLoad(
  trace: { entries(warn: Warn): Entries },
  factor: number,
  warn: Warn,
): AsyncGenerator<TraceEntry[]> {
  const running = new Map<Arrival['name'], { index: number; atS: number }>();
  const lifetimesS = new Map<number, number>();
  let index = 0;
  for await (const batch of trace.entries(() => {})) {
    for (const entry of batch) {
      if (entry.type === 'stop') {
        const start = running.get(entry.name);
        if (start) lifetimesS.set(start.index, entry.atS - start.atS);
        running.delete(entry.name);
      } else if (entry.durationS === undefined) running.set(entry.name, { index: index++, atS: entry.atS });
    }
  }

  index = 0;
  for await (const batch of trace.entries(warn)) {
    const arrivals = batch.filter((entry) => entry.type !== 'stop');
    for (const arrival of arrivals) {
      arrival.atS /= factor;
      arrival.durationS ??= lifetimesS.get(index++);
    }
    if (arrivals.length > 0) yield arrivals;
  }
}
