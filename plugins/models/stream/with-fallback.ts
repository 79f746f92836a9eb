import type { Configuration, Model } from 'mapek/plugin';
import { StreamModel } from './model.js';

/**
 * The stream model for a job that offers one configuration and has runs to go by, and `fallback` for every other job:
 * to choose among configurations takes a model that extrapolates across them.
 */
export function streamModelOver(fallback: Model): Model {
  const stream = new StreamModel();
  return {
    learn(run) {
      stream.learn(run);
      fallback.learn(run);
    },

    async forJob(job, grids) {
      if (grids.length !== 1 || grids[0]!.size !== 1) return fallback.forJob(job, grids);
      const { name: application, version } = job.application;
      const estimate = (configuration: Configuration) => stream.estimate({ ...configuration, application, version });
      const offered = estimate(grids[0]!.at([]));
      if (offered) return (configuration) => estimate(configuration) ?? offered;
      const predict = await fallback.forJob(job, grids);
      if (!predict || stream.hasSucceeded(application)) return predict;
      // Timeouts alone leave the runtime a guess. Otherwise one hung run would have the job refused for good.
      return (configuration) => ({ ...predict(configuration), runs: 0 });
    },
  };
}
