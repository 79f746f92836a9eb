import { catchError, defer, firstValueFrom, of, share, tap, timeout, type Observable } from 'rxjs';
import { errorMessage, type Job } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { Monitor } from './monitor.js';

export interface ReadingStatus {
  name: string;
  /** Missing where there is no reading young enough to use. */
  ageS?: number;
  /** Why the latest try failed. */
  error?: string;
}

export type Reading = ReadingStatus & { value?: unknown };

interface Entry {
  last?: { value: unknown; atS: number };
  triedAtS: number;
  error?: string;
  /** Ends when the try under way answers, fails or takes too long. */
  pending?: Promise<unknown>;
}

const MAX_ENTRIES = 10_000;

/** The monitors' latest readings. Plans that ask together share one try. */
export class Readings {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly clock: Clock) {}

  /** Nothing where the monitor does not concern the job. Never throws for a monitor that fails or hangs. */
  async take(monitor: Monitor, job: Job): Promise<Reading | undefined> {
    const { name, freshS = 10, maxAgeS = 300 } = monitor;
    const subject = monitor.subjectOf ? monitor.subjectOf(job) : '';
    if (subject === undefined) return undefined;
    const entry = this.entryFor(`${name}\n${subject}`);
    // Also true after the clock was set back.
    if (!entry.pending && Math.abs(this.clock.nowS() - entry.triedAtS) >= freshS) {
      entry.pending = firstValueFrom(this.attempt(monitor, job, entry)).finally(() => {
        [entry.pending, entry.triedAtS] = [undefined, this.clock.nowS()];
      });
    }
    const isNew = entry.pending !== undefined;
    await entry.pending;
    const ageS = Math.max(0, this.clock.nowS() - (entry.last?.atS ?? -Infinity));
    const usable = ageS <= maxAgeS || (isNew && !entry.error) ? { value: entry.last!.value, ageS } : {};
    return { name, ...usable, ...(entry.error === undefined ? {} : { error: entry.error }) };
  }

  private attempt(monitor: Monitor, job: Job, entry: Entry): Observable<unknown> {
    const { timeoutS = 2 } = monitor;
    return defer(async () => monitor.read(job)).pipe(
      tap((value) => Object.assign(entry, { last: { value, atS: this.clock.nowS() }, error: undefined })),
      // An answer that comes too late for this plan still serves the next.
      share({ resetOnRefCountZero: false }),
      timeout({
        first: timeoutS * 1000,
        with: () => defer(() => Promise.reject(new Error(`no answer in ${timeoutS} s`))),
      }),
      catchError((error) => of((entry.error = errorMessage(error)))),
    );
  }

  private entryFor(key: string): Entry {
    let entry = this.entries.get(key);
    if (!entry) {
      if (this.entries.size >= MAX_ENTRIES) this.entries.delete(this.entries.keys().next().value!);
      this.entries.set(key, (entry = { triedAtS: -Infinity }));
    }
    return entry;
  }
}
