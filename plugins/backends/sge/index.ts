import type { z } from 'zod';
import { validate, type Plugin } from 'mapek/plugin';
import { batchBackend, clusterOf, clusterSchema } from '../../sdk/kit/index.js';
import { siteSchema } from './qsub.js';
import { sgeScheduler } from './scheduler.js';

const schema = clusterSchema.extend(siteSchema.shape);

/** How to reach the cluster, and defaults for the `options` of its resources. */
export type SgeOptions = z.input<typeof schema>;

/** Runs jobs on a Grid Engine cluster, from this host or over SSH. */
export function sge(given: SgeOptions = {}): Plugin {
  const options = validate(schema, given);
  const { name = 'sge' } = options;
  const cluster = clusterOf(options);
  return { name, backends: [batchBackend(name, sgeScheduler(cluster.client, options), cluster, options)] };
}
