// Contains the faults of a host's plugins: whatever one throws, returns or never returns becomes a `PluginError`
// that names it. Analyzers are checked by their chain, monitors by their cache and backends by their queue.
import { synchronous, withTimeout } from './concurrency.js';
import type { Workspace } from './jobs/execute/workspace.js';
import type { Estimate, Model, Predictor } from './jobs/learn/model.js';
import type { Launcher } from './jobs/plan/order-builder.js';
import type { Planner } from './jobs/plan/planner.js';
import type { Utility } from './jobs/plan/utility.js';
import type { Plugin } from './plugin.js';
import { blame } from './plugin-error.js';

const TIMEOUT_S = { model: 30, planner: 30, workspace: 600 };

export function guarded(plugin: Plugin): Plugin {
  const { name, monitors, analyzers, utilities, backends, launchers, readers, planner, workspace } = plugin;
  return {
    ...{ name, monitors, analyzers, backends, readers, objectStores: plugin.objectStores },
    utilities: utilities?.map(guardUtility),
    launchers: launchers?.map(guardLauncher),
    model: plugin.model && (() => guardModel(`the model of the plugin "${name}"`, () => plugin.model!())),
    planner: planner && guardPlanner(`the planner of the plugin "${name}"`, planner),
    workspace: workspace && guardWorkspace(`the workspace of the plugin "${name}"`, workspace),
    knowledge: plugin.knowledge?.bind(plugin),
  };
}

function call<T>(culprit: string, method: string, work: () => T, problemWith?: (result: T) => string | false): T {
  try {
    const result = synchronous(work(), method);
    const problem = problemWith?.(result);
    if (problem) throw new Error(`${method}() must return ${problem}`);
    return result;
  } catch (error) {
    throw blame(culprit, error);
  }
}

const callAsync = <T>(culprit: string, timeoutS: number, work: () => T | Promise<T>): Promise<T> =>
  withTimeout(work, timeoutS).catch((error: unknown) => Promise.reject(blame(culprit, error)));

function guardUtility(utility: Utility): Utility {
  const { name, needs } = utility;
  const problemWith = (loss: number): string | false => (typeof loss !== 'number' || Number.isNaN(loss)) && 'a number';
  return {
    name,
    needs,
    loss: (...args) => call(`the utility "${name}"`, 'loss', () => utility.loss(...args), problemWith),
  };
}

function guardLauncher(launcher: Launcher): Launcher {
  const problemWith = (command: string[]): string | false =>
    !(Array.isArray(command) && command.length && command.every((word) => typeof word === 'string')) &&
    'a list of strings';
  const wrap: Launcher['wrap'] = (...args) =>
    call(`the launcher "${launcher.name}"`, 'wrap', () => launcher.wrap(...args), problemWith);
  return Object.assign(Object.create(launcher) as Launcher, { wrap });
}

function guardModel(culprit: string, create: () => Model): Model {
  const model = call(
    culprit,
    'model',
    create,
    (made) => (typeof made?.learn !== 'function' || typeof made.forJob !== 'function') && '{ learn, forJob }',
  );
  /** A model that could not learn a run cannot be trusted with that run's application, but it can with others. */
  const failures = new Map<string, Error>();
  return {
    learn(run) {
      try {
        call(culprit, 'learn', () => model.learn(run));
      } catch (error) {
        failures.set(run.application, error as Error);
      }
    },
    async forJob(job, ...rest) {
      const predictor = await callAsync(culprit, TIMEOUT_S.model, () => model.forJob(job, ...rest));
      const failure = failures.get(job.application.name);
      if (failure) throw failure;
      if (!predictor) return undefined;
      const predict: Predictor = (configuration) =>
        call(culprit, 'its predictor', () => predictor(configuration), problemWithEstimate);
      if (predictor.quickEstimate)
        predict.quickEstimate = (c) => call(culprit, 'quickEstimate', () => predictor.quickEstimate!(c));
      if (predictor.tried) predict.tried = () => call(culprit, 'tried', () => predictor.tried!());
      return predict;
    },
  };
}

function problemWithEstimate(estimate: Estimate | undefined): string | false {
  const { runtimeS, memoryGib = runtimeS, failure = 0, runs = 0 } = estimate ?? {};
  const isValid = [runtimeS, memoryGib].every((it) => typeof it?.expect === 'function' && it.quantile(0.5) >= 0);
  return (
    !(isValid && failure >= 0 && runs >= 0) && '{ runtimeS, runs }, with a distribution such as logNormal(60, 0.2)'
  );
}

function guardPlanner(culprit: string, planner: Planner): Planner {
  const rank: Planner['rank'] = async (problem) => {
    const choices = await planner.rank(problem);
    const isChoice = (choice: (typeof choices)[number] | undefined): boolean =>
      problem.grids.some(({ resource }) => resource.name === choice?.configuration?.resource) &&
      !problemWithEstimate(choice!.estimate) &&
      typeof choice!.loss === 'number';
    if (Array.isArray(choices) && choices.every(isChoice)) return choices;
    throw new Error('rank() must return a list of what weigh() returns');
  };
  return { rank: (problem) => callAsync(culprit, TIMEOUT_S.planner, () => rank(problem)) };
}

/** Its other asynchronous methods run within a backend call, whose timeout covers them. */
function guardWorkspace(culprit: string, workspace: Workspace): Workspace {
  const problemWith = (path: string): string | false => typeof path !== 'string' && 'a path';
  return {
    directoryOf: (job) => call(culprit, 'directoryOf', () => workspace.directoryOf(job), problemWith),
    folderOf: (...args) => call(culprit, 'folderOf', () => workspace.folderOf(...args), problemWith),
    inputsOf: (job) => callAsync(culprit, TIMEOUT_S.workspace, () => workspace.inputsOf(job)),
    // One value that cannot be stored would fail the commit of every job in its batch.
    outputsOf: async (...args) => JSON.parse(JSON.stringify(await workspace.outputsOf(...args))) as never,
    logOf: (...args) => workspace.logOf(...args),
    checkOutputs: workspace.checkOutputs?.bind(workspace),
    checkInputs: workspace.checkInputs?.bind(workspace),
    cleanUp: workspace.cleanUp?.bind(workspace),
    hasFiles: workspace.hasFiles?.bind(workspace),
    remove: workspace.remove?.bind(workspace),
  };
}
