import {
  advance,
  TimeSlice,
  coresOf,
  mean,
  perform,
  quantileSorted,
  seededRandom,
  sizeOf,
  toJobView,
} from '../../index.js';
import type { Assignment, Candidate, DryRun, Estimate, JobEvent, JobState, Order, Random } from '../../index.js';
import type { DryRunCandidate, Spread, DryRunContext } from '../../index.js';
import { Engine } from '../../../plugins/simulator/engine.js';
import { simulatedBackend, type Behaviour } from '../../../plugins/simulator/backend.js';
import { noFiles } from './no-files.js';

interface Draw {
  succeeded: boolean;
  runtimeS: number;
  timeS: number;
  cost: number;
  energyKwh: number;
  attempts: number;
}

/** Takes each of the plan's candidates through the job's life, `draws` times. */
export async function dryRun(stage: DryRunContext, draws: number): Promise<DryRun> {
  const { ranked, best, goal, costUnit, tunable, warnings } = stage.plan;
  const [theatre, slice] = [new Theatre(stage), new TimeSlice()];
  const candidates: DryRunCandidate[] = [];
  for (const candidate of ranked) {
    const assignment = stage.firstAttempt(candidate);
    const all: Draw[] = [];
    for (let draw = 0; draw < draws; draw++) {
      // Every candidate meets the same luck, spread evenly, so that few draws tell them apart.
      const random = seededRandom(stage.seed, draw);
      all.push(await theatre.play(assignment, (draw + 0.5) / draws, random));
      if (slice.isDue) await slice.yield();
    }
    candidates.push(summaryOf(candidate, all, stage));
  }
  return { candidates, draws, runs: best.runs, guess: best.guess, goal, costUnit, tunable, warnings };
}

class Theatre {
  private readonly estimates = new WeakMap<Order, Estimate>();
  /** Draws that have met the same setbacks go on alike, so each way on is planned once. */
  private readonly ways = new Map<string, Promise<Assignment | undefined>>();

  constructor(private readonly stage: DryRunContext) {}

  /** `hardness` is the quantile of the runtime. It stays with the job: one that was slow is slow again. */
  async play(first: Assignment, hardness: number, random: Random): Promise<Draw> {
    let { job } = this.stage;
    const engine = new Engine(job.submittedAtS);
    const behaviours = new Map<Order, Behaviour>();
    const appetite = random();
    const behave = (order: Order): Behaviour => {
      if (!behaviours.has(order)) behaviours.set(order, this.behaviourOf(job, hardness, appetite, random));
      return behaviours.get(order)!;
    };
    const resources = [...this.stage.appraisal.venues].map(([name, { facts }]) => ({
      name,
      totalVcpus: facts.capacity.totalVcpus,
    }));
    const backend = simulatedBackend({ clock: engine, behave, resources });

    let [fact, remindAtS] = [{ type: 'planned', assignment: first } as JobEvent | undefined, Infinity];
    while (job.endedAtS === undefined) {
      if (!fact) {
        const { order, handle = {} } = job.attempts.at(-1)!;
        while (engine.nextS < remindAtS) engine.step();
        const [report] = await backend.poll([{ order, handle }]);
        fact = { type: 'reported', ...report! };
        if (engine.nextS < Infinity) {
          engine.run(remindAtS);
          [job, fact, remindAtS] = [advance(job, fact, engine.nowS()).job, { type: 'resumed' }, Infinity];
        }
      }
      const step = advance(job, fact, engine.nowS());
      [job, fact] = [step.job, undefined];
      for (const effect of step.effects) {
        if (effect.type === 'remind') remindAtS = effect.atS;
        else if (effect.type === 'plan') [fact, remindAtS] = [await this.wayOn(job, engine.nowS()), Infinity];
        else if (effect.type !== 'learn') fact = await perform(effect.type, job.attempts.at(-1)!, backend, noFiles);
      }
    }
    return this.drawOf(job);
  }

  private async wayOn(job: JobState, nowS: number): Promise<JobEvent> {
    const key = JSON.stringify(job.attempts.map(({ configuration, end }) => [configuration, end]));
    if (!this.ways.has(key)) this.ways.set(key, this.stage.nextAttempt(job, nowS));
    const assignment = await this.ways.get(key);
    return assignment ? { type: 'planned', assignment } : { type: 'unplannable', reason: 'no way on' };
  }

