import { z } from 'zod';
import { validate, type Plugin } from 'mapek/plugin';
import { openStackClient, type OpenStackOptions } from '../../sdk/openstack/client.js';
import { cloudSchema, optionalText, virtualClusters, type CloudOptions } from '../../sdk/cloud/index.js';
import { novaProvider } from './provider.js';

export interface OpenStackBackendOptions extends CloudOptions, OpenStackOptions {}

/** A string whose validation error does not quote the value. */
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
