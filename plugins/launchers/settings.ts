import { didYouMean, InputError, type Job, type Layer, type Space, type Value, type Values } from 'mapek/plugin';

/** A framework's property under a plain name, which formulas can use. */
export interface Alias {
  property: string;
  /** Set for a size in GiB that the framework takes in MiB: the unit suffix that it expects. */
  mibSuffix?: string;
}
export type Aliases = ReadonlyMap<string, Alias>;

export function mergeAliases(own: Record<string, Alias | string>, more: Record<string, string> = {}): Aliases {
  const entries = Object.entries({ ...own, ...more });
  return new Map(entries.map(([name, alias]) => [name, typeof alias === 'string' ? { property: alias } : alias]));
}

/** The property that a parameter sets: its alias's, or itself if it has a dot. */
export const propertyName = (name: string, aliases: Aliases): string | undefined =>
  aliases.get(name)?.property ?? (name.includes('.') ? name : undefined);

/** The settings under the framework's own names, in its units. */
export function toProperties(settings: Values, aliases: Aliases): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(settings).flatMap(([name, value]) => {
      const [property, suffix] = [propertyName(name, aliases), aliases.get(name)?.mibSuffix];
      if (!property) return [];
      return [
        [property, suffix !== undefined && typeof value === 'number' ? `${Math.ceil(value * 1024)}${suffix}` : value],
      ];
    }),
  );
}

export const findLayer = (layers: Layer[] | undefined, name: string): Layer | undefined =>
  layers?.find((layer) => layer.name === name);

/** Refuses a parameter that sets no property and that nothing else reads, as tuning it would waste runs. */
export function checkSettings(job: Job, environment: string, aliases: Aliases): void {
  const layer = findLayer(job.environments, environment);
  if (!layer || job.application.launch !== environment) return;
  const words = JSON.stringify(job).split(/\W+/);
  const problems = Object.entries(layer.parameters ?? {}).flatMap(([name, parameter]) => {
    const isRead = words.indexOf(name) !== words.lastIndexOf(name);
    const advice = didYouMean(name, aliases.keys());
    // A fixed value may be there only to describe the run.
    const isSuspect = typeof parameter === 'object' || advice.includes('did you mean');
    if (propertyName(name, aliases) || isRead || !isSuspect) return [];
    const path = ['environments', job.environments!.indexOf(layer), 'parameters', name];
    return { path, message: `is neither a property's full name nor a short one that ${environment} knows${advice}` };
  });
  if (problems.length) throw new InputError(problems);
}

/**
 * Adds the settings that `formulas` derive from a resource's nodes, except those that the job gives under either name.
 * `formulas` is told which parameters the resource has, and leaves out what it cannot derive from those.
 */
export function deriveSettings(
  whole: Space,
  aliases: Aliases,
  formulas: (has: (name: string) => boolean) => Record<string, string | false>,
): Space {
  let space = whole;
  for (const { resource, parameters } of whole.branches) {
    const has = (name: string): boolean => Object.hasOwn(parameters, name);
    for (const [name, formula] of Object.entries(formulas(has))) {
      if (formula && !has(aliases.get(name)!.property)) space = space.complete(name, { formula }, resource.name);
    }
  }
  return space;
}

/** An environment's own settings, and those that an analyzer derived. */
export const withDerived = (settings: Values, parameters: Values, names: readonly string[]): Values => ({
  ...Object.fromEntries(names.flatMap((name) => (name in parameters ? [[name, parameters[name]!]] : []))),
  ...settings,
});
