import { didYouMean, InputError, type Job, type Layer, type Value, type Values } from 'mapek/plugin';

/** A framework's property under a plain name, which formulas can use. */
export interface Alias {
  property: string;
  /** For a size in GiB that the framework takes in MiB: what follows the number. */
  mibSuffix?: string;
}
export type Aliases = ReadonlyMap<string, Alias>;

export function aliasesOf(own: Record<string, Alias | string>, more: Record<string, string> = {}): Aliases {
  const entries = Object.entries({ ...own, ...more });
  return new Map(entries.map(([name, alias]) => [name, typeof alias === 'string' ? { property: alias } : alias]));
}

/** The property that a parameter sets: its alias's, or itself if it has a dot. */
export const propertyOf = (name: string, aliases: Aliases): string | undefined =>
  aliases.get(name)?.property ?? (name.includes('.') ? name : undefined);

/** The settings under the framework's own names, in its units. */
export function propertiesOf(settings: Values, aliases: Aliases): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(settings).flatMap(([name, value]) => {
      const [property, suffix] = [propertyOf(name, aliases), aliases.get(name)?.mibSuffix];
      if (!property) return [];
      return [
        [property, suffix !== undefined && typeof value === 'number' ? `${Math.ceil(value * 1024)}${suffix}` : value],
      ];
    }),
  );
}

export const layerOf = (layers: Layer[] | undefined, name: string): Layer | undefined =>
  layers?.find((layer) => layer.name === name);

/** Refuses a parameter that sets no property and that nothing else reads: tuning it would only spend runs. */
export function checkSettings(job: Job, environment: string, aliases: Aliases): void {
  const layer = layerOf(job.environments, environment);
  if (!layer || job.application.launch !== environment) return;
  const words = JSON.stringify(job).split(/\W+/);
  const problems = Object.entries(layer.parameters ?? {}).flatMap(([name, parameter]) => {
    const isRead = words.indexOf(name) !== words.lastIndexOf(name);
    const advice = didYouMean(name, aliases.keys());
    // A fixed value may be there only to describe the run.
    const isSuspect = typeof parameter === 'object' || advice.includes('did you mean');
    if (propertyOf(name, aliases) || isRead || !isSuspect) return [];
    const path = ['environments', job.environments!.indexOf(layer), 'parameters', name];
    return { path, message: `is neither a property's full name nor a short one that ${environment} knows${advice}` };
  });
  if (problems.length) throw new InputError(problems);
}
