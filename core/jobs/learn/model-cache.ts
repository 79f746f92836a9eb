import { linearRegression, mean, median, quantile, standardDeviation } from 'simple-statistics';
import type { Job } from '../../../descriptors/index.js';
import { batched } from '../../concurrency.js';
import type { Interval } from '../../distributions.js';
import type { History, StoredRun } from '../../knowledge/history.js';
import type { Run } from '../../knowledge/run.js';
import type { Grid } from '../analyze/grid.js';
import type { Model, ModelContext, Predictor } from './model.js';

/** How much of one application's history is read. */
const RUNS_PER_APPLICATION = 1000;
/** An owner with fewer runs than this among them also has older ones read, so that a busier owner cannot displace them. */
const RUNS_PER_OWNER = 128;
/** Limits the history that is loaded for applications not yet planned, which informs estimates for others. */
const RUNS_OF_OTHERS = 10_000;
const MAX_APPLICATIONS = 200;
const RECENT_S = 30 * 86_400;
const RUNS_PER_RESOURCE = 32;
const GUESSED_BUSY_WAIT_S = 60;

/** Several models as one: each learns every run, and the last one that accepts a job predicts it. */
export function stackedModel(models: readonly Model[]): Model {
  return {
    learn: (run) => models.forEach((model) => model.learn(run)),
    async forJob(...args) {
      for (const model of models.toReversed()) {
        const predictor = await model.forJob(...args);
        if (predictor) return predictor;
      }
      return undefined;
    },
  };
}

/** The time that a job takes besides its runtime, learnt from the latest runs. */
export interface Overhead {
  /** The queue wait when the free capacity is unknown. */
  waitS: Interval;
  /** The latest queue waits. */
  waitsS: number[];
  freeWaitS: number;
  busyWaitS: number;
  /** Boot and transfer, for which a rented machine is paid. */
  setUpS: number;
  /** The share of a study's runtime that is its merge. */
  mergeShare: number;
}

interface ApplicationCache {
  /** When its latest runs ended. */
  endedAtS: number[];
  mergeShare?: number;
  /** Set where older runs were left unread: the oldest run read, the history's cursor then, and each owner's runs read. */
  truncated?: { oldest: StoredRun; cursor: number; runsByOwner: Map<string, number> };
}

type ApplicationAndOwner = [application: string, owner: string];

/** The model and the overheads, learnt from the history and updated with the runs that any controller stores. */
export class ModelCache {
  private model: Model;
  private readonly applications = new Map<string, ApplicationCache>();
  /** Each resource's latest runs that have a wait, boot or transfer time. */
  private readonly resources = new Map<string, Run[]>();
  private head?: { cursor: number; revision: number };
  private learnt = 0;
  private readonly updateAll = batched((planned: ApplicationAndOwner[]) => this.update(planned));

  constructor(
    private readonly history: History,
    private readonly newModel: () => Model,
  ) {
    this.model = newModel();
  }

  /** Learns every run that was stored before this call. Concurrent calls share the work. */
  catchUp(application: string, owner: string): Promise<void> {
    return this.updateAll([[application, owner]]);
  }

  async predictorFor(job: Job, grids: readonly Grid[], context: ModelContext): Promise<Predictor> {
    const predictor = await this.model.forJob(job, grids, context);
    if (!predictor) throw new Error(`no model can predict "${job.application.name}"`);
    return predictor;
  }

  countRecentRuns(application: string, nowS: number): number {
    return this.applications.get(application)?.endedAtS.filter((atS) => atS > nowS - RECENT_S).length ?? 0;
  }

  overhead({ application }: Job, resource: string, inputBytes = 0): Overhead {
    const runs = this.resources.get(resource) ?? [];
    const measured = (key: 'waitS' | 'bootS' | 'runtimeS'): number[] => runs.flatMap((run) => run[key] ?? []);
    const at = (values: number[], p: number): number => (values.length ? quantile(values, p) : 0);
    const waitsS = measured('waitS');
    return {
      waitS: { p05: at(waitsS, 0.05), p50: at(waitsS, 0.5), p95: at(waitsS, 0.95) },
      waitsS,
      freeWaitS: at(waitsS, 0.1),
      // A job that is running now is, on average, half done.
      busyWaitS: runs.length ? Math.max(at(waitsS, 0.75), median(measured('runtimeS')) / 2) : GUESSED_BUSY_WAIT_S,
      setUpS: at(measured('bootS'), 0.5) + transferS(runs, inputBytes),
      mergeShare: (application.split?.merge && this.applications.get(application.name)?.mergeShare) ?? 0,
    };
  }

