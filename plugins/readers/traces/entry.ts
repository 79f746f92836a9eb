import type { TraceEntry } from 'mapek/plugin';

export type { Arrival, Profile, TraceEntry, Warn } from 'mapek/plugin';

/** A trace's entries in order of time, in batches: one promise an entry would cost more than simulating it. */
export type Entries = AsyncIterable<TraceEntry[]> | Iterable<TraceEntry[]>;
