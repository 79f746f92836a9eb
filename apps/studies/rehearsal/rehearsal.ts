import { mean, noFiles, sum } from '../../../core/index.js';
import type {
  Backend,
  Behaviour,
  Controller,
  ControllerOptions,
  JobStatus,
  JobView,
  Order,
} from '../../../core/index.js';
import { didYouMean, InputError, type JobStream } from '../../../descriptors/index.js';
import { simulatedBackend } from '../../../plugins/simulator/backend.js';
import { Engine } from '../../../plugins/simulator/engine.js';
import { folderWorkspace } from '../../../plugins/workspace/index.js';
import { wireJobLoop, type StandIns } from '../../../wiring.js';
import { declaredArrivals, historicalArrivals, type Arrival, type JobOutcome } from './arrivals.js';
import { scratchKnowledge } from './scratch-store.js';

export interface RehearsalOptions extends Pick<
  ControllerOptions,
  'plugins' | 'modules' | 'chain' | 'seed' | 'spendingCap' | 'jobsPerOwner' | 'quotas' | 'learntLimits' | 'experiments'
> {
  /** The site's own controller, for a stream with `history`. It is only read. */
  site?: Pick<Controller, 'history' | 'predict'>;
  onProgress?: (submitted: number, total: number) => void;
}

export interface RehearsedJob extends JobOutcome {
  application: string;
  /** From the first submission. */
  atS: number;
  /** `refused` at submission, or `waiting` for something that never came. */
  status: JobStatus | 'refused';
  reason?: string;
  estimateS?: number;
  attempts: number;
  real?: JobOutcome;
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

/** How long waiting jobs are given to start once nothing else can happen, besides the period of a rolling cap. */
const IDLE_TIMEOUT_S = 7200;

/** Feeds a stream of jobs, or a site's history, to a real controller with a scratch knowledge base, in simulated time. */
export async function rehearse(
  stream: JobStream,
  { site, onProgress, ...options }: RehearsalOptions = {},
): Promise<Rehearsal> {
  const arrivals = await arrivalsOf(stream, site, options.seed ?? 1);
  checkResourceNames(stream, arrivals);
  const engine = new Engine(arrivals[0]!.atS);
  const truth = new GroundTruth();
  const periods = [options.spendingCap, options.quotas].flat().map((cap) => (typeof cap === 'object' && cap.days) || 0);
  const idleTimeoutS = IDLE_TIMEOUT_S + 1.1 * 86_400 * Math.max(...periods);
  const settings = {
    ...options,
    spendingCap: options.spendingCap ?? Number.MAX_VALUE,
    clock: engine,
    timer: false,
    adopt: false,
  };
  const controller = await wireJobLoop(settings, truth.standIns(engine, stream));
  try {
    const outcomes: Promise<JobView | InputError>[] = [];
    let quietSinceS = engine.nowS();
    for (;;) {
      while (arrivals[outcomes.length]?.atS === engine.nowS()) {
        const arrival = arrivals[outcomes.length]!;
        outcomes.push(truth.submit(controller, arrival));
        await outcomes.at(-1);
        onProgress?.(outcomes.length, arrivals.length);
      }
      const { nextAtS = Infinity } = await controller.tick();
      if (truth.error) throw truth.error;
      const eventS = Math.min(engine.nextS, arrivals[outcomes.length]?.atS ?? Infinity);
      if (eventS < Infinity) quietSinceS = engine.nowS();
      else if (nextAtS > quietSinceS + idleTimeoutS) break;
      engine.run(Math.min(eventS, nextAtS));
    }
    const jobs = [];
    for (const [i, outcome] of (await Promise.all(outcomes)).entries()) {
      const last = outcome instanceof InputError ? outcome : (await controller.job(outcome.id))!;
      jobs.push(toRehearsedJob(arrivals[i]!, last, arrivals[0]!.atS));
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
class GroundTruth {
  /** A fault in the stream's own formulas, which shows only when a job starts. */
  error?: Error;
  private readonly arrivals = new Map<string, Arrival>();
  /** A job may start before `submit` has told us its id. */
  private submitting?: Arrival;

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

  async submit(controller: Controller, arrival: Arrival): Promise<JobView | InputError> {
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

function checkResourceNames({ resources = [] }: JobStream, arrivals: readonly Arrival[]): void {
  const known = new Set(arrivals.flatMap(({ job }) => job.resources.map(({ name }) => name)));
  for (const [i, { name }] of resources.entries()) {
    const message = `no job has a resource "${name}"${didYouMean(name, known)}`;
    if (!known.has(name)) throw new InputError({ path: ['resources', i, 'name'], message });
  }
}

function toRehearsedJob({ job, atS, real }: Arrival, outcome: JobView | InputError, startS: number): RehearsedJob {
  const common = { application: job.application.name, atS: atS - startS, real };
  if (outcome instanceof InputError) return { ...common, status: 'refused', reason: outcome.message, attempts: 0 };
  const { status, reason, configuration, runtimeS, estimate, attempts, endedAtS } = outcome;
  return {
    ...common,
    status,
    reason,
    configuration,
    runtimeS,
    estimateS: estimate?.runs ? estimate.runtimeS.p50 : undefined,
    // Everything but the run itself: queues, boots and failed attempts.
    waitS: endedAtS === undefined ? undefined : Math.max(0, endedAtS - atS - (runtimeS ?? 0)),
    cost: outcome.cost ?? outcome.coreHours,
    attempts: attempts.length,
  };
}

function totalsOf(outcomes: JobOutcome[]): Totals {
  const known = (key: Exclude<keyof JobOutcome, 'configuration'>): number[] =>
    outcomes.flatMap((outcome) => outcome[key] ?? []);
  const average = (values: number[]): number | undefined => (values.length ? mean(values) : undefined);
  return {
    jobs: outcomes.length,
    // A sum with gaps would pass for a saving.
    cost: known('cost').length === outcomes.length ? sum(known('cost')) : undefined,
    meanWaitS: average(known('waitS')),
    meanRuntimeS: average(known('runtimeS')),
  };
}
