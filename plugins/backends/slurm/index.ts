import type { z } from 'zod';
import { callable, validate, type Plugin } from 'mapek/plugin';
import { batchBackend, clusterSchema, connectCluster, type ForOwner } from '../../sdk/kit/index.js';
import { optionsSchema, type ownerSchema } from './options.js';
import { slurmScheduler } from './scheduler.js';

const schema = clusterSchema.extend({
  ...optionsSchema.shape,
  /** The account and QOS for the jobs of an owner. They override the resource's options. */
  forOwner: callable<ForOwner<z.input<typeof ownerSchema>>>().optional(),
});

/** How to reach the cluster, and defaults for the `options` of its resources. */
export type SlurmOptions = z.input<typeof schema>;

/** Runs jobs on a Slurm cluster, from this host or over SSH. */
export function slurm(given: SlurmOptions = {}): Plugin {
  const options = validate(schema, given);
  const { name = 'slurm' } = options;
  const cluster = connectCluster(options);
  return { name, backends: [batchBackend(name, slurmScheduler(cluster.client, options), cluster, options)] };
}
