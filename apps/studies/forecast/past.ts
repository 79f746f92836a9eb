import { formatDuration, mean, pluralize, sum } from '../../../core/index.js';
import { InputError, quoted } from '../../../descriptors/index.js';
import type { Boot, Rental, Workflow, WorkflowTask } from '../../../descriptors/index.js';
import type { Warn } from '../../../plugins/readers/index.js';
import { summarise } from '../summary.js';
import { Broker, type GroundTruth } from './broker.js';
import type { Strategy } from './fleet.js';

const MIN_RUNS_FOR_OUTLIER = 5;
const OUTLIER_SDS = 10;

/** One real run of a workflow. Its lists follow the workflow's tasks. */
export interface PastRun {
  name: string;
  estimatesS: number[];
  runtimesS: number[];
  /** The recorded makespan, and the number of VMs that the run had. */
  makespanS?: number;
  vms?: number;
  /** The workflow system's delay for each task, once `calibrate` has fitted it. */
  delayS?: number;
  boots: Boot[];
  /** A number for the machine of each task, if the run recorded them. */
  hosts?: number[];
}

/** A run as it was given, and its file if it has one. */
export interface RunSource {
  run: Workflow;
  file?: string;
}

/**
 * Aligns the tasks of all runs with those of the first, by name. A task that a run did not measure gets its mean in
 * the others, or else its estimate.
 */
export function alignRuns(given: readonly RunSource[], warn: Warn): PastRun[] {
  const workflow = given[0]!.run;
  const aligned = given.map((each) => alignedWith(workflow, each));
  const imputedS = (task: number): number => {
    const known = aligned.flatMap((tasks) => tasks[task]!.runtimeS ?? []);
    return known.length ? mean(known) : workflow.tasks[task]!.estimateS;
  };
  return aligned.map((tasks, j) => {
    const { run, file = `run ${j + 1}` } = given[j]!;
    const unmeasured = tasks.filter(({ runtimeS }) => runtimeS === undefined);
    const isMeasured = unmeasured.length < tasks.length;
    if (isMeasured && unmeasured[0]) {
      const which = `${pluralize(unmeasured.length, 'task')}, such as ${quoted(unmeasured[0].name)}`;
      warn(`${file}: there is no runtime for ${which}; their mean in the other runs, or else the estimate, is used`);
    }
    const numbers = new Map([...new Set(tasks.map(({ host }) => host))].map((host, i) => [host, i]));
    return {
      name: file,
      makespanS: run.makespanS,
      vms: run.cloud?.vms,
      estimatesS: tasks.map(({ estimateS }) => estimateS),
      runtimesS: tasks.map(({ runtimeS, estimateS }, task) => runtimeS ?? (isMeasured ? imputedS(task) : estimateS)),
      boots: run.boots ?? [],
      hosts: numbers.has(undefined) ? undefined : tasks.map(({ host }) => numbers.get(host)!),
    };
  });
}

function alignedWith({ tasks }: Workflow, { run, file }: RunSource): WorkflowTask[] {
  const byName = new Map(run.tasks.map((task) => [task.name, task]));
  const fail = (lack: string): never => {
    throw new InputError({ file, message: `this is not a run of the same workflow as the first: it has ${lack}` });
  };
  const found = tasks.map(({ name }) => byName.get(name) ?? fail(`no task ${quoted(name)}`));
  return run.tasks.length === tasks.length ? found : fail(`${run.tasks.length} tasks, not ${tasks.length}`);
}

/** Repeats a past run, `scale` times as slowly. A calibrated run is scheduled by its own estimates. */
export function groundTruthOf({ boots, estimatesS, runtimesS, delayS }: PastRun, scale = 1): GroundTruth {
  const runtimeS = (task: number): number => scale * runtimesS[task]!;
  if (delayS === undefined) return { boots, runtimeS };
  return { boots, runtimeS, delayS: scale * delayS, estimateS: (task) => scale * estimatesS[task]! };
}

export function meanRuntimesS(runs: readonly PastRun[]): number[] {
  return runs[0]!.runtimesS.map((_, task) => mean(runs.map(({ runtimesS }) => runtimesS[task]!)));
}

/** The paper's `P`: the mean over tasks of a task's worst relative deviation from its mean. */
export function estimatePerturbation(runs: readonly PastRun[]): number {
  const worst = meanRuntimesS(runs).map((meanS, task) =>
    runs.reduce((most, { runtimesS }) => Math.max(most, Math.abs(runtimesS[task]! - meanS) / (meanS || 1)), 0),
  );
  return mean(worst);
}

/**
 * Drops a single extreme outlier, such as a run during an outage, since one case says little about how often outages
 * occur. Two such runs mask each other in this test, so recurring incidents stay in the forecast.
 */
export function withoutIncident(runs: readonly PastRun[], warn: Warn): readonly PastRun[] {
  if (runs.length < MIN_RUNS_FOR_OUTLIER) return runs;
  const totalsS = runs.map(({ makespanS, runtimesS }) => makespanS ?? sum(runtimesS));
  const meanS = mean(totalsS);
  const gapsS = totalsS.map((totalS) => Math.abs(totalS - meanS));
  const farthest = gapsS.indexOf(gapsS.reduce((a, b) => Math.max(a, b)));
  const others = summarise(totalsS.filter((_, j) => j !== farthest));
  if (others.sd === 0 || Math.abs(totalsS[farthest]! - others.mean) < OUTLIER_SDS * others.sd) return runs;
  const what = runs[farthest]!.makespanS ? 'makespan' : 'total task time';
  const figures = `its ${what} is ${formatDuration(totalsS[farthest]!)}, against a mean of ${formatDuration(others.mean)} in the others`;
  warn(`${runs[farthest]!.name}: set aside as an incident, which the forecast does not cover: ${figures}`);
  return runs.filter((_, j) => j !== farthest);
}

/** The machine of each task in each run: as recorded, or else as a replay under `strategy` has it. */
export function recoverHosts(
  runs: readonly PastRun[],
  workflow: Workflow,
  terms: Required<Rental>,
  strategy: Strategy,
): number[][] {
  const broker = new Broker(workflow, terms, strategy);
  return runs.map((run) => {
    if (run.hosts) return run.hosts;
    const hosts = run.runtimesS.map(() => 0);
    broker.run({ boots: run.boots, runtimeS: (task, vm) => ((hosts[task] = vm), run.runtimesS[task]!) });
    return hosts;
  });
}
