import type { History, NewRun } from '../../core/index.js';
import { readRuns, type LogReadOptions, type LogReport } from './read-runs.js';

/** Each batch is a transaction, which waits for the disk and rewrites the last page of each application's index. */
const BATCH = 4500;

export interface ImportOptions extends LogReadOptions {
  /** Reads and reports, and stores nothing. Runs that are already stored then count as imported. */
  dryRun?: boolean;
  /** Called after each batch with the number of rows read so far. */
  onProgress?: (rows: number) => void;
}

export interface ImportReport extends LogReport {
  imported: number;
  /** Every row that was not imported: duplicates, and those that are left out or bad. */
  skipped: number;
  /** Runs that the history already had. */
  duplicates: number;
}

/**
 * Adds a file's runs to the history. Bad rows are reported and the rest is stored; a file with nothing but bad rows is
 * an `InputError`. An import that is cut short can be run again: what is already stored is not stored twice.
 */
export async function importHistory(
  history: History,
  file: string,
  options: ImportOptions = {},
): Promise<ImportReport> {
  const recent = await history.list({ limit: 1000 });
  const knownParameters = [...new Set(recent.flatMap(({ parameters }) => Object.keys(parameters)))];
  let [rows, runs, imported] = [0, 0, 0];
  let batch: NewRun[] = [];
  let storing: Promise<unknown> = Promise.resolve();

  /** Starts to store one batch, which goes on while the next is read. */
  const store = async (): Promise<void> => {
    await storing;
    const stored = options.dryRun ? Promise.resolve(batch.length) : history.append(batch);
    storing = stored.then((count) => (imported += count));
    // Its failure is thrown by the next `await storing`, and must not count as unhandled until then.
    storing.catch(() => {});
    runs += batch.length;
    batch = [];
    options.onProgress?.(rows);
  };

  let report: LogReport;
  try {
    report = await readRuns(file, { ...options, knownParameters }, async (read, rowsSoFar) => {
      rows = rowsSoFar;
      for (const run of read) {
        // Aliases match only what an earlier import stored, and each costs a lookup.
        if (!recent.length) run.aliases = undefined;
        batch.push(run);
      }
      if (batch.length >= BATCH) await store();
    });
    if (batch.length) await store();
  } finally {
    await storing;
  }
  const { format, ...rest } = report;
  return { format, imported, skipped: rows - imported, duplicates: runs - imported, ...rest };
}
