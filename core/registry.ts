import { z } from 'zod';
import { callable, errorMessage, InputError, problemsIn, type Problem } from '../descriptors/index.js';
import { guarded } from './guards.js';
import type { Plugin, PluginFactory } from './plugin.js';
import type { PluginContext } from './tokens.js';

/** The contracts of which there is a list, where a later part replaces an earlier one of its name. */
const NAMED = ['monitors', 'analyzers', 'utilities', 'backends', 'launchers', 'readers', 'objectStores'] as const;
/** The contracts of which only the last plugin's part is used. */
const SINGLE = ['planner', 'workspace', 'knowledge'] as const;

/** The parts of all plugins, combined. */
export type Registry = Required<Pick<Plugin, (typeof NAMED)[number] | (typeof SINGLE)[number]>> & {
  models: NonNullable<Plugin['model']>[];
  /** A sentence for each part of the host's own plugins that a later plugin has replaced. */
  replaced: string[];
};

const name = z.string().min(1);
const method = callable();
const list = (shape: z.ZodRawShape): z.ZodType => z.array(z.object({ name, ...shape })).optional();
const policies = z.record(
  name,
  z.custom((value) => typeof value === 'function', 'must be a function that makes a policy'),
);

const pluginSchema = z.object({
  name,
  monitors: list({ read: method }),
  analyzers: z
    .array(
      z
        .object({ name, shape: method.optional(), check: method.optional() })
        .refine(({ shape, check }) => shape ?? check, 'needs a shape or a check function'),
    )
    .optional(),
  model: z.custom((value) => typeof value === 'function', 'must be a function that makes a model').optional(),
  utilities: list({ loss: method }),
  backends: list({ start: method, find: method, poll: method, cancel: method, release: method }),
  launchers: list({ wrap: method }),
  readers: list({ recognises: method }),
  objectStores: list({ stat: method, list: method, checkBucket: method, download: method, upload: method }),
  planner: z.object({ rank: method }).optional(),
  workspace: z.object({ inputsOf: method }).optional(),
  knowledge: method.optional(),
  placements: policies.optional(),
  migrations: policies.optional(),
  orders: policies.optional(),
  controls: policies.optional(),
});

/** Calls the factories, and checks each plugin. Throws an `InputError` that names every misuse. */
export function resolvePlugins(given: readonly (Plugin | PluginFactory)[], context: PluginContext): Plugin[] {
  const problems: Problem[] = [];
  const plugins: Plugin[] = [];
  for (const [i, entry] of given.entries()) {
    const path = ['plugins', i];
    try {
      const plugin = typeof entry === 'function' ? callFactory(entry, context) : entry;
      // A class may have fields of its own, but in an object literal an unknown key is a typo.
      const isLiteral = (plugin as object | null)?.constructor === Object;
      const found = problemsIn(isLiteral ? pluginSchema.strict() : pluginSchema, plugin, path);
      problems.push(...(found.length ? found : clashes(plugin, plugins).map((message) => ({ path, message }))));
      if (!found.length) plugins.push(plugin);
    } catch (error) {
      problems.push({ path, message: errorMessage(error) });
    }
  }
  if (problems.length) throw new InputError(problems);
  return plugins;
}

function callFactory(factory: PluginFactory, context: PluginContext): Plugin {
  const advice = `if it takes options, call it, as in ${factory.name || 'plugin'}()`;
  let plugin: unknown;
  try {
    plugin = factory(context);
  } catch (cause) {
    throw new Error(`the factory failed: ${errorMessage(cause)}; ${advice}`, { cause });
  }
  if (plugin instanceof Promise) {
    plugin.catch(() => {});
    throw new Error('the factory must return the plugin, not a promise; do asynchronous work in a monitor');
  }
  if (typeof plugin !== 'object') throw new Error(`the factory returned no plugin; ${advice}`);
  return plugin as Plugin;
}

function clashes(plugin: Plugin, earlier: readonly Plugin[]): string[] {
  if (earlier.some(({ name }) => name === plugin.name)) {
    return [`an earlier plugin is also named "${plugin.name}"; give one of them another name, or remove it`];
  }
  return NAMED.flatMap((contract) => {
    const names = (plugin[contract] ?? []).map((part) => part.name);
    const repeated = names.filter((part, i) => names.indexOf(part) !== i);
    return repeated.map((part) => `two of its ${contract} are named "${part}"; give one of them another name`);
  });
}

/** Combines the built-in plugins with the host's own, whose faults are contained by `guarded`. */
export function createRegistry(builtIns: readonly Plugin[], own: readonly Plugin[]): Registry {
  const plugins = [...builtIns, ...own.map(guarded)];
  const replaced: string[] = [];
  const owners = new Map<string, string>();
  const register = (part: string, plugin: Plugin): void => {
    if (owners.has(part)) replaced.push(`the plugin "${plugin.name}" replaces ${part} of "${owners.get(part)}"`);
    if (!builtIns.includes(plugin)) owners.set(part, plugin.name);
  };
  const named = NAMED.map((contract) => {
    const byName = new Map<string, unknown>();
    for (const plugin of plugins) {
      for (const part of plugin[contract] ?? []) {
        register(`"${part.name}" among the ${contract}`, plugin);
        byName.set(part.name, part);
      }
    }
    return [contract, [...byName.values()]];
  });
  const single = SINGLE.map((contract) => {
    const providers = plugins.filter((plugin) => plugin[contract]);
    for (const plugin of providers) register(`the ${contract}`, plugin);
    return [contract, providers.at(-1)?.[contract]];
  });
  const models = plugins.flatMap(({ model }) => model ?? []);
  return { ...Object.fromEntries([...named, ...single]), models, replaced } as Registry;
}
