import { z } from 'zod';
import type { Plugin } from '../../../core/index.js';
import { validate } from '../../../descriptors/index.js';
import { openStackClient, type OpenStackOptions } from '../../openstack/client.js';
import { cloudSchema, optionalText, virtualClusters, type CloudOptions } from '../cloud/index.js';
import { novaProvider } from './provider.js';

export interface OpenStackBackendOptions extends CloudOptions, OpenStackOptions {}

/** Its message does not quote the value. */
const secret = z.custom((value) => typeof value === 'string', 'must be text').optional();

const schema = z.strictObject({
  ...cloudSchema.shape,
  authUrl: optionalText,
  applicationCredentialId: optionalText,
  applicationCredentialSecret: secret,
  username: optionalText,
  password: secret,
  userDomain: optionalText,
  project: optionalText,
  projectId: optionalText,
  projectDomain: optionalText,
  region: optionalText,
  interface: optionalText,
  timeoutS: z.number().positive().optional(),
} satisfies Record<keyof OpenStackBackendOptions, z.ZodType>);

/** Runs each job on OpenStack servers of its own. */
export function openstack({ name = 'openstack', ...options }: OpenStackBackendOptions = {}): Plugin {
  validate(schema, { name, ...options });
  return { name, backends: [virtualClusters(novaProvider(openStackClient(options)), { name, ...options })] };
}
