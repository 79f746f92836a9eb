import type { Plugin } from 'mapek/plugin';
import { kubernetesBackend } from './backend.js';
import type { KubernetesOptions } from './options.js';

export type { KubernetesOptions };

/** Runs each job as an Indexed Job. Needs the package `@kubernetes/client-node`. */
export function kubernetes({ name = 'kubernetes', ...options }: KubernetesOptions = {}): Plugin {
  return { name, backends: [kubernetesBackend({ name, ...options })] };
}
