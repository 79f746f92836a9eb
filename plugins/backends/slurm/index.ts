import type { z } from 'zod';
import { validate, type Plugin } from 'mapek/plugin';
import { batchBackend, clusterOf, clusterSchema } from '../../sdk/kit/index.js';
import { siteSchema } from './sbatch.js';
import { slurmScheduler } from './scheduler.js';

const schema = clusterSchema.extend(siteSchema.shape);

/** How to reach the cluster, and defaults for the `options` of its resources. */
export type SlurmOptions = z.input<typeof schema>;

/** Runs jobs on a Slurm cluster, from this host or over SSH. */
export function slurm(given: SlurmOptions = {}): Plugin {
  const options = validate(schema, given);
  const { name = 'slurm' } = options;
  const cluster = clusterOf(options);
  return { name, backends: [batchBackend(name, slurmScheduler(cluster.client, options), cluster, options)] };
}
