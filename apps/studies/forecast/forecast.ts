import { basename } from 'node:path';
import { z } from 'zod';
import { seededRandom } from '../../../core/index.js';
import { InputError, MAX_RUNS, rentalSchema, validate } from '../../../descriptors/index.js';
import type { Rental, Workflow } from '../../../descriptors/index.js';
import { loadWorkflow, type Warn } from '../../../plugins/readers/index.js';
import type { StudyKind } from '../runner/study.js';
import { drawAll, type StudyOptions } from '../runner/threads.js';
import { summarise, type Summary } from '../summary.js';
import { Broker, type Realisation } from './broker.js';
import { STRATEGIES, type Strategy } from './fleet.js';
import { hostsIn, meanRuntimesS, pastRunsOf, perturbationOf, replayOf, withoutIncident } from './past.js';
import type { Given, PastRun } from './past.js';
import { learn, truthOf, type Variation } from './variation.js';

/** The paper's figure for its own cloud. */
const ASSUMED_PERTURBATION = 0.1;

const settingsSchema = z.object({
  ...rentalSchema.shape,
  strategy: z.enum(STRATEGIES).default('asap'),
  /** By default `learnt` from several runs, and otherwise, or with a `perturbation`, `uniform`. */
  method: z.enum(['learnt', 'uniform']).optional(),
  perturbation: z.number().min(0).max(1).optional(),
  deadlineS: z.number().min(0).optional(),
  runs: z.int().min(1).max(MAX_RUNS).default(500),
  seed: z.int().default(1),
  /** Keeps each draw, and the schedule of the first. */
  details: z.boolean().optional(),
});

export type ForecastOptions = z.input<typeof settingsSchema> & Omit<StudyOptions, 'plugins' | 'config'>;

export interface ScheduledTask {
  task: string;
  vm: number;
  startS: number;
  endS: number;
}

export interface Forecast {
  name: string;
  tasks: number;
  cloud: Required<Rental>;
  strategy: Strategy;
  runs: number;
  seed: number;
  method: 'learnt' | 'uniform';
  /** The one that `uniform` drew with. Under `learnt`, the paper's estimate from the same runs. */
  perturbation: number;
  makespanS: Summary;
  btus: Summary;
  /** With a price. */
  cost?: Summary;
  deadline?: { withinS: number; probability: number };
  /** Each given run with its own runtimes and boots, on this cloud and under this strategy. */
  replays: Realisation[];
  draws?: Realisation[];
  schedule?: ScheduledTask[];
  warnings: string[];
}

interface ForecastInput {
  workflow: Workflow;
  cloud: Required<Rental>;
  strategy: Strategy;
  variation: Variation;
  runs: number;
  seed: number;
}

export const forecastStudy: StudyKind<ForecastInput, Realisation> = {
  name: 'forecast',
  drawsIn: ({ runs }) => runs,
  prepare({ workflow, cloud, strategy, variation, seed }) {
    const broker = new Broker(workflow, cloud, strategy);
    return (index) => broker.run(truthOf(variation, seededRandom(seed, index)));
  },
};

/**
 * Forecasts a workflow's makespan and bill on rented VMs. Given a list of its past runs, as files or objects, it learns
 * from them how runs vary; the first gives the graph and the estimates.
 */
