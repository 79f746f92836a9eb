import type { Renaming, Values } from '../../descriptors/index.js';
import { parseValue } from '../../plugins/readers/index.js';

export interface Renamed {
  name: string;
  parameters?: Values;
  skip?: boolean;
}

/** Applies the first rule that matches the whole of a name. A name that none matches stays as it is. */
export function renamer(rules: readonly Renaming[] = []): (name: string) => Renamed {
  const compiled = rules.map((rule) => ({ ...rule, pattern: new RegExp(`^(?:${rule.match})$`) }));
  return (written) => {
    for (const { pattern, name, parameters, skip } of compiled) {
      const match = pattern.exec(written);
      if (!match) continue;
      const groups = Object.entries(match.groups ?? {})
        .filter(([group, text]) => text && !name?.includes(`$<${group}>`))
        .map(([group, text]) => [group, parseValue(text, { decimal: '.' })] as const);
      return {
        name: name ? written.replace(pattern, name) : written,
        parameters: { ...parameters, ...Object.fromEntries(groups) },
        skip,
      };
    }
    return { name: written };
  };
}
