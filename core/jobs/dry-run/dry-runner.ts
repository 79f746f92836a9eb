import { InputError, type SimulatedResource } from '../../../descriptors/index.js';
import { TimeSlice } from '../../concurrency.js';
import type { Interval } from '../../distributions.js';
import { keptAttempts, type Assignment, type Attempt, type JobState } from '../../knowledge/job-state.js';
import type { Order } from '../../knowledge/order.js';
import { seededRandom, type Random } from '../../random.js';
import { budgetSpent, coresOf, sizeOf } from '../cost.js';
import type { Decision, SchedulingCycle } from '../cycle.js';
import { advance, performEffects, type EffectHandlers } from '../execute/advance.js';
import type { Backend } from '../execute/backend.js';
import { callBackend } from '../execute/backend-calls.js';
import type { JobEvent } from '../execute/job-event.js';
import type { Estimate } from '../learn/model.js';
import { explain } from '../plan/explanation.js';
import type { OrderBuilder } from '../plan/order-builder.js';
import { noFiles } from './no-files.js';
import type { Behaviour, DryRun } from './result.js';
import { summarise } from './summary.js';

/** A backend that runs nothing, on a discrete-event clock. */
export interface DryRunBackend {
  backend: Backend;
  engine: { nowS(): number; readonly nextS: number; step(): void; run(untilS: number): void };
}

export type Simulator = (
  startS: number,
  resources: SimulatedResource[],
  behave: (order: Order) => Behaviour,
) => DryRunBackend;

export interface DryRunDeps {
  cycle: SchedulingCycle;
  orderBuilder: OrderBuilder;
  loadSimulator(): Promise<Simulator>;
  seed: number;
}

/** Retries are planned for the budget spent and the deadline elapsed, each rounded up to one of this many steps. */
const REPLAN_STEPS = 20;
/** Enough random numbers for several attempts of one draw. */
const NUMBERS_PER_DRAW = 16;

/** Monte Carlo over a job's life: the real cycle plans it, and the real state machine runs it on a simulated backend. */
export class DryRunner {
  constructor(private readonly deps: DryRunDeps) {}

  async run(
    job: JobState,
    { top, draws, signal }: { top: number; draws: number; signal?: AbortSignal },
  ): Promise<DryRun> {
    const { cycle, orderBuilder, seed } = this.deps;
    const decision = await cycle.decide({ job: job.descriptor.job, owner: job.owner, top, signal });
    const { ranked, best, goal, costUnit, tunable, warnings } = explain({ ...decision, frontier: () => [] }, top);
    if (best.deferred) warnings.push(`It cannot start now: ${best.deferred}. The times leave out that wait.`);
    const state = { ...job, inputs: decision.observation.inputs };
    const sampler = new DryRunSampler(state, decision, await this.deps.loadSimulator(), this.deps);
    const slice = new TimeSlice();
    const candidates = [];
    for (const candidate of ranked) {
      const assignment = orderBuilder.assignment(state, decision, candidate);
      // Candidates share random numbers, so a small number of draws is enough to compare them.
      const stream = seededRandom(seed, 'dry-run');
      const summary = summarise(candidate, decision.evaluator, costUnit);
      for (let draw = 0; draw < draws; draw++) {
        const numbers = Array.from({ length: NUMBERS_PER_DRAW }, stream);
        let next = 0;
        summary.add(await sampler.sample(assignment, (draw + 0.5) / draws, () => numbers[next++ % NUMBERS_PER_DRAW]!));
        if (slice.isDue) await slice.yield();
        signal?.throwIfAborted();
      }
      candidates.push(summary.result());
    }
    return { candidates, draws, runs: best.runs, guess: best.guess, goal, costUnit, tunable, warnings };
  }
}

class DryRunSampler {
  private readonly estimates = new WeakMap<Order, Estimate>();
  /** Draws with the same failures so far are planned alike, so each retry is planned once. */
  private readonly retries = new Map<string, JobEvent>();
  private readonly resources: SimulatedResource[];

  constructor(
    private readonly submitted: JobState,
    private readonly decision: Decision,
    private readonly simulator: Simulator,
    private readonly deps: DryRunDeps,
  ) {
    const resources = [...decision.evaluator.resources];
    this.resources = resources.map(([name, { state }]) => ({ name, totalVcpus: state.capacity.totalVcpus }));
  }

