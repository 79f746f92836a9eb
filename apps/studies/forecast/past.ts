import { formatDuration, mean, pluralize } from '../../../core/index.js';
import { InputError, quoted } from '../../../descriptors/index.js';
import type { Boot, Rental, Workflow, WorkflowTask } from '../../../descriptors/index.js';
import type { Warn } from '../../../plugins/readers/index.js';
import { summarise } from '../summary.js';
import { Broker, type Truth } from './broker.js';
import type { Strategy } from './fleet.js';

const LEAST_RUNS_TO_JUDGE = 5;
const INCIDENT_SDS = 10;

/** One real run of a workflow. Its lists follow the workflow's tasks. */
export interface PastRun {
  name: string;
  runtimesS: number[];
  boots: Boot[];
  /** A number for the machine of each task, if the run recorded them. */
  hosts?: number[];
}

/** A run as it was given, and its file if it has one. */
export interface Given {
  run: Workflow;
  file?: string;
}

/**
 * Lines the tasks of all runs up with those of the first, by name. A task that a run did not measure gets its mean in
 * the others, or else its estimate.
 */
export function pastRunsOf(given: readonly Given[], warn: Warn): PastRun[] {
  const workflow = given[0]!.run;
  const aligned = given.map((each) => alignedWith(workflow, each));
  const standInS = (task: number): number => {
    const known = aligned.flatMap((tasks) => tasks[task]!.runtimeS ?? []);
    return known.length ? mean(known) : workflow.tasks[task]!.estimateS;
  };
  return aligned.map((tasks, j) => {
    const { run, file = `run ${j + 1}` } = given[j]!;
    const unmeasured = tasks.filter(({ runtimeS }) => runtimeS === undefined);
    const isMeasured = unmeasured.length < tasks.length;
    if (isMeasured && unmeasured[0]) {
      const which = `${pluralize(unmeasured.length, 'task')}, such as ${quoted(unmeasured[0].name)}`;
      warn(`${file}: there is no runtime for ${which}; the other runs or the estimate stand in`);
    }
    const numbers = new Map([...new Set(tasks.map(({ host }) => host))].map((host, i) => [host, i]));
    return {
      name: file,
      runtimesS: tasks.map(({ runtimeS, estimateS }, task) => runtimeS ?? (isMeasured ? standInS(task) : estimateS)),
      boots: run.boots ?? [],
      hosts: numbers.has(undefined) ? undefined : tasks.map(({ host }) => numbers.get(host)!),
    };
  });
}

function alignedWith({ tasks }: Workflow, { run, file }: Given): WorkflowTask[] {
  const byName = new Map(run.tasks.map((task) => [task.name, task]));
  const fail = (lack: string): never => {
    throw new InputError({ file, message: `this is not a run of the same workflow as the first: it has ${lack}` });
  };
  const found = tasks.map(({ name }) => byName.get(name) ?? fail(`no task ${quoted(name)}`));
  return run.tasks.length === tasks.length ? found : fail(`${run.tasks.length} tasks, not ${tasks.length}`);
}

export const replayOf = ({ boots, runtimesS }: PastRun): Truth => ({ boots, runtimeS: (task) => runtimesS[task]! });

export function meanRuntimesS(runs: readonly PastRun[]): number[] {
  return runs[0]!.runtimesS.map((_, task) => mean(runs.map(({ runtimesS }) => runtimesS[task]!)));
}

/** The paper's `P`: the mean over tasks of a task's worst relative deviation from its mean. */
export function perturbationOf(runs: readonly PastRun[]): number {
  const worst = meanRuntimesS(runs).map((meanS, task) =>
    runs.reduce((most, { runtimesS }) => Math.max(most, Math.abs(runtimesS[task]! - meanS) / (meanS || 1)), 0),
  );
  return mean(worst);
}

/**
 * Leaves out one run whose work lies very far from that of all the others, as after an outage: one such run says next to
 * nothing of how often they come. Two hide each other from this test, so what recurs stays in the forecast.
 */
export function withoutIncident(runs: readonly PastRun[], warn: Warn): readonly PastRun[] {
  if (runs.length < LEAST_RUNS_TO_JUDGE) return runs;
  const worksS = runs.map(({ runtimesS }) => runtimesS.reduce((a, b) => a + b));
  const meanS = mean(worksS);
  const gapsS = worksS.map((workS) => Math.abs(workS - meanS));
  const farthest = gapsS.indexOf(gapsS.reduce((a, b) => Math.max(a, b)));
  const others = summarise(worksS.filter((_, j) => j !== farthest));
  if (others.sd === 0 || Math.abs(worksS[farthest]! - others.mean) < INCIDENT_SDS * others.sd) return runs;
  const works = `its tasks took ${formatDuration(worksS[farthest]!)} in all, and the others' ${formatDuration(others.mean)}`;
  warn(`${runs[farthest]!.name}: set aside as an incident, which the forecast does not cover: ${works}`);
  return runs.filter((_, j) => j !== farthest);
}

/** The machine of each task in each run: as recorded, or else as a replay under `strategy` has it. */
export function hostsIn(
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