  private async update(requests: readonly ApplicationAndOwner[]): Promise<void> {
    const planned = new Set(requests.map(([application]) => application));
    const [known, head] = [this.head, await this.history.head()];
    // If reading fails halfway the model is incomplete, so the next call starts again.
    this.head = undefined;
    const wanted = new Set(planned);
    if (!known || known.revision !== head.revision || head.cursor - known.cursor > RUNS_PER_APPLICATION) {
      [this.model, this.learnt] = [this.newModel(), 0];
      for (const byName of [this.applications, this.resources]) byName.clear();
      for (const { name } of await this.history.applications(MAX_APPLICATIONS)) wanted.add(name);
    } else if (head.cursor > known.cursor) {
      const runs = await this.history.since(known.cursor, head.cursor - known.cursor);
      for (const run of runs.filter(({ id }) => id <= head.cursor)) {
        if (this.applications.has(run.application)) this.learn(run);
        else wanted.add(run.application);
      }
    }
    for (const application of wanted) {
      if (this.applications.has(application) || (!planned.has(application) && this.learnt >= RUNS_OF_OTHERS)) continue;
      await this.readApplication(application, head.cursor);
    }
    for (const [application, owner] of requests) await this.readOlderRuns(application, owner);
    this.head = head;
  }

  private async readApplication(application: string, cursor: number): Promise<void> {
    const runs = await this.history.list({ application, limit: RUNS_PER_APPLICATION });
    const [oldest, runsByOwner] = [runs[RUNS_PER_APPLICATION - 1], new Map<string, number>()];
    this.applications.set(application, { endedAtS: [], truncated: oldest && { oldest, cursor, runsByOwner } });
    for (const run of runs.reverse().filter(({ id }) => id <= cursor)) {
      this.learn(run);
      runsByOwner.set(run.owner ?? '', (runsByOwner.get(run.owner ?? '') ?? 0) + 1);
    }
  }

  private async readOlderRuns(application: string, owner: string): Promise<void> {
    const { truncated } = this.applications.get(application)!;
    const limit = RUNS_PER_OWNER - (truncated?.runsByOwner.get(owner) ?? 0);
    if (!truncated || limit <= 0) return;
    truncated.runsByOwner.set(owner, RUNS_PER_OWNER);
    const runs = await this.history.list({ application, owner, limit, after: truncated.oldest });
    for (const run of runs.reverse()) if (run.id <= truncated.cursor) this.model.learn(run);
  }

  private learn(run: Run): void {
    this.model.learn(run);
    this.learnt++;
    const application = this.applications.get(run.application)!;
    if (application.endedAtS.push(run.endedAtS) > RUNS_PER_APPLICATION) application.endedAtS.shift();
    const share = run.mergeS && run.mergeS / run.runtimeS;
    if (share) application.mergeShare = 0.7 * (application.mergeShare ?? share) + 0.3 * share;

    if (run.waitS === undefined && run.bootS === undefined && run.transferS === undefined) return;
    const runs = this.resources.get(run.resource) ?? [];
    runs.splice(runs.findLastIndex(({ endedAtS }) => endedAtS <= run.endedAtS) + 1, 0, run);
    this.resources.set(run.resource, runs.slice(-RUNS_PER_RESOURCE));
  }
}

/** A straight line through the recent transfers: a latency, and a rate for the bytes. */
function transferS(runs: Run[], inputBytes: number): number {
  const points = runs.flatMap(({ transferS: seconds, parameters }) =>
    seconds === undefined ? [] : [[Number(parameters.inputBytes ?? 0), seconds]],
  );
  if (!points.length) return 0;
  const [bytes, seconds] = [points.map(([x]) => x!), mean(points.map(([, y]) => y!))];
  // Inputs of about one size cannot separate the latency from the rate.
  if (standardDeviation(bytes) <= 0.25 * mean(bytes)) return seconds;
  return Math.max(0, seconds + Math.max(0, linearRegression(points).m) * (inputBytes - mean(bytes)));
}
