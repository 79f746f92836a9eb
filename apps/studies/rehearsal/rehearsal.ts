import { coresOf, mean, sizeOf, sum } from '../../../core/index.js';
import type { Backend, Controller, ControllerOptions, JobStatus, JobView, Order, Plugin } from '../../../core/index.js';
import { InputError, type Job, type JobStream } from '../../../descriptors/index.js';
import { Engine } from '../../../plugins/simulator/engine.js';
import { folderWorkspace } from '../../../plugins/workspace/index.js';
import { declaredArrivals, historicalArrivals, type Arrival, type Fate } from './arrivals.js';
import { simulatedBackend, type Behaviour } from '../../../plugins/simulator/backend.js';
import { noFiles } from '../../../core/jobs/dry-run/no-files.js';

export interface RehearsalOptions extends Pick<
  ControllerOptions,
  'plugins' | 'chain' | 'seed' | 'spendingCap' | 'jobsPerOwner'
> {
  /** The site's own controller, for a stream with `history`. It is only read. */
  site?: Pick<Controller, 'history' | 'predict'>;
  onProgress?: (submitted: number, total: number) => void;
}

export interface RehearsedJob extends Fate {
  application: string;
  /** From the first submission. */
  atS: number;
  /** `refused` at submission, or `waiting` for something that never came. */
  status: JobStatus | 'refused';
  reason?: string;
  estimateS?: number;
  attempts: number;
  real?: Fate;
}

export interface Totals {
  jobs: number;
  cost?: number;
  meanWaitS?: number;
  meanRuntimeS?: number;
}

export interface Rehearsal {
  jobs: RehearsedJob[];
  totals: Totals & { succeeded: number };
  /** For a history: what really happened to the jobs that the controller accepted. */
  real?: Totals;
}

/** How long jobs that nothing is running for are given to find a way. */
const PATIENCE_S = 7200;

/** Alternates a real controller with the engine until every job has ended. */
export async function rehearse(
  stream: JobStream,
  { site, onProgress, plugins = [], ...options }: RehearsalOptions,
  createController: (options: ControllerOptions) => Promise<Controller>,
): Promise<Rehearsal> {
  const arrivals = await arrivalsOf(stream, site, options.seed ?? 1);
  const engine = new Engine(arrivals[0]!.atS);
  const truth = new Truth();
  const controller = await createController({
    spendingCap: Number.MAX_VALUE,
    ...options,
    knowledge: ':memory:',
    clock: engine,
    timer: false,
    // Nothing real may be started or written.
    plugins: [
      ...plugins.map(({ backends, knowledge, workspace, ...harmless }) => harmless),
      truth.plugin(engine, stream),
    ],
  });
  try {
    const outcomes: Promise<JobView | InputError>[] = [];
    let quietSinceS = engine.nowS();
    for (;;) {
      while (arrivals[outcomes.length]?.atS === engine.nowS()) {
        const arrival = arrivals[outcomes.length]!;
        outcomes.push(truth.submit(controller, arrival, stream));
        await outcomes.at(-1);
        onProgress?.(outcomes.length, arrivals.length);
      }
      const { nextAtS = Infinity } = await controller.tick();
      if (truth.error) throw truth.error;
      const eventS = Math.min(engine.nextS, arrivals[outcomes.length]?.atS ?? Infinity);
      if (eventS < Infinity) quietSinceS = engine.nowS();
      else if (nextAtS > quietSinceS + PATIENCE_S) break;
      engine.run(Math.min(eventS, nextAtS));
    }
    const jobs = [];
    for (const [i, outcome] of (await Promise.all(outcomes)).entries()) {
      const last = outcome instanceof InputError ? outcome : (await controller.job(outcome.id))!;
      jobs.push(rehearsedOf(arrivals[i]!, last, arrivals[0]!.atS));
    }
    const accepted = jobs.filter(({ status }) => status !== 'refused');
    const real = accepted.flatMap((job) => job.real ?? []);
    const succeeded = jobs.filter(({ status }) => status === 'succeeded').length;
    return { jobs, totals: { ...totalsOf(accepted), succeeded }, real: stream.history && totalsOf(real) };
  } finally {
    await controller.close();
  }
}

