import { LRUCache } from 'lru-cache';
import { errorMessage, InputError, outputReferences, type Job, type Resource } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import { synchronous, withTimeout } from '../../concurrency.js';
import type { Inputs } from '../../knowledge/order.js';
import type { BackendFor, Capacity } from '../execute/backend.js';
import type { Reservations } from '../execute/reservations.js';
import { inputError, referencedFiles, type JobOutputsDeps } from './job-outputs.js';
import type { AnalyzerContext, Monitor, MonitorContext, ReadingStatus } from './monitor.js';

/** The result of the Monitor phase: all that was found outside for one plan. */
export interface Observation extends AnalyzerContext {
  readings: ReadingStatus[];
  /** Why `inputs` is missing. */
  inputError?: InputError;
}

export interface MonitorDeps extends JobOutputsDeps {
  monitors: readonly Monitor[];
  backendFor: BackendFor;
  reservations: Reservations;
  clock: Clock;
}

/** The names under which jobs claim a resource's cores, and a pool's memory. */
export const coresClaimName = (resource: string, { pool }: Capacity): string => `cores of ${pool ?? resource}`;
export const memoryClaimName = (pool: string): string => `GiB of ${pool}`;

const capacityMonitorName = (resource: string): string => `capacity of ${resource}`;

/** The Monitor phase: asks the monitors, the backends and the file system about one job. */
export class MonitorPhase {
  private readonly cache: ReadingCache;

  constructor(private readonly deps: MonitorDeps) {
    this.cache = new ReadingCache(deps.clock);
  }

  /** `knownInputs` are the files that a submitted job was accepted with. */
  async observe(job: Job, owner: string, knownInputs?: Inputs): Promise<Observation> {
    const { monitors } = this.deps;
    const capacityMonitors = job.resources.flatMap((resource) => this.capacityMonitor(resource) ?? []);
    const [inputs, ...taken] = await Promise.all([
      knownInputs ?? findInputs(job, owner, this.deps).catch(keepInputError),
      ...[...monitors, ...capacityMonitors].map((monitor) => this.cache.read(monitor, job, owner)),
    ]);
    const readings = new Map<string, Reading>(taken.flatMap((reading) => (reading ? [[reading.name, reading]] : [])));
    const reading = (monitor: string | Monitor): unknown =>
      readings.get(typeof monitor === 'string' ? monitor : monitor.name)?.value;
    // Analyzers ask for every configuration, and one plan should see one state.
    const capacities = new Map<string, Capacity | undefined>();
    const capacity = (resource: string): Capacity | undefined => {
      if (!capacities.has(resource))
        capacities.set(resource, (reading(capacityMonitorName(resource)) as (() => Capacity) | undefined)?.());
      return capacities.get(resource);
    };
    return {
      job,
      owner,
      inputs: inputs instanceof InputError ? undefined : inputs,
      inputError: inputs instanceof InputError ? inputs : undefined,
      readings: [...readings.values()].map(({ value, ...status }) => status),
      reading,
      capacity,
    };
  }

  /** A backend's `capacity` as a monitor. Its reading is a function, since our own jobs keep changing what is free. */
  private capacityMonitor(resource: Resource): Monitor<() => Capacity> | undefined {
    const { backendFor, reservations } = this.deps;
    const backend = backendFor(resource);
    if (!backend?.capacity) return undefined;
    return {
      name: capacityMonitorName(resource.name),
      timeoutS: 5,
      subjectOf: () => JSON.stringify([resource.backend, resource.options]),
      async read() {
        const capacity = await backend.capacity!(resource);
        const { pool, totalVcpus, freeVcpus, memoryGib } = capacity;
        const claim = coresClaimName(resource.name, capacity);
        // The cores that are free of other people's jobs.
        const spare = pool ? totalVcpus : freeVcpus === undefined ? undefined : freeVcpus + reservations.held(claim);
        return () => {
          const now = { ...capacity };
          if (spare !== undefined) now.freeVcpus = Math.min(totalVcpus ?? Infinity, spare - reservations.held(claim));
          if (pool && memoryGib) now.freeMemoryGib = memoryGib - reservations.held(memoryClaimName(pool));
          return now;
        };
      },
    };
  }
}

/** All of a job's input files: those that the workspace finds, and then those that other jobs made. */
export async function findInputs(job: Job, owner: string, deps: JobOutputsDeps): Promise<Inputs> {
  const inputs = { ...(await deps.workspace.inputsOf(withoutReferences(job))) };
  for (const reference of outputReferences(job.application)) {
    const files = await referencedFiles(reference, owner, deps);
    if (!files) throw inputError(reference.input, `job ${reference.from} has not ended yet`);
    inputs[reference.input] = (inputs[reference.input] ?? []).concat(files);
  }
  checkDistinctNames(inputs);
  return inputs;
}

function withoutReferences(job: Job): Job {
  if (!outputReferences(job.application).length) return job;
  const paths = Object.entries(job.application.inputs!).map(
    ([input, given]) => [input, [given].flat().filter((source) => typeof source === 'string')] as const,
  );
  return { ...job, application: { ...job.application, inputs: Object.fromEntries(paths) } };
}

function checkDistinctNames(inputs: Inputs): void {
  const sources = new Map<string, string>();
  for (const [input, files] of Object.entries(inputs)) {
    for (const { name, source } of files) {
      const other = sources.get(name) ?? source;
      if (other !== source) throw inputError(input, `${other} and ${source} would both be staged as ${name}`);
      sources.set(name, source);
    }
  }
}

function keepInputError(error: unknown): InputError {
  if (error instanceof InputError) return error;
  throw error;
}

type Reading = ReadingStatus & { value?: unknown };

interface CachedReading {
  last?: { value: unknown; atS: number };
  triedAtS: number;
  error?: string;
  /** Settles when the read in progress answers, fails or times out. */
  pending?: Promise<unknown>;
}

/** The monitors' latest readings. Concurrent plans share one read. */
class ReadingCache {
  private readonly entries = new LRUCache<string, CachedReading>({ maxSize: 10_000, sizeCalculation: () => 1 });
  /** The monitors that have looked at the owner. */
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
