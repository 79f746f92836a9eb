import type { Plugin } from 'mapek/plugin';
import { kubernetesBackend, type KubernetesOptions } from './backend.js';

export type { KubernetesOptions };

/** Runs each job as an Indexed Job. Needs the package `@kubernetes/client-node`. */
export function kubernetes({ name = 'kubernetes', ...options }: KubernetesOptions = {}): Plugin {
  return { name, backends: [kubernetesBackend({ name, ...options })] };
}
