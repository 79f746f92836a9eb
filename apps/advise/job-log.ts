import type { Run, RunStatus } from '../../core/index.js';
import type { Value } from '../../descriptors/index.js';

/** A job's fields other than its name and its numbers. Jobs with equal fields share one record. */
interface SharedFields {
  resource: string;
  owner?: string;
  version?: string;
  status: RunStatus;
  peakIsLowerBound?: boolean;
  texts: Record<string, Value>;
  /** The names of the numeric parameters. */
  numeric: string[];
}

/** Where a job's record holds each number. Its numeric parameters follow. */
const [NAME, TEMPLATE, SUBMITTED, ENDED, RUNTIME, PEAK, CPU, PARAMETERS] = [0, 1, 2, 3, 4, 5, 6, 7];
const CHUNK = 2 ** 16;

/** A log's jobs, numbered from 0. They are packed into typed arrays, so that a million take about 100 MB. */
export class JobLog {
  /** The distinct job names. */
  readonly names: string[] = [];
  private readonly nameIndexes = new Map<string, number>();
  private readonly templates: SharedFields[] = [];
  private readonly templateIndexes = new Map<string, number>();
  private readonly chunks: Float64Array[] = [];
  /** Where each job's record starts. No record crosses the end of a chunk. */
  private readonly addresses: number[] = [];
  private next = 0;

  get length(): number {
    return this.addresses.length;
  }

  /** Returns the index of the job's name. */
  add(run: Run, submittedAtS = run.endedAtS - run.runtimeS - (run.waitS ?? 0)): number {
    const name = intern(this.names, this.nameIndexes, run.application, (copy) => copy);
    const template = this.internTemplate(run);
    const { numeric } = this.templates[template]!;
    const size = PARAMETERS + numeric.length;
    if (this.next + size > this.chunks.length * CHUNK) {
      this.next = this.chunks.length * CHUNK;
      this.chunks.push(new Float64Array(CHUNK));
    }
    const [chunk, at] = [this.chunks.at(-1)!, this.next % CHUNK];
    chunk.set(
      [name, template, submittedAtS, run.endedAtS, run.runtimeS, run.peakMemoryGib ?? NaN, run.cpuS ?? NaN],
      at,
    );
    numeric.forEach((parameter, i) => (chunk[at + PARAMETERS + i] = run.parameters[parameter] as number));
    this.addresses.push(this.next);
    this.next += size;
    return name;
  }

  nameIndex(job: number): number {
    return this.read(job, NAME);
  }

  status(job: number): RunStatus {
    return this.templates[this.read(job, TEMPLATE)]!.status;
  }

  /** The jobs in order of this time, and the time of each job by its number. */
  sorted(by: 'submittedAtS' | 'endedAtS'): { jobs: Uint32Array; timesS: Float64Array } {
    const timesS = new Float64Array(this.length).map((_, job) => this.read(job, by === 'endedAtS' ? ENDED : SUBMITTED));
    const jobs = new Uint32Array(this.length).map((_, job) => job).sort((a, b) => timesS[a]! - timesS[b]! || a - b);
    return { jobs, timesS };
  }

  /** Gives the jobs times at which each starts after the one before has ended. */
  runInSequence(): void {
    let clockS = 0;
    for (const address of this.addresses) {
      const [chunk, at] = [this.chunks[Math.floor(address / CHUNK)]!, address % CHUNK];
      chunk[at + SUBMITTED] = ++clockS;
      chunk[at + ENDED] = clockS += chunk[at + RUNTIME]!;
    }
  }

  run(job: number, application: string): Run {
    const address = this.addresses[job]!;
    const [chunk, at] = [this.chunks[Math.floor(address / CHUNK)]!, address % CHUNK];
    const { resource, owner, version, status, peakIsLowerBound, texts, numeric } =
      this.templates[chunk[at + TEMPLATE]!]!;
    const parameters = { ...texts };
    for (let i = 0; i < numeric.length; i++) parameters[numeric[i]!] = chunk[at + PARAMETERS + i]!;
    const [endedAtS, runtimeS] = [chunk[at + ENDED]!, chunk[at + RUNTIME]!];
    return {
      key: '',
      application,
      version,
      resource,
      owner,
      parameters,
      status,
      runtimeS,
      endedAtS,
      waitS: Math.max(0, endedAtS - runtimeS - chunk[at + SUBMITTED]!),
      peakMemoryGib: chunk[at + PEAK] || undefined,
      peakIsLowerBound,
      cpuS: chunk[at + CPU] || undefined,
    };
  }

  private read(job: number, field: number): number {
    const address = this.addresses[job]!;
    return this.chunks[Math.floor(address / CHUNK)]![(address % CHUNK) + field]!;
  }

  private internTemplate({ resource, owner, version, status, peakIsLowerBound, parameters }: Run): number {
    let key = `${resource}\0${owner}\0${version}\0${status}\0${peakIsLowerBound}`;
    for (const name in parameters)
      key += typeof parameters[name] === 'number' ? `\0${name}` : `\0${name}=${parameters[name]}`;
    return intern(this.templates, this.templateIndexes, key, () => {
      const entries = Object.entries(parameters);
      const texts = Object.fromEntries(entries.filter(([, value]) => typeof value !== 'number'));
      const numeric = entries.filter(([, value]) => typeof value === 'number').map(([name]) => name);
      return structuredClone({ resource, owner, version, status, peakIsLowerBound, texts, numeric });
    });
  }
}

/** The index of `key`'s item, which `create` makes the first time. */
function intern<T>(items: T[], indexes: Map<string, number>, key: string, create: (key: string) => T): number {
  let index = indexes.get(key);
  if (index === undefined) {
    // A piece of a line would keep the text around it in memory, so what is kept is a copy.
    const copy = Buffer.from(key).toString();
    indexes.set(copy, (index = items.push(create(copy)) - 1));
  }
  return index;
}
