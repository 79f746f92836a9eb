import type { ContainerModule } from 'inversify';
import { z } from 'zod';
import { callable } from '../descriptors/index.js';
import type { Clock } from './clock.js';
import type { Plugin, PluginFactory } from './plugin.js';

/** The options that both loops take. */
export interface CommonOptions {
  /** A SQLite file, `:memory:` or a `postgres://` URL. Default `.mapek/knowledge.db`. */
  knowledge?: string;
  plugins?: (Plugin | PluginFactory)[];
  /** The host's own services, which plugin factories can ask for. */
  modules?: ContainerModule[];
  /** The same seed and history give the same plans. Default 1. */
  seed?: number;
  clock?: Clock;
}

export const commonOptionsShape = {
  knowledge: z.string().min(1).optional(),
  plugins: z.array(z.unknown()).optional(),
  modules: z
    .array(z.custom((module) => !!(module as ContainerModule | null)?.load, 'must be an inversify ContainerModule'))
    .optional(),
  seed: z.number().optional(),
  clock: z.object({ nowS: callable() }).optional(),
};
