import { TimeSlice, type Model, type Run } from 'mapek/plugin';
import { StreamModel } from './model.js';

/** How many runs wait to be learnt. Beyond that, the older half are dropped. */
const MAX_PENDING = 40_000;

/**
 * The stream model for a job that offers one configuration and has runs to go by, and `fallback` for every other job:
 * to choose among configurations takes a model that extrapolates across them.
 */
export function streamModelOver(fallback: Model): Model {
  const stream = new StreamModel();
  /** Runs are learnt only when a job needs the stream model, so that other jobs do not pay for it. */
  const pending: Run[] = [];

  async function catchUp(): Promise<void> {
    const slice = new TimeSlice();
    while (pending.length) {
      for (const run of pending.splice(0, 20)) stream.learn(run);
      if (slice.isDue) await slice.yield();
    }
  }

  return {
    learn(run) {
      if (pending.push(run) > MAX_PENDING) pending.splice(0, MAX_PENDING / 2);
      fallback.learn(run);
    },

    async forJob(job, grids, context) {
      if (grids.length !== 1 || grids[0]!.size !== 1) return fallback.forJob(job, grids, context);
      await catchUp();
      const { name: application, version } = job.application;
      const shared = { application, version, owner: context?.owner };
      const running = context?.running().map((attempt) => ({ ...attempt, ...shared }));
      const estimate = stream.estimate({ ...(context?.configuration ?? grids[0]!.at([])), ...shared }, running);
      if (estimate) return () => estimate;
      const predict = await fallback.forJob(job, grids, context);
      if (!predict || stream.hasSucceeded(application)) return predict;
      // Timeouts alone leave the runtime a guess. Otherwise one hung run would have the job refused for good.
      return (configuration) => ({ ...predict(configuration), runs: 0 });
    },
  };
}