  /** Runs the job to its end. The quantiles stay with the job, so one that was slow is slow again in a retry. */
  async sample(first: Assignment, runtimeQuantile: number, random: Random): Promise<JobState> {
    let job = this.submitted;
    const memoryQuantile = Math.max(random(), 1e-6);
    let behaviour: [Order, Behaviour] | undefined;
    const { backend, engine } = this.simulator(job.submittedAtS, this.resources, (order) => {
      if (behaviour?.[0] !== order) behaviour = [order, this.behaviour(job, runtimeQuantile, memoryQuantile, random)];
      return behaviour[1];
    });
    let answer: Promise<JobEvent | undefined> | undefined = Promise.resolve({ type: 'planned', assignment: first });
    let remindAtS = Infinity;
    const handlers: EffectHandlers = {
      plan: (state) => ([answer, remindAtS] = [this.replan(state, engine.nowS()), Infinity]),
      call: (state, call) => void (answer = callBackend(call, state.attempts.at(-1)!, backend, noFiles)),
      remind: (_, atS) => (remindAtS = atS),
    };
    while (job.endedAtS === undefined) {
      let event: JobEvent | undefined = await answer;
      answer = undefined;
      if (!event) {
        while (engine.nextS < remindAtS) engine.step();
        if (engine.nextS < Infinity) engine.run(remindAtS);
        remindAtS = Infinity;
        const { order, handle = {} } = job.attempts.at(-1)!;
        event = { type: 'reported', ...(await backend.poll([{ order, handle }]))[0]! };
      }
      const step = advance(job, event, engine.nowS());
      job = step.job;
      performEffects(step, handlers);
    }
    return job;
  }

  private async replan(state: JobState, nowS: number): Promise<JobEvent> {
    const { cycle, orderBuilder } = this.deps;
    const { budget, deadline } = this.decision.evaluator;
    const roundUp = (used: number, bound?: number): number =>
      bound ? (Math.ceil((used / bound) * REPLAN_STEPS) * bound) / REPLAN_STEPS : 0;
    const spent = roundUp(budgetSpent(state.attempts), budget?.cost);
    const elapsedS = Math.min(roundUp(nowS - state.submittedAtS, deadline?.withinS), deadline?.withinS ?? 0);
    const key = JSON.stringify([spent, elapsedS, state.attempts.map(({ configuration, end }) => [configuration, end])]);
    let event = this.retries.get(key);
    if (event) return event;
    try {
      const simulatedNowS = deadline ? state.submittedAtS + elapsedS : nowS;
      const decision = await cycle.decide({
        job: state.descriptor.job,
        owner: state.owner,
        state,
        isAccepted: true,
        spent,
        simulatedNowS,
      });
      event = { type: 'planned', assignment: orderBuilder.assignment(state, decision, decision.ranked[0]!) };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      event = { type: 'unplannable', reason: error.message };
    }
    this.retries.set(key, event);
    return event;
  }

  private behaviour(job: JobState, runtimeQuantile: number, memoryQuantile: number, random: Random): Behaviour {
    const attempts = keptAttempts(job);
    const attempt = attempts.at(-1)!;
    const { order, configuration, kind } = attempt;
    const resource = this.decision.evaluator.resourceOf(configuration);
    const { waitsS, freeWaitS, busyWaitS, setUpS: bootS } = resource.state.overhead;
    const { freeVcpus, totalVcpus = Infinity } = resource.state.capacity;
    const cores = Math.min(totalVcpus, order.parts.length * coresOf(sizeOf(configuration)));
    const pool = resource.state.poolWaitS?.(cores);
    const waitQuantile = random();
    let waitS = waitsS[Math.floor(waitQuantile * waitsS.length)];
    if (pool) waitS = freeWaitS + interpolate(pool, waitQuantile);
    else if (freeVcpus !== undefined) waitS = cores <= freeVcpus ? freeWaitS : -busyWaitS * Math.log(1 - waitQuantile);

    const studyS = (of: Attempt): number => this.estimate(of).runtimeS.quantile(runtimeQuantile);
    const partS = (of: Attempt): number => resource.partS(studyS(of));
    if (kind === 'merge') {
      const work = attempts.findLast((other) => other.kind === 'work')!;
      return { runtimeS: studyS(work) - partS(work), waitS, bootS };
    }
    const resumed = order.resumes ? attempts.slice(0, -1) : [];
    const done = resumed.reduce((share, other) => share + (other.parts[0]!.runtimeS ?? 0) / partS(other), 0);
    const { memoryGib, failure = 0 } = this.estimate(attempt);
    const fails = random() < failure;
    const runtimeS = partS(attempt) * Math.max(0, 1 - done) * (fails ? random() : 1);
    return { runtimeS, waitS, bootS, fails, memoryGib: memoryGib?.quantile(memoryQuantile) };
  }

  private estimate({ order, configuration }: Assignment): Estimate {
    if (!this.estimates.has(order)) this.estimates.set(order, this.decision.predict(configuration));
    return this.estimates.get(order)!;
  }
}

/** The quantile `p` of a wait, on the line from its median through the nearer end of its interval. */
function interpolate({ p05, p50, p95 }: Interval, p: number): number {
  return Math.max(0, p50 + ((p - 0.5) / 0.45) * (p < 0.5 ? p50 - p05 : p95 - p50));
}
