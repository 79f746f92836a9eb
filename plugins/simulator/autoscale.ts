import { MAX_REPLICAS, type MakeControl } from 'mapek/plugin';
import { numberOption } from '../placement/options.js';

/** Gives each service the fewest replicas that keep their CPU utilisation at or below `targetUtilisation`. */
export const autoscale: MakeControl = ({ options }) => {
  const target = numberOption(options, 'targetUtilisation', 0.7, 0.01, 1);
  const min = Math.ceil(numberOption(options, 'minReplicas', 1, 1, MAX_REPLICAS));
  const max = Math.floor(numberOption(options, 'maxReplicas', MAX_REPLICAS, min, MAX_REPLICAS));
  return {
    control(actions) {
      for (const { name, neededCores, replicaCores } of actions.services) {
        const wanted = Math.ceil(neededCores / (target * replicaCores) - 1e-9);
        actions.scale(name, Math.min(max, Math.max(min, wanted)));
      }
    },
  };
};
