import {
  mean,
  sum,
  type Controller,
  type ControllerOptions,
  type JobStatus,
  type JobView,
} from '../../../core/index.js';
import { didYouMean, InputError, type JobStream } from '../../../descriptors/index.js';
import { Engine } from '../../../plugins/simulator/engine.js';
import { wireJobLoop } from '../../../wiring.js';
import { declaredArrivals, historicalArrivals, type Submission, type JobOutcome } from './arrivals.js';
import { SimulatedJobs } from './simulated-jobs.js';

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

export interface RehearsalTotals {
  jobs: number;
  cost?: number;
  meanWaitS?: number;
  meanRuntimeS?: number;
}

export interface Rehearsal {
  jobs: RehearsedJob[];
  totals: RehearsalTotals & { succeeded: number };
  /** For a history: what really happened to the jobs that the controller accepted. */
  real?: RehearsalTotals;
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
  const simulated = new SimulatedJobs();
  const periods = [options.spendingCap, options.quotas].flat().map((cap) => (typeof cap === 'object' && cap.days) || 0);
  const idleTimeoutS = IDLE_TIMEOUT_S + 1.1 * 86_400 * Math.max(...periods);
  const settings = {
    ...options,
    spendingCap: options.spendingCap ?? Number.MAX_VALUE,
    clock: engine,
    timer: false,
    adopt: false,
  };
  const controller = await wireJobLoop(settings, simulated.standIns(engine, stream));
  try {
    const outcomes: Promise<JobView | InputError>[] = [];
    let quietSinceS = engine.nowS();
    for (;;) {
      while (arrivals[outcomes.length]?.atS === engine.nowS()) {
        const arrival = arrivals[outcomes.length]!;
        outcomes.push(simulated.submit(controller, arrival));
        await outcomes.at(-1);
        onProgress?.(outcomes.length, arrivals.length);
      }
      const { nextAtS = Infinity } = await controller.tick();
      if (simulated.error) throw simulated.error;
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
): Promise<Submission[]> {
  if (history && !site) throw new InputError('a stream with a history needs the option `site`');
  const byTime = (a: Submission, b: Submission): number => a.atS - b.atS;
  const past = history ? (await historicalArrivals(history, site!)).sort(byTime) : [];
  const arrivals = [...past, ...declaredArrivals(jobs, seed, past[0]?.atS ?? 0)].sort(byTime);
  if (!arrivals.length) throw new InputError('the stream has neither jobs nor a history');
  return arrivals;
}

function checkResourceNames({ resources = [] }: JobStream, arrivals: readonly Submission[]): void {
  const known = new Set(arrivals.flatMap(({ job }) => job.resources.map(({ name }) => name)));
  for (const [i, { name }] of resources.entries()) {
    const message = `no job has a resource "${name}"${didYouMean(name, known)}`;
    if (!known.has(name)) throw new InputError({ path: ['resources', i, 'name'], message });
  }
}

function toRehearsedJob({ job, atS, real }: Submission, outcome: JobView | InputError, startS: number): RehearsedJob {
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

function totalsOf(outcomes: JobOutcome[]): RehearsalTotals {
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
