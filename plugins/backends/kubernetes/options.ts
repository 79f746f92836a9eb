import { z } from 'zod';
import { callable } from 'mapek/plugin';
import { optionalObject, optionalText, seconds } from '../../sdk/cloud/index.js';
import type { ForOwner } from '../../sdk/kit/index.js';
import type { ClusterAccess } from './api-client.js';
import type { OperatorSettings } from './manifest.js';

export interface KubernetesOptions extends ClusterAccess, OperatorSettings {
  /** The name that resources give as their `backend`. */
  name?: string;
  /** Options for every resource that does not give its own. */
  defaults?: Record<string, unknown>;
  /** Chooses the namespace of an owner's jobs. It is not called for a job with no owner. */
  forOwner?: ForOwner<{ namespace?: string }>;
  /** Shell text that starts an `mpi` command. It can use `$MAPEK_RANKS` and `$MAPEK_HOSTFILE`. */
  mpi?: string;
  /** Whether the cluster adds nodes as pods need them, so that the current nodes do not limit a plan. */
  autoscaled?: boolean;
  /** How long a part may take to start, not counting the wait for other jobs' resources. Default 1,800. */
  startTimeoutS?: number;
  /** How long a started part's pods may be unreachable before the part is lost. Default 600. */
  lostAfterS?: number;
  /** How long a pod waits for the controller to stage or collect its files. Default 86,400. */
  lingerS?: number;
  /** Default 2. */
  pollS?: number;
}

const textMap = z.record(z.string(), z.string()).optional();

export const optionsSchema = z.strictObject({
  name: optionalText,
  kubeconfig: optionalText,
  context: optionalText,
  namespace: optionalText,
  forOwner: callable().optional(),
  timeoutS: z.number().positive().optional(),
  labels: textMap,
  annotations: textMap,
  pod: optionalObject,
  container: optionalObject,
  filesResources: z.strictObject({ requests: textMap, limits: textMap }).optional(),
  defaults: optionalObject,
  mpi: optionalText,
  autoscaled: z.boolean().optional(),
  startTimeoutS: seconds(1800),
  lostAfterS: seconds(600),
  lingerS: z.int().positive().default(86_400),
  pollS: seconds(2),
} satisfies Record<keyof KubernetesOptions, z.ZodType>);

export const ownerOptionsSchema = z.strictObject({
  namespace: z
    .string()
    .regex(/^(?!-)[a-z0-9-]{1,63}(?<!-)$/, 'is not a valid name')
    .optional(),
});
