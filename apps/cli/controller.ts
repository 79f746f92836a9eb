import { existsSync } from 'node:fs';
import type { Controller, ControllerOptions } from '../../core/index.js';
import { DEFAULT_KNOWLEDGE, isFile } from '../../knowledge/index.js';
import type { CommonFlags } from './command.js';
import { loadConfig } from './config.js';

interface OpenOptions extends Pick<ControllerOptions, 'adopt' | 'timer'> {
  /** Whether to create a missing SQLite file. By default an empty knowledge base in memory is used in its place. */
  create?: boolean;
}

/** Runs `work` on a controller made from the config file and the options. By default it adopts no jobs. */
export async function withController<T>(
  options: CommonFlags,
  work: (controller: Controller) => Promise<T>,
  { create = false, ...overrides }: OpenOptions = {},
): Promise<T> {
  const [{ createController }, config] = await Promise.all([import('../../wiring.js'), loadConfig(options)]);
  let knowledge = options.knowledge ?? config.knowledge ?? DEFAULT_KNOWLEDGE;
  const mayBringStore = config.plugins?.some((plugin) => typeof plugin === 'function' || plugin.knowledge);
  if (!create && !mayBringStore && isFile(knowledge) && !existsSync(knowledge)) knowledge = ':memory:';
  const controller = await createController({ ...config, knowledge, adopt: false, ...overrides });
  try {
    return await work(controller);
  } finally {
    await controller.close();
  }
}
