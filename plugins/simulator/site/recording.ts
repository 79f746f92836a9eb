import { join } from 'node:path';
import { CsvFile, type Cells } from '../../sdk/csv-file.js';
import type { HostRow, JobRow, Recorder, ServiceRow } from './series.js';
import { Timeline, type TimelinePoint } from './timeline.js';

/** The details of a run to record besides its totals. */
export interface RecordingOptions {
  /** A time series of the whole site in a few hundred points, and each host's totals. */
  timeline?: boolean;
  /** Every row, in memory. */
  series?: boolean;
  /** A folder for hosts.csv, jobs.csv and services.csv, which are written as the run goes. */
  csv?: string;
}

export interface Series {
  hosts: HostRow[];
  jobs: JobRow[];
  services: ServiceRow[];
}

export interface Recording {
  recorder?: Recorder;
  close(): { timeline?: TimelinePoint[]; series?: Series };
}

export function startRecording(options: RecordingOptions): Recording {
  if (!options.timeline && !options.series && options.csv === undefined) return { close: () => ({}) };
  const timeline = options.timeline ? new Timeline() : undefined;
  const series: Series | undefined = options.series ? { hosts: [], jobs: [], services: [] } : undefined;
  const files: { close(): void }[] = [];
  const sink = <R extends Cells<R>>(name: string, columns: (keyof R & string)[], rows?: R[]): ((row: R) => void) => {
    const file = options.csv === undefined ? undefined : new CsvFile<R>(join(options.csv, name), columns);
    if (file) files.push(file);
    return (row) => {
      rows?.push(row);
      file?.write(row);
    };
  };
  const job = sink('jobs.csv', ['atS', 'name', 'event', 'host'], series?.jobs);
  const hosts = new LastRowPerInstant<HostRow>(
    'host',
    sink('hosts.csv', ['atS', 'host', 'state', 'vms', 'usedCores', 'watts'], series?.hosts),
  );
  const services = new LastRowPerInstant<ServiceRow>(
    'name',
    sink('services.csv', ['atS', 'name', 'requestsPerS', 'servedPerS', 'responseS'], series?.services),
  );
  const wantsRows = options.series || options.csv !== undefined;
  return {
    recorder: {
      host(row) {
        timeline?.host(row);
        if (wantsRows) hosts.add(row);
      },
      job(row) {
        timeline?.job(row);
        job(row);
      },
      service: wantsRows ? (row) => services.add(row) : undefined,
    },
    close() {
      hosts.flush();
      services.flush();
      for (const file of files) file.close();
      return { timeline: timeline?.points(), series };
    },
  };
}

/** Forwards, for each host or service, only its last row of an instant. */
class LastRowPerInstant<R extends { atS: number }> {
  readonly #pending = new Map<unknown, R>();
  #atS = 0;

  constructor(
    private readonly key: keyof R,
    private readonly take: (row: R) => void,
  ) {}

  add(row: R): void {
    if (row.atS > this.#atS) this.flush();
    this.#atS = row.atS;
    this.#pending.set(row[this.key], row);
  }

  flush(): void {
    for (const row of this.#pending.values()) this.take(row);
    this.#pending.clear();
  }
}
