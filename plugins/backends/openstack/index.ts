import type { Plugin } from '../../../core/index.js';
import { openStackClient, type OpenStackOptions } from '../../openstack/client.js';
import { virtualClusters, type CloudOptions } from '../cloud/index.js';
import { novaProvider } from './provider.js';

export interface OpenStackBackendOptions extends CloudOptions, OpenStackOptions {}

/** Runs each job on OpenStack servers of its own. */
export function openstack({ name = 'openstack', ...options }: OpenStackBackendOptions = {}): Plugin {
  return { name, backends: [virtualClusters(novaProvider(openStackClient(options)), { name, ...options })] };
}
