import { namesOf, seededRandom, type Plugin, type Workload } from 'mapek/plugin';
import { openTrace, type Arrival, type Entries, type TraceEntry, type Warn } from '../../readers/index.js';
import { Heap } from '../heap.js';
import { scaleLoad } from './load-scale.js';
import { BATCH, generate, profileOf } from './synthetic.js';

export interface OpenWorkload {
  entries: Entries;
  /** A guess, for a progress bar. */
  expectedEntries: number;
}

/** All the sources of a workload as one stream in order of time. Each trace is shifted to begin at 0. */
export async function openWorkload(
  workload: Workload,
  { seed, plugins }: { seed: (number | string)[]; plugins: readonly Plugin[] },
  warn: Warn,
): Promise<OpenWorkload> {
  const { traces = [], synthetic = [] } = workload;
  const opened = await Promise.all(traces.map(({ file, format }) => openTrace(file, format, { plugins })));
  const listed = listedArrivals(workload);
  const sources: Entries[] = [
    ...(listed.length ? [[listed]] : []),
    ...opened.map((trace, i) => {
      const { loadScale = 1 } = traces[i]!;
      const entries = loadScale === 1 ? trace.entries(warn) : scaleLoad(trace, loadScale, warn);
      return fromZero(entries, opened.length > 1 ? `${i + 1}/` : '');
    }),
    ...synthetic.map((source, i) => generate(source, seededRandom(...seed, 'workload', i))),
  ];
  const counts = [...opened.map((trace) => trace.expectedEntries), ...synthetic.map(({ count }) => count)];
  return {
    entries: sources.length === 1 ? sources[0]! : merge(sources),
    expectedEntries: counts.reduce((sum, count) => sum + count, listed.length),
  };
}

function listedArrivals({ vms = [], jobs = [], services = [] }: Workload): Arrival[] {
  const after = jobs.some((job) => job.after) ? [] : undefined;
  const models = [
    ...vms.map((vm) => ({ ...vm, type: 'vm' as const })),
    ...services.map((service) => ({ ...service, type: 'service' as const, load: service.requestsPerS })),
    ...jobs.map((job) => ({ after, ...job, type: 'job' as const })),
  ].map((entry) => ({ atS: 0, cores: 1, ...entry, load: profileOf(entry.load) }));
  return models.sort((a, b) => a.atS - b.atS).flatMap((model) => namesOf(model).map((name) => ({ ...model, name })));
}

/** `prefix` keeps the names of several traces apart. */
async function* fromZero(entries: Entries, prefix: string): AsyncGenerator<TraceEntry[]> {
  let originS: number | undefined;
  for await (const batch of entries) {
    originS ??= batch[0]!.atS;
    for (const entry of batch) {
      entry.atS -= originS;
      if (!prefix) continue;
      entry.name = prefix + entry.name;
      if (entry.type === 'job') entry.after &&= entry.after.map((name) => prefix + name);
    }
    yield batch;
  }
}

async function* merge(sources: Entries[]): AsyncGenerator<TraceEntry[]> {
  const cursors = sources.map((source) => {
    const batches = (async function* () {
      yield* source;
    })();
    return { heapHandle: -1, batches, batch: [] as TraceEntry[], at: 0 };
  });
  const heap = new Heap<(typeof cursors)[number]>();
  const refill = async (cursor: (typeof cursors)[number]): Promise<void> => {
    const { done, value } = await cursor.batches.next();
    if (done) return heap.delete(cursor);
    if (value.length === 0) return refill(cursor);
    heap.set(Object.assign(cursor, { batch: value, at: 0 }), value[0]!.atS);
  };
  try {
    for (const cursor of cursors) await refill(cursor);
    while (heap.first) {
      const merged: TraceEntry[] = [];
      for (let cursor; merged.length < BATCH && (cursor = heap.first);) {
        merged.push(cursor.batch[cursor.at++]!);
        const next = cursor.batch[cursor.at];
        if (!next) await refill(cursor);
        else if (next.atS > heap.firstKey) heap.set(cursor, next.atS);
      }
      yield merged;
    }
  } finally {
    for (const { batches } of cursors) await batches.return();
  }
}