export async function forecast(
  source: string | Workflow | readonly (string | Workflow)[],
  options: ForecastOptions = {},
): Promise<Forecast> {
  const {
    strategy,
    method: wanted,
    perturbation: given,
    deadlineS,
    runs,
    seed,
    details,
    ...terms
  } = settingsIn(options);
  const warnings: string[] = [];
  const warn: Warn = (text) => warnings.push(text);
  const { name, workflow, past } = await loadRuns([source].flat(), warn);
  const cloud = cloudOf(workflow, terms);
  const method = wanted ?? (past.length > 1 && given === undefined ? 'learnt' : 'uniform');
  if (method === 'learnt' && given !== undefined) throw new InputError('a perturbation is for the uniform method');
  if (method === 'learnt' && past.length < 2) throw new InputError('learning takes two or more runs of the workflow');
  const perturbation = given ?? (past.length > 1 ? perturbationOf(past) : ASSUMED_PERTURBATION);
  const variation =
    method === 'learnt'
      ? learnFrom(withoutIncident(past, warn), workflow, cloud, strategy)
      : { perturbation, meansS: meanRuntimesS(past), boots: past.map(({ boots }) => boots) };

  const input = { workflow, cloud, strategy, variation, runs, seed };
  const draws = await drawAll(forecastStudy, input, options);
  const broker = new Broker(workflow, cloud, strategy);
  const pricePerUnit = (cloud.pricePerHour * cloud.billingUnitS) / 3600;
  const inTime = draws.filter(({ makespanS }) => makespanS <= deadlineS!).length;
  return {
    name,
    tasks: workflow.tasks.length,
    cloud,
    strategy,
    runs,
    seed,
    method,
    perturbation,
    makespanS: summarise(draws.map(({ makespanS }) => makespanS)),
    btus: summarise(draws.map(({ btus }) => btus)),
    cost: pricePerUnit ? summarise(draws.map(({ btus }) => btus * pricePerUnit)) : undefined,
    deadline: deadlineS === undefined ? undefined : { withinS: deadlineS, probability: inTime / runs },
    replays: past.map((run) => broker.run(replayOf(run))),
    ...(details && { draws, schedule: firstSchedule(broker, input) }),
    warnings,
  };
}

/** Leaves out what is not plain data, such as a signal. */
function settingsIn(options: ForecastOptions): z.output<typeof settingsSchema> {
  const keys = Object.keys(settingsSchema.shape);
  const given = Object.entries(options).filter(([key, value]) => keys.includes(key) && value !== undefined);
  return validate(settingsSchema, Object.fromEntries(given));
}

async function loadRuns(
  sources: (string | Workflow)[],
  warn: Warn,
): Promise<{ name: string; workflow: Workflow; past: PastRun[] }> {
  const given: Given[] = [];
  for (const source of sources) {
    given.push({ run: await loadWorkflow(source, warn), file: typeof source === 'string' ? source : undefined });
  }
  if (!given[0]) throw new InputError('there is no workflow to forecast');
  const { run: workflow, file = 'Workflow' } = given[0];
  return { name: workflow.name ?? basename(file), workflow, past: pastRunsOf(given, warn) };
}

function cloudOf(workflow: Workflow, given: Rental): Required<Rental> {
  const terms = { ...workflow.cloud, ...given };
  const { vms, billingUnitS = 3600, bootS = 0, bootStepS = 0, pricePerHour = 0 } = terms;
  // A margin that came with another billing unit does not carry over to one that is too short for it.
  const marginS = given.marginS ?? (given.billingUnitS! <= terms.marginS! ? 0 : (terms.marginS ?? 0));
  if (vms === undefined) throw new InputError('say how many VMs may be rented, such as --vms 10');
  if (marginS >= billingUnitS) throw new InputError(`the margin must be below the billing unit of ${billingUnitS} s`);
  return { vms, billingUnitS, marginS, bootS, bootStepS, pricePerHour };
}

/** The runs may have been made under another strategy. The one whose VMs best explain their deviations is taken. */
function learnFrom(
  past: readonly PastRun[],
  workflow: Workflow,
  cloud: Required<Rental>,
  strategy: Strategy,
): Variation {
  const then = cloudOf(workflow, workflow.cloud?.vms ? {} : cloud);
  const fits = [strategy, ...STRATEGIES.filter((other) => other !== strategy)].map((candidate) =>
    learn(past, hostsIn(past, workflow, then, candidate)),
  );
  return fits.reduce((best, fit) => (fit.explained > best.explained ? fit : best));
}

function firstSchedule(broker: Broker, { workflow, variation, seed }: ForecastInput): ScheduledTask[] {
  const truth = truthOf(variation, seededRandom(seed, 0));
  const schedule: ScheduledTask[] = [];
  broker.run({
    boots: truth.boots,
    runtimeS(task, vm, startS) {
      const seconds = truth.runtimeS(task, vm, startS);
      schedule.push({ task: workflow.tasks[task]!.name, vm, startS, endS: startS + seconds });
      return seconds;
    },
  });
  return schedule;
}
