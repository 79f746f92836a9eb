import { LRUCache } from 'lru-cache';
import { errorMessage, type Job } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import { synchronous, withTimeout } from '../../concurrency.js';
import type { Monitor, MonitorContext, ReadingStatus } from './monitor.js';

export type Reading = ReadingStatus & { value?: unknown };

interface CachedReading {
  last?: { value: unknown; atS: number };
  triedAtS: number;
  error?: string;
  /** Settles when the read in progress answers, fails or times out. */
  pending?: Promise<unknown>;
}

/** The monitors' latest readings. Concurrent plans share one read. */
export class ReadingCache {
  private readonly entries = new LRUCache<string, CachedReading>({ maxSize: 10_000, sizeCalculation: () => 1 });
  /** The monitors that have read `context.owner`. */
  private readonly perOwner = new Set<string>();

  constructor(private readonly clock: Clock) {}

  /** Returns nothing where the monitor does not concern the job. Never throws for a monitor that fails or hangs. */
  async read(monitor: Monitor, job: Job, owner: string): Promise<Reading | undefined> {
    const { name, freshS = 10, maxAgeS = 300 } = monitor;
    const wasPerOwner = this.perOwner.has(name);
    let subject: string | undefined;
    try {
      subject = monitor.subjectOf ? synchronous(monitor.subjectOf(job, { owner }), 'subjectOf') : '';
    } catch (error) {
      return { name, error: errorMessage(error) };
    }
    if (subject === undefined) return undefined;
    const key = wasPerOwner ? `${name}\0${subject}\0${owner}` : `${name}\0${subject}`;
    const entry = this.entries.get(key) ?? { triedAtS: -Infinity };
    this.entries.set(key, entry);
    // The absolute value also covers a clock that was set back.
    if (!entry.pending && Math.abs(this.clock.nowS() - entry.triedAtS) >= freshS)
      this.refresh(entry, monitor, job, owner);
    const isNew = entry.pending !== undefined;
    await entry.pending;
    // The shared read has turned out to depend on its owner, who may not be this job's.
    if (!wasPerOwner && this.perOwner.has(name)) return this.read(monitor, job, owner);
    const ageS = Math.max(0, this.clock.nowS() - (entry.last?.atS ?? -Infinity));
    const usable = ageS <= maxAgeS || (isNew && !entry.error) ? { value: entry.last!.value, ageS } : {};
    return { name, ...usable, ...(entry.error === undefined ? {} : { error: entry.error }) };
  }

  private refresh(entry: CachedReading, monitor: Monitor, job: Job, owner: string): void {
    const { clock, perOwner } = this;
    const context: MonitorContext = {
      get owner() {
        perOwner.add(monitor.name);
        return owner;
      },
    };
    // An answer that comes too late for this plan is still stored for the next.
    const read = async (): Promise<void> => {
      const value = await monitor.read(job, context);
      [entry.last, entry.error] = [{ value, atS: clock.nowS() }, undefined];
    };
    entry.pending = withTimeout(read, monitor.timeoutS ?? 2)
      .catch((error) => (entry.error = errorMessage(error)))
      .finally(() => ([entry.pending, entry.triedAtS] = [undefined, clock.nowS()]));
  }
}
