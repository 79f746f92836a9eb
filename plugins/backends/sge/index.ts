import type { z } from 'zod';
import { callable, validate, type Plugin } from 'mapek/plugin';
import { batchBackend, clusterSchema, connectCluster, type ForOwner } from '../../sdk/kit/index.js';
import { optionsSchema, type ownerSchema } from './options.js';
import { sgeScheduler } from './scheduler.js';

const schema = clusterSchema.extend({
  ...optionsSchema.shape,
  /** The project and account for the jobs of an owner. They override the resource's options. */
  forOwner: callable<ForOwner<z.input<typeof ownerSchema>>>().optional(),
});

/** How to reach the cluster, and defaults for the `options` of its resources. */
export type SgeOptions = z.input<typeof schema>;

/** Runs jobs on a Grid Engine cluster, from this host or over SSH. */
export function sge(given: SgeOptions = {}): Plugin {
  const options = validate(schema, given);
  const { name = 'sge' } = options;
  const cluster = connectCluster(options);
  return { name, backends: [batchBackend(name, sgeScheduler(cluster.client, options), cluster, options)] };
}
