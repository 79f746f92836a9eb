import { basename } from 'node:path';
import { z } from 'zod';
import { formatNumber, mean, pluralize, seededRandom } from '../../../core/index.js';
import { InputError, MAX_RUNS, quoted, rentalSchema, validate } from '../../../descriptors/index.js';
import type { Rental, Workflow } from '../../../descriptors/index.js';
import { loadWorkflow, type Warn } from '../../../plugins/readers/index.js';
import type { StudyKind } from '../runner/study.js';
import { drawAll, type StudyOptions } from '../runner/threads.js';
import { summarise, type Summary } from '../summary.js';
import { Broker, type WorkflowRunResult } from './broker.js';
import { calibrateAll, fitMakespans } from './calibration.js';
import { STRATEGIES, type Strategy } from './fleet.js';
import {
  alignRuns,
  estimatePerturbation,
  meanRuntimesS,
  recoverHosts,
  groundTruthOf,
  withoutIncident,
} from './past.js';
import type { PastRun, RunSource } from './past.js';
import { fitTaskModel, drawRun, type Variation } from './variation.js';

/** Bertot, Genaud and Gossa's figure for their own cloud. */
const ASSUMED_PERTURBATION = 0.1;

const settingsSchema = z.object({
  ...rentalSchema.shape,
  strategy: z.enum(STRATEGIES).default('asap'),
  /** The default is `learnt` given several runs or a recorded makespan, and no `perturbation`. */
  method: z.enum(['learnt', 'uniform']).optional(),
  perturbation: z.number().min(0).max(1).optional(),
  deadlineS: z.number().min(0).optional(),
  runs: z.int().min(1).max(MAX_RUNS).default(500),
  seed: z.int().default(1),
  /** Keeps each draw, and the schedule of the first. */
  details: z.boolean().optional(),
});

/** Bounds the time of a forecast: draws × the cores of all tasks. */
const MAX_TASK_DRAWS = 2e9;

export type ForecastOptions = z.input<typeof settingsSchema> & Omit<StudyOptions, 'plugins' | 'config'>;

export interface ScheduledTask {
  task: string;
  /** For a multi-core task, the last of its VMs to become free. */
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
  /** The value that `uniform` used. Under `learnt`, the paper's estimate from the same runs. */
  perturbation: number;
  /** True if no run recorded its makespan or boots. `makespanS` then leaves out all delays and transfers. */
  isComputeTime: boolean;
  /** The workflow system's mean delay for each task, learnt from recorded makespans. */
  delayS?: number;
  makespanS: Summary;
  btus: Summary;
  /** With a price. */
  cost?: Summary;
  deadline?: { withinS: number; probability: number };
  /** Each run that was learnt from, with its own runtimes and boots, on this cloud and under this strategy. */
  replays: WorkflowRunResult[];
  draws?: WorkflowRunResult[];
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

export const forecastStudy: StudyKind<ForecastInput, WorkflowRunResult> = {
  name: 'forecast',
  drawsIn: ({ runs }) => runs,
  prepare({ workflow, cloud, strategy, variation, seed }) {
    const broker = new Broker(workflow, cloud, strategy);
    return (index) => broker.run(drawRun(variation, seededRandom(seed, index)));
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
  } = parseSettings(options);
  const warnings: string[] = [];
  const warn: Warn = (text) => warnings.push(text);
  const { name, workflow, loaded } = await loadRuns([source].flat(), warn);
  const cloud = rentalTerms(workflow, terms);
  checkSize(workflow, cloud, runs, warn);
  const broker = new Broker(workflow, cloud, strategy);
  const brokerFor = (vms: number): Broker => new Broker(workflow, rentalTerms(workflow, { vms }), 'asap');
  const past = calibrateAll(loaded, cloud.vms, brokerFor, warn);
  const isCalibrated = past[0]!.delayS !== undefined;
  const canLearn = past.length > 1 || isCalibrated;
  const method = wanted ?? (canLearn && given === undefined ? 'learnt' : 'uniform');
  if (method === 'learnt' && given !== undefined) throw new InputError('a perturbation is for the uniform method');
  if (method === 'learnt' && !canLearn) {
    throw new InputError('learning takes two or more runs of the workflow, or one with a recorded makespan');
  }
  const perturbation = given ?? (past.length > 1 ? estimatePerturbation(past) : ASSUMED_PERTURBATION);
  const used = method === 'learnt' ? withoutIncident(past, warn) : past;
  const overheads = used.map(({ boots, delayS }) => ({ boots, delayS }));
  let variation: Variation;
  if (method === 'uniform') variation = { perturbation, meansS: meanRuntimesS(used), overheads };
  else variation = isCalibrated ? fitMakespans(used, broker) : learnFrom(used, workflow, cloud, strategy);

  const input = { workflow, cloud, strategy, variation, runs, seed };
  const draws = await drawAll(forecastStudy, input, options);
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
    isComputeTime: !isCalibrated && past.every(({ boots }) => boots.length === 0),
    delayS: isCalibrated ? mean(used.map(({ delayS }) => delayS!)) : undefined,
    makespanS: summarise(draws.map(({ makespanS }) => makespanS)),
    btus: summarise(draws.map(({ btus }) => btus)),
    cost: pricePerUnit ? summarise(draws.map(({ btus }) => btus * pricePerUnit)) : undefined,
    deadline: deadlineS === undefined ? undefined : { withinS: deadlineS, probability: inTime / runs },
    replays: used.map((run) => broker.run(groundTruthOf(run))),
    ...(details && { draws, schedule: firstSchedule(broker, input) }),
    warnings,
  };
}

