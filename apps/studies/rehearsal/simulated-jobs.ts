import {
  noFiles,
  type Backend,
  type Behaviour,
  type Controller,
  type JobView,
  type Order,
} from '../../../core/index.js';
import { InputError, type JobStream } from '../../../descriptors/index.js';
import { simulatedBackend } from '../../../plugins/simulator/backend.js';
import type { Engine } from '../../../plugins/simulator/engine.js';
import { folderWorkspace } from '../../../plugins/workspace/index.js';
import type { StandIns } from '../../../wiring.js';
import type { Submission } from './arrivals.js';
import { scratchKnowledge } from './scratch-store.js';

/** Submits a stream's jobs, and gives the simulated backends the true behaviour of each. */
export class SimulatedJobs {
  /** A fault in the stream's own formulas, which shows only when a job starts. */
  error?: Error;
  private readonly arrivals = new Map<string, Submission>();
  /** A job may start before `submit` has told us its id. */
  private submitting?: Submission;

  /** Simulated backends, whichever backends the jobs name, and a workspace that reads the inputs and writes nothing. */
  standIns(engine: Engine, { resources = [] }: JobStream): StandIns {
    const backendOf = (name: string, rents: boolean): Backend => {
      let behaviour: Behaviour;
      const backend = simulatedBackend({ name, rents, resources, clock: engine, behave: () => behaviour });
      const start = async (order: Order): ReturnType<Backend['start']> => {
        const arrival = this.arrivals.get(order.folder.split('/')[0]!) ?? this.submitting!;
        try {
          // The stream's runtime is that of the whole study.
          behaviour = order.isMerge
            ? { runtimeS: 0 }
            : await arrival.behave({ resource: order.resource.name, parameters: order.parameters });
        } catch (error) {
          throw (this.error = error as Error);
        }
        return backend.start(order);
      };
      return { ...backend, start };
    };
    const backends = [backendOf('simulator', false), backendOf('simulated-cloud', true)];
    const rented = new Set(resources.filter(({ rents }) => rents).map(({ name }) => name));
    const files = folderWorkspace('.');
    const workspace = { ...noFiles, inputsOf: files.inputsOf.bind(files) };
    return {
      backends,
      backendFor: ({ name }) => backends[rented.has(name) ? 1 : 0],
      workspace,
      knowledge: scratchKnowledge,
    };
  }

  async submit(controller: Controller, arrival: Submission): Promise<JobView | InputError> {
    this.submitting = arrival;
    try {
      const job = await controller.submit(arrival.job, { owner: arrival.owner });
      this.arrivals.set(job.id, arrival);
      return job;
    } catch (error) {
      if (error instanceof InputError) return error;
      throw error;
    }
  }
}
