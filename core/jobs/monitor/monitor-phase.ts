import { InputError, type Job, type Resource } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { Inputs } from '../../knowledge/order.js';
import type { BackendFor, Capacity } from '../execute/backend.js';
import type { Reservations } from '../execute/reservations.js';
import { findInputs, type InputsDeps } from './inputs.js';
import type { AnalyzerContext, Monitor, ReadingStatus } from './monitor.js';
import { ReadingCache, type Reading } from './reading-cache.js';

/** The result of the Monitor phase: the readings, capacities and input files for one plan. */
export interface Observation extends AnalyzerContext {
  readings: ReadingStatus[];
  /** Why `inputs` is missing. */
  inputError?: InputError;
}

export interface MonitorDeps extends InputsDeps {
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

  /** A backend's `capacity` as a monitor. Its reading is a function, since our own jobs keep changing the free amounts. */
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

function keepInputError(error: unknown): InputError {
  if (error instanceof InputError) return error;
  throw error;
}
