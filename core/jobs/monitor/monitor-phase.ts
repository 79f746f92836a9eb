import { InputError, type Job, type Resource } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { Backend, Capacity } from '../execute/backend.js';
import type { Reservations } from '../execute/reservations.js';
import type { Inputs, Workspace } from '../execute/workspace.js';
import type { AnalyzerContext } from '../analyze/analyzer.js';
import type { Monitor } from './monitor.js';
import { Readings, type Reading, type ReadingStatus } from './readings.js';

/** All that was found outside for one plan. */
export interface Observation extends AnalyzerContext {
  readings: ReadingStatus[];
  /** Why `inputs` is missing. */
  inputError?: InputError;
}

interface Sources {
  monitors: readonly Monitor[];
  backends: ReadonlyMap<string, Backend>;
  workspace: Workspace;
  ledger: Reservations;
  clock: Clock;
}

/** The name under which jobs claim a resource's cores. */
export const coresClaimName = (resource: string, { pool }: Capacity): string => `cores of ${pool ?? resource}`;

/** The Monitor phase: asks the monitors, the backends and the file system about one job. */
export class MonitorPhase {
  private readonly readings: Readings;

  constructor(private readonly sources: Sources) {
    this.readings = new Readings(sources.clock);
  }

  async survey(job: Job, owner: string, knownInputs?: Inputs): Promise<Observation> {
    const { monitors, workspace } = this.sources;
    const probes = job.resources.flatMap((resource) => this.probeOf(resource) ?? []);
    const [inputs, ...taken] = await Promise.all([
      knownInputs ?? workspace.inputsOf(job).catch(keepInputError),
      ...[...monitors, ...probes].map((monitor) => this.readings.take(monitor, job)),
    ]);
    const readings = new Map<string, Reading>(taken.flatMap((reading) => (reading ? [[reading.name, reading]] : [])));
    return {
      job,
      owner,
      ...(inputs instanceof InputError ? { inputError: inputs } : { inputs }),
      readings: [...readings.values()].map(({ value, ...status }) => status),
      reading: (name) => readings.get(name)?.value,
      capacity: (resource) => (readings.get(probeName(resource))?.value as (() => Capacity) | undefined)?.(),
    };
  }

  /** A backend's `capacity` as a monitor. Its reading is a function, since our own jobs keep changing what is free. */
  private probeOf(resource: Resource): Monitor | undefined {
    const { backends, ledger } = this.sources;
    const backend = backends.get(resource.backend ?? '');
    if (!backend?.capacity) return undefined;
    return {
      name: probeName(resource.name),
      timeoutS: 5,
      subjectOf: () => JSON.stringify([resource.backend, resource.options]),
      async read(): Promise<() => Capacity> {
        const capacity = await backend.capacity!(resource);
        const claim = coresClaimName(resource.name, capacity);
        const { pool, totalVcpus, freeVcpus } = capacity;
        const spare = pool ? totalVcpus : freeVcpus === undefined ? undefined : freeVcpus + ledger.held(claim);
        if (spare === undefined) return () => capacity;
        let latest = capacity;
        return () => {
          const free = Math.min(totalVcpus ?? Infinity, spare - ledger.held(claim));
          return latest.freeVcpus === free ? latest : (latest = { ...capacity, freeVcpus: free });
        };
      },
    };
  }
}

const probeName = (resource: string): string => `capacity of ${resource}`;

function keepInputError(error: unknown): InputError {
  if (error instanceof InputError) return error;
  throw error;
}