async function arrivalsOf(
  { jobs = [], history }: JobStream,
  site: RehearsalOptions['site'],
  seed: number,
): Promise<Arrival[]> {
  if (history && !site) throw new InputError('a stream with a history needs the option `site`');
  const byTime = (a: Arrival, b: Arrival): number => a.atS - b.atS;
  const past = history ? (await historicalArrivals(history, site!)).sort(byTime) : [];
  const arrivals = [...past, ...declaredArrivals(jobs, seed, past[0]?.atS ?? 0)].sort(byTime);
  if (!arrivals.length) throw new InputError('the stream has neither jobs nor a history');
  return arrivals;
}

/** Tells the simulated backends what really happens to each job. */
class Truth {
  /** A fault in the stream's own formulas, which shows only when a job starts. */
  error?: Error;
  private readonly arrivals = new Map<string, Arrival>();
  /** A job may start before `submit` has told us its id. */
  private submitting?: Arrival;

  plugin(engine: Engine, { resources }: JobStream): Plugin {
    const backendOf = (name: string, rents: boolean): Backend => {
      let behaviour: Behaviour;
      const backend = simulatedBackend({ name, rents, resources, clock: engine, behave: () => behaviour });
      const start = async (order: Order): ReturnType<Backend['start']> => {
        const arrival = this.arrivals.get(order.folder.split('/')[0]!) ?? this.submitting!;
        try {
          behaviour = await arrival.behave({ resource: order.resource.name, parameters: order.parameters });
        } catch (error) {
          throw (this.error = error as Error);
        }
        return backend.start(order);
      };
      return { ...backend, start };
    };
    const workspace = { ...noFiles, inputsOf: (job: Job) => folderWorkspace('.').inputsOf(job) };
    return {
      name: 'simulator',
      backends: [backendOf('simulator', false), backendOf('simulated-cloud', true)],
      workspace,
    };
  }

  async submit(controller: Controller, arrival: Arrival, stream: JobStream): Promise<JobView | InputError> {
    this.submitting = arrival;
    try {
      const job = await controller.submit(simulable(arrival.job, stream), { owner: arrival.owner });
      this.arrivals.set(job.id, arrival);
      return job;
    } catch (error) {
      if (error instanceof InputError) return error;
      throw error;
    }
  }
}

/** The job on the simulated backends, whether or not it has a command or backends of its own. */
function simulable(job: Job, { resources = [] }: JobStream): Job {
  const { command, launch = 'single', split } = job.application;
  const rents = (name: string): boolean => resources.some((resource) => resource.name === name && resource.rents);
  return {
    ...job,
    application: {
      ...job.application,
      command: command ?? ['simulated'],
      launch: command && launch === 'single' ? 'single' : 'mpi',
      split: split && { ...split, merge: undefined },
    },
    resources: job.resources.map((resource) => ({
      ...resource,
      backend: rents(resource.name) ? 'simulated-cloud' : 'simulator',
      options: { resource: resource.name },
    })),
  };
}

function rehearsedOf({ job, atS, real }: Arrival, outcome: JobView | InputError, startS: number): RehearsedJob {
  const common = { application: job.application.name, atS: atS - startS, real };
  if (outcome instanceof InputError) return { ...common, status: 'refused', reason: outcome.message, attempts: 0 };
  const { status, reason, configuration, runtimeS, estimate, attempts, endedAtS } = outcome;
  const hours = attempts.flatMap((a) =>
    a.parts.map((part) => (coresOf(sizeOf(a.configuration)) * (part.runtimeS ?? 0)) / 3600),
  );
  return {
    ...common,
    status,
    reason,
    configuration,
    runtimeS,
    estimateS: estimate?.runs ? estimate.runtimeS.p50 : undefined,
    // All that was not the run itself: queues, boots and attempts that came to nothing.
    waitS: endedAtS === undefined ? undefined : Math.max(0, endedAtS - atS - (runtimeS ?? 0)),
    cost: outcome.cost ?? sum(hours),
    attempts: attempts.length,
  };
}

function totalsOf(fates: Fate[]): Totals {
  const known = (key: Exclude<keyof Fate, 'configuration'>): number[] => fates.flatMap((fate) => fate[key] ?? []);
  const average = (values: number[]): number | undefined => (values.length ? mean(values) : undefined);
  return {
    jobs: fates.length,
    // A sum with gaps would pass for a saving.
    cost: known('cost').length === fates.length ? sum(known('cost')) : undefined,
    meanWaitS: average(known('waitS')),
    meanRuntimeS: average(known('runtimeS')),
  };
}
