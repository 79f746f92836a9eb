import { coresOf, logNormal, sizeOf, type Configuration, type Model, type Plugin } from '../../core/index.js';
import { regressionModel } from './regression.js';

const speedOf = (c: Configuration): number =>
  0.8 * Math.log(coresOf({ ...sizeOf(c), nodes: sizeOf(c).nodes ?? 1 }) * (sizeOf(c).splits ?? 1));

function scalingModel(): Model {
  const work = new Map<string, { runs: number; sum: number }>();
  return {
    learn(run) {
      const { runs = 0, sum = 0 } = work.get(run.application) ?? {};
      if (run.status !== 'succeeded') return;
      work.set(run.application, { runs: runs + 1, sum: sum + Math.log(run.runtimeS + 1e-3) + speedOf(run) });
    },
    forJob({ application }) {
      const { runs = 0, sum = 0 } = work.get(application.name) ?? {};
      return (c) => ({ runtimeS: logNormal(Math.exp((runs ? sum / runs : 7) - speedOf(c)), runs ? 0.4 : 1.5), runs });
    },
  };
}

/** The default model, and the one that takes over where a job has its own formula. */
export const modelPlugins: Plugin[] = [
  { name: 'model', model: scalingModel },
  { name: 'regression', model: regressionModel },
];
