import pLimit from 'p-limit';
import type { Job } from '../../../descriptors/index.js';
import type { History } from '../../knowledge/history.js';
import type { Run } from '../../knowledge/run.js';
import type { Grid } from '../analyze/grid.js';
import type { Model, Predictor } from './model.js';
import { Overheads } from './overheads.js';

/** How much of one application's history is read. */
const RUNS_OF_ONE = 1000;
/** How much is read of applications that have not been planned, for what they teach about others. */
const RUNS_OF_ALL = 10_000;
const MAX_APPLICATIONS = 200;
const LATELY_S = 30 * 86_400;

/** Several models as one: each learns every run, and the last that takes a job predicts it. */
export function stackedModel(models: readonly Model[]): Model {
  return {
    learn: (run) => models.forEach((model) => model.learn(run)),
    async forJob(job, grids) {
      for (const model of models.toReversed()) {
        const predictor = await model.forJob(job, grids);
        if (predictor) return predictor;
      }
      return undefined;
    },
  };
}

/** Keeps the model in step with a bounded part of the history, whichever controller wrote it. */
export class Learning {
  overheads = new Overheads();
  private model: Model;
  /** For each application that has been read, when its latest runs ended. */
  private endings = new Map<string, number[]>();
  private head?: { cursor: number; revision: number };
  private learnt = 0;
  private readonly serial = pLimit(1);
  private readonly queued = new Map<string, Promise<void>>();

  constructor(
    private readonly history: History,
    private readonly newModel: () => Model,
  ) {
    this.model = newModel();
  }

  /** Learns all that was stored before this call. Calls that queue up together share the work. */
  catchUp(application: string): Promise<void> {
    let work = this.queued.get(application);
    if (!work) {
      work = this.serial(() => {
        this.queued.delete(application);
        return this.update(application);
      });
      this.queued.set(application, work);
    }
    return work;
  }

  async predictorFor(job: Job, grids: readonly Grid[]): Promise<Predictor> {
    const predictor = await this.model.forJob(job, grids);
    if (!predictor) throw new Error(`no model can predict "${job.application.name}"`);
    return predictor;
  }

  runsLately(application: string, nowS: number): number {
    return (this.endings.get(application) ?? []).filter((atS) => atS > nowS - LATELY_S).length;
  }

  private async update(application: string): Promise<void> {
    const [known, head] = [this.head, await this.history.head()];
    // A failure on the way leaves the model half taught, so the next call starts afresh.
    this.head = undefined;
    const wanted = new Set([application]);
    if (!known || known.revision !== head.revision || head.cursor - known.cursor > RUNS_OF_ONE) {
      for (const name of this.endings.keys()) if (this.queued.has(name)) wanted.add(name);
      [this.model, this.overheads, this.learnt] = [this.newModel(), new Overheads(), 0];
      this.endings = new Map();
      for (const { name } of await this.history.applications(MAX_APPLICATIONS)) wanted.add(name);
    } else if (head.cursor > known.cursor) {
      const runs = await this.history.since(known.cursor, head.cursor - known.cursor);
      for (const run of runs.filter(({ id }) => id <= head.cursor)) {
        if (this.endings.has(run.application)) this.learn(run);
        else wanted.add(run.application);
      }
    }
    for (const name of wanted) {
      const isWorthIt = name === application || this.learnt < RUNS_OF_ALL;
      if (isWorthIt && !this.endings.has(name)) await this.read(name, head.cursor);
    }
    this.head = head;
  }

  private async read(application: string, cursor: number): Promise<void> {
    const runs = await this.history.list({ application, limit: RUNS_OF_ONE });
    this.endings.set(application, []);
    for (const run of runs.reverse()) if (run.id <= cursor) this.learn(run);
  }

  private learn(run: Run): void {
    this.model.learn(run);
    this.overheads.learn(run);
    this.learnt++;
    const endings = this.endings.get(run.application)!;
    if (endings.push(run.endedAtS) > RUNS_OF_ONE) endings.shift();
  }
}
