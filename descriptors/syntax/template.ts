import type { Value } from './formula.js';

// `$${` is the escape for a literal `${`.
const PLACEHOLDER = /\$\$\{|\$\{([^}]*)\}/g;

/** The values of placeholders: a parameter's value, or the files of an input. */
export type TemplateValues = Readonly<Record<string, Value | readonly string[]>>;

export function placeholdersIn(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []);
}

/** Replaces each `${name}` once. Substituted text is not scanned for placeholders. */
export function fill(template: string, values: TemplateValues): string {
  return template.replace(PLACEHOLDER, (_, name?: string) => (name === undefined ? '${' : String(values[name])));
}

/** Fills each argument. A list of files that stands alone becomes several arguments; inside one, commas join it. */
export function fillCommand(command: readonly string[], values: TemplateValues): string[] {
  return command.flatMap((argument) => {
    const alone = values[/^\$\{([^}]*)\}$/.exec(argument)?.[1] ?? ''];
    return typeof alone === 'object' ? alone : fill(argument, values);
  });
}