  private behaviourOf({ attempts }: JobState, hardness: number, appetite: number, random: Random): Behaviour {
    const { order, configuration, kind } = attempts.at(-1)!;
    const { facts } = this.stage.appraisal.venues.get(configuration.resource)!;
    const { waitsS, freeWaitS, busyWaitS, setUpS: bootS } = facts.overhead;
    const { freeVcpus, totalVcpus = Infinity } = facts.capacity;
    const cores = Math.min(totalVcpus, order.parts.length * coresOf(sizeOf(configuration)));
    const waitS =
      freeVcpus === undefined
        ? waitsS[Math.floor(random() * waitsS.length)]
        : cores <= freeVcpus
          ? freeWaitS
          : -busyWaitS * Math.log(1 - random());
    // Nothing is learnt about merges.
    if (kind === 'merge') return { runtimeS: 0, waitS, bootS };

    const wholeS = (attempt: (typeof attempts)[number]): number => this.estimateOf(attempt).runtimeS.quantile(hardness);
    const doneBy = (attempt: (typeof attempts)[number]): number => (attempt.parts[0]!.runtimeS ?? 0) / wholeS(attempt);
    const done = order.resumes ? attempts.slice(0, -1).reduce((sum, attempt) => sum + doneBy(attempt), 0) : 0;
    const { memoryGib, failure = 0 } = this.estimateOf(attempts.at(-1)!);
    const fails = random() < failure;
    const runtimeS = wholeS(attempts.at(-1)!) * Math.max(0, 1 - done) * (fails ? random() : 1);
    return { runtimeS, waitS, bootS, fails, memoryGib: memoryGib?.quantile(Math.max(appetite, 1e-6)) };
  }

  private estimateOf({ order, configuration }: Assignment): Estimate {
    if (!this.estimates.has(order)) this.estimates.set(order, this.stage.predict(configuration));
    return this.estimates.get(order)!;
  }

  private drawOf(job: JobState): Draw {
    const { runtimeS = 0, cost = NaN } = toJobView(job);
    let [coreHours, energyKwh] = [0, 0];
    for (const { configuration, parts } of job.attempts) {
      const size = sizeOf(configuration);
      const hours = parts.reduce((sum, part) => sum + (part.runtimeS ?? 0), 0) / 3600;
      coreHours += hours * coresOf(size);
      energyKwh += (hours * size.nodes * (size.powerWatts ?? NaN)) / 1000;
    }
    return {
      succeeded: job.status === 'succeeded',
      runtimeS,
      timeS: job.endedAtS! - job.submittedAtS,
      cost: this.stage.plan.costUnit === 'core-hours' ? coreHours : cost,
      energyKwh,
      attempts: job.attempts.length,
    };
  }
}

function summaryOf({ configuration, utility }: Candidate, all: Draw[], { job }: DryRunContext): DryRunCandidate {
  const { deadline, budget } = job.descriptor.job;
  const good = all.filter(({ succeeded }) => succeeded);
  const sorted = (draws: Draw[], key: Exclude<keyof Draw, 'succeeded'>): number[] =>
    draws.flatMap((draw) => (Number.isNaN(draw[key]) ? [] : draw[key])).sort((a, b) => a - b);
  const [timed, cost, energyKwh] = [good.length ? good : all, sorted(all, 'cost'), sorted(all, 'energyKwh')];
  const [withinS, most] = [
    typeof deadline === 'object' ? deadline.withinS : deadline,
    typeof budget === 'object' ? budget.cost : budget,
  ];
  const timeS = sorted(timed, 'timeS');
  return {
    configuration,
    utility,
    runtimeS: spreadOf(sorted(timed, 'runtimeS')),
    timeS: spreadOf(timeS),
    cost: cost.length ? spreadOf(cost) : undefined,
    energyKwh: energyKwh.length ? spreadOf(energyKwh) : undefined,
    success: good.length / all.length,
    withinDeadline: withinS && good.filter((draw) => draw.timeS <= withinS).length / all.length,
    withinBudget: most && all.filter((draw) => draw.cost <= most * (1 + 1e-9)).length / all.length,
    meanAttempts: mean(all.map(({ attempts }) => attempts)),
    samples: { timeS, cost },
  };
}

function spreadOf(sorted: number[]): Spread {
  const at = (p: number): number => quantileSorted(sorted, p);
  return { mean: mean(sorted), p05: at(0.05), p50: at(0.5), p95: at(0.95) };
}