/** Validates the options that are plain data, and ignores others, such as a signal. */
function parseSettings(options: ForecastOptions): z.output<typeof settingsSchema> {
  const keys = Object.keys(settingsSchema.shape);
  const given = Object.entries(options).filter(([key, value]) => keys.includes(key) && value !== undefined);
  return validate(settingsSchema, Object.fromEntries(given));
}

async function loadRuns(
  sources: (string | Workflow)[],
  warn: Warn,
): Promise<{ name: string; workflow: Workflow; loaded: PastRun[] }> {
  const given: RunSource[] = [];
  for (const source of sources) {
    given.push({ run: await loadWorkflow(source, warn), file: typeof source === 'string' ? source : undefined });
  }
  if (!given[0]) throw new InputError('there is no workflow to forecast');
  const { run: workflow, file = 'Workflow' } = given[0];
  return { name: workflow.name ?? basename(file), workflow, loaded: alignRuns(given, warn) };
}

function checkSize({ tasks }: Workflow, { vms }: Required<Rental>, runs: number, warn: Warn): void {
  const size = runs * tasks.reduce((total, { cores = 1 }) => total + Math.min(cores, vms), 0);
  if (size > MAX_TASK_DRAWS) {
    const limit = formatNumber(MAX_TASK_DRAWS);
    throw new InputError(
      `runs × the cores of all tasks is ${formatNumber(size)}, over the limit of ${limit}; ask for fewer runs`,
    );
  }
  const wide = tasks.find(({ cores = 1 }) => cores > vms);
  if (!wide) return;
  const lack = `needs ${wide.cores} cores, and there are only ${pluralize(vms, 'VM')} of one core`;
  warn(`the task ${quoted(wide.name)} ${lack}; such tasks are slowed in proportion`);
}

function rentalTerms(workflow: Workflow, given: Rental): Required<Rental> {
  const terms = { ...workflow.cloud, ...given };
  const { vms, billingUnitS = 3600, bootS = 0, bootStepS = 0, pricePerHour = 0 } = terms;
  // A margin that came with another billing unit does not carry over to one that is too short for it.
  const marginS = given.marginS ?? (given.billingUnitS! <= terms.marginS! ? 0 : (terms.marginS ?? 0));
  if (vms === undefined) throw new InputError('say how many VMs may be rented, such as --vms 10');
  if (marginS >= billingUnitS) throw new InputError(`the margin must be below the billing unit of ${billingUnitS} s`);
  return { vms, billingUnitS, marginS, bootS, bootStepS, pricePerHour };
}

/** The past runs may have used another strategy, so this fits each and keeps the one that explains most variance. */
function learnFrom(
  past: readonly PastRun[],
  workflow: Workflow,
  cloud: Required<Rental>,
  strategy: Strategy,
): Variation {
  const pastCloud = rentalTerms(workflow, workflow.cloud?.vms ? {} : cloud);
  const fits = [strategy, ...STRATEGIES.filter((other) => other !== strategy)].map((candidate) =>
    fitTaskModel(past, recoverHosts(past, workflow, pastCloud, candidate)),
  );
  return fits.reduce((best, fit) => (fit.explained > best.explained ? fit : best));
}

function firstSchedule(broker: Broker, { workflow, cloud, variation, seed }: ForecastInput): ScheduledTask[] {
  const truth = drawRun(variation, seededRandom(seed, 0));
  const schedule: ScheduledTask[] = [];
  broker.run({
    ...truth,
    runtimeS(task, vm, startS) {
      const seconds = truth.runtimeS(task, vm, startS);
      const { name, cores = 1 } = workflow.tasks[task]!;
      schedule.push({ task: name, vm, startS, endS: startS + seconds * Math.max(1, cores / cloud.vms) });
      return seconds;
    },
  });
  return schedule;
}
