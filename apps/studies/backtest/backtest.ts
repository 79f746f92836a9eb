import { runsIn, type Controller } from '../../../core/index.js';
import { didYouMean, InputError, quoted } from '../../../descriptors/index.js';
import { InferredJobs } from './inferred-jobs.js';
import { isScorable, HistoryReplay, type BacktestPrediction } from './replay.js';
import { sampler } from './sample.js';
import { scoreOf, type Score } from './score.js';

export interface BacktestOptions {
  /** Predicts only this application's runs. The others are still learnt. */
  application?: string;
  /** The most runs to predict; default 2,000. Every run is learnt. */
  predictions?: number;
  /** Called after each page with the number of runs read so far, and of all runs. */
  onProgress?: (done: number, total: number) => void;
}

export interface ApplicationScore extends Score {
  name: string;
  runs: number;
  predictions: BacktestPrediction[];
}

export interface Backtest {
  runs: number;
  /** Over all predictions. */
  overall: Score;
  /** Sorted by number of runs, descending. */
  applications: ApplicationScore[];
}

/** Replays a controller's history through a fresh model, and scores what it predicts of runs it has not seen. */
export async function backtest(
  controller: Pick<Controller, 'history' | 'newModel'>,
  { application, predictions = 2000, onProgress }: BacktestOptions = {},
): Promise<Backtest> {
  const summaries = await controller.history.applications();
  const chosen = summaries.filter(({ name }) => application === undefined || name === application);
  if (summaries.length === 0) throw new InputError('the history is empty; run some jobs, or use mapek history import');
  if (chosen.length === 0) {
    const names = summaries.map(({ name }) => name);
    throw new InputError(`the history has no application ${quoted(application!)}${didYouMean(application!, names)}`);
  }

  const total = summaries.reduce((sum, { runs }) => sum + runs, 0);
  const isPicked = sampler(new Map(chosen.map(({ name, runs }) => [name, runs])), predictions);
  const replay = new HistoryReplay(controller.newModel(), new InferredJobs(controller.history));
  let runs = 0;
  for await (const page of runsIn(controller.history)) {
    for (const run of page) replay.add(run, isPicked(run.application) && isScorable(run));
    await replay.advance(false);
    runs += page.length;
    onProgress?.(runs, total);
  }
  await replay.advance(true);

  const applications = chosen
    .sort((a, b) => b.runs - a.runs || (a.name < b.name ? -1 : 1))
    .map(({ name, runs }) => {
      const predictions = replay.predictions.get(name) ?? [];
      return { name, runs, ...scoreOf(predictions), predictions };
    });
  return { runs: total, overall: scoreOf([...replay.predictions.values()].flat()), applications };
}
