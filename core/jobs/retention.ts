import { errorMessage, InputError } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import type { RemovalFilter } from '../knowledge/job-store.js';
import type { Knowledge } from '../knowledge/knowledge.js';
import type { Workspace } from './execute/workspace.js';

export interface JobRemoverDeps {
  knowledge: Knowledge;
  workspace: Workspace;
  pipelines: {
    remove(filter: RemovalFilter): Promise<void>;
    inUse(dependencies: readonly string[]): Promise<string[]>;
    live(): Promise<{ id: string; owner: string }[]>;
  };
  clock: Clock;
  /** Ended jobs are removed after this many days. Without it, none is. */
  retention?: { days: number };
}

/** Deletes ended jobs and their files. The store forgets a job first and lists its files as pending, so a crash loses no step. */
export class JobRemover {
  constructor(private readonly deps: JobRemoverDeps) {}

  /** The ids of the jobs and pipelines that live ones come `after` or read from. */
  async inUse(): Promise<string[]> {
    return this.deps.pipelines.inUse(await this.deps.knowledge.jobs.dependencies());
  }

  /** Returns how many jobs were removed. Those in use are kept. */
  async remove(filter: RemovalFilter): Promise<number> {
    const keep = await this.inUse();
    if (filter.id === undefined) await this.deps.pipelines.remove({ ...filter, keep });
    for (let total = 0; ;) {
      const ids = await this.deps.knowledge.jobs.remove({ ...filter, keep });
      if (ids.length) await this.removeFiles(ids);
      total += ids.length;
      if (!ids.length || filter.id !== undefined) return total;
    }
  }

  /** Deletes an owner's jobs, files, runs, usage and changes. */
  async erase(owner: string): Promise<{ jobs: number; runs: number }> {
    const { jobs: store, history } = this.deps.knowledge;
    const [live] = await store.list({ owner, live: true, limit: 1 });
    if (live) throw new InputError(`job ${live.id} of "${owner}" has not ended; cancel the owner's live jobs first`);
    const pipeline = (await this.deps.pipelines.live()).find((other) => other.owner === owner);
    if (pipeline) throw new InputError(`${pipeline.id} of "${owner}" has not ended; cancel it first`);
    const jobs = await this.remove({ owner });
    const [needed] = await store.list({ owner, limit: 1 });
    if (needed)
      throw new InputError(`a live job still needs job ${needed.id} of "${owner}"; erase again when it has ended`);
    await store.erase(owner);
    return { jobs, runs: await history.forget({ owner }) };
  }

  /** Finishes the removals that a crash interrupted. */
  async recover(): Promise<void> {
    const ids = await this.deps.knowledge.jobs.pendingRemovals();
    if (ids.length) await this.removeFiles(ids);
  }

  async maintain(): Promise<void> {
    const { retention, clock } = this.deps;
    if (retention) await this.remove({ endedBeforeS: clock.nowS() - retention.days * 86_400 });
    await this.recover();
  }

  private async removeFiles(ids: string[]): Promise<void> {
    const { workspace, knowledge } = this.deps;
    const [done, failures]: [string[], string[]] = [[], []];
    for (const id of ids) {
      try {
        await workspace.remove?.(id);
        done.push(id);
      } catch (error) {
        failures.push(`the files of job ${id} could not be deleted, and will be tried again: ${errorMessage(error)}`);
      }
    }
    await knowledge.jobs.finishRemovals(done);
    if (failures.length) throw new Error(failures[0]);
  }
}
