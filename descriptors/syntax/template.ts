import type { Value } from './formula.js';

// `$${` is the escape for a literal `${`.
const PLACEHOLDER = /\$\$\{|\$\{([^}]*)\}/g;

/** What placeholders stand for: a parameter's value, or the files of an input. */
export type TemplateValues = Readonly<Record<string, Value | readonly string[]>>;

export function placeholdersIn(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []);
}

/** Replaces each `${name}` once. Substituted text is not scanned for placeholders. */
export function fill(template: string, fillings: TemplateValues): string {
  return template.replace(PLACEHOLDER, (_, name?: string) => (name === undefined ? '${' : String(fillings[name])));
}

/** Fills each argument. A list of files that stands alone becomes several arguments; inside one, commas join it. */
export function fillCommand(command: readonly string[], fillings: TemplateValues): string[] {
  return command.flatMap((argument) => {
    const alone = fillings[/^\$\{([^}]*)\}$/.exec(argument)?.[1] ?? ''];
    return typeof alone === 'object' ? alone : fill(argument, fillings);
  });
}
