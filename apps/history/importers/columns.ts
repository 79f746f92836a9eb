import { didYouMean, InputError, quoted } from '../../../descriptors/index.js';
import { plainName } from '../../../plugins/readers/index.js';
import { FIELD_NAMED, FIELDS, type Field } from './fields.js';
import { GIB, SECONDS } from './quantity.js';
import type { Reading } from './source.js';

/** What a column holds: a field, or else one of the application's own parameters. */
export interface Column {
  index: number;
  written: string;
  name: string;
  field?: Field;
  /** What a bare number is worth in the field's unit; missing where nothing says. */
  factor?: number;
  /** Of two columns for one field, the lower rank is read. */
  rank: number;
}

type Meaning = Omit<Column, 'index' | 'written'>;

const PREFIXED = /^(?:inputs?|config|params?|parameters?)(\s*[.:]\s*|[ _-]+)(.+)$/is;
const EXPORTED = 'parameters.';
const UNIT_AT_END = /(?<=.)([kmgt]i?b|bytes)$/;
const BY_RULE = -2;

/** Says what each column holds. Those that it cannot tell beyond doubt are left out, and noted in `reading`. */
export function columnsOf(names: readonly string[], reading: Reading): Column[] {
  const all = names.flatMap((written, index) => {
    const meaning = meaningOf(written, reading) ?? loneCores(written, names);
    return meaning ? [{ ...meaning, index, written }] : [];
  });
  const best = new Map<string, Column>();
  for (const column of all.sort((a, b) => a.rank - b.rank)) {
    const slot = `${column.field ? 'field' : 'parameter'} ${column.name}`;
    const rival = best.get(slot);
    if (!rival) best.set(slot, column);
    else if (rival.rank === column.rank) {
      const both = `${quoted(rival.written)} and ${quoted(column.written)}`;
      throw new InputError(`the columns ${both} both give ${column.name}; map one to "ignore" in the rules`);
    }
  }
  const columns = [...best.values()].sort((a, b) => a.index - b.index);
  for (const name of names) if (name && reading.columns.size < 5000) reading.columns.set(name, 'ignore');
  for (const { written, name } of columns) if (reading.columns.has(written)) reading.columns.set(written, name);
  return columns;
}

export function meaningOf(written: string, reading: Reading): Meaning | undefined {
  const plain = plainName(written);
  const rule = Object.entries(reading.rules.columns ?? {}).find(([name]) => plainName(name) === plain)?.[1];
  if (rule) return ruled(typeof rule === 'string' ? { to: rule } : rule, plain);

  const exact = FIELD_NAMED.get(written);
  if (exact) return { name: written, field: exact, factor: 1, rank: -1 };
  if (written.startsWith(EXPORTED)) return parameter(written.slice(EXPORTED.length), 0);
  const [, joint, rest] = PREFIXED.exec(written) ?? [];
  const field = joint?.includes('.') ? undefined : aliased(plain);
  if (field || !rest) return field;
  // Only a name that was evidently retyped is spelt anew: `Input Data MB`, `INPUT.DATAMB`.
  const isRetyped = joint!.includes(' ') || !/^[a-z]/.test(written);
  return parameter(isRetyped ? (reading.knownParameters.get(plainName(rest)) ?? camelCase(rest)) : rest, 0);
}

/** Checks the rules' targets before any row is read. */
export function checkColumnRules({ columns = {} }: Reading['rules']): void {
  for (const rule of Object.values(columns)) ruled(typeof rule === 'string' ? { to: rule } : rule, '');
}

function ruled({ to, unit }: { to: string; unit?: string }, plain: string): Meaning | undefined {
  if (to === 'ignore') return undefined;
  const field = FIELD_NAMED.get(to === 'endedAtS' ? 'endedAt' : to);
  const name = field ? undefined : PREFIXED.exec(to)?.[2];
  if (!field && !name) {
    const choices = didYouMean(to, FIELD_NAMED.keys()) || '; for a parameter write "input.NAME"';
    throw new InputError(`the rules map a column to ${quoted(to)}, which a run does not have${choices}`);
  }
  const meaning = field ? { name: field.name, field, factor: 1, rank: BY_RULE } : parameter(name!, BY_RULE);
  if (!unit) {
    const guessed = aliased(plain);
    return { ...meaning, factor: (field && guessed?.field === field && guessed.factor) || 1 };
  }
  const factor = meaning.field?.units.get(unit.toLowerCase());
  if (!factor) throw new InputError(`the rules give ${to} the unit ${quoted(unit)}, which it cannot have`);
  return { ...meaning, factor };
}

function aliased(plain: string): Meaning | undefined {
  for (const field of FIELDS) {
    for (const [rank, alias] of field.aliases.entries()) {
      if (!plain.startsWith(alias)) continue;
      const unit = plain.slice(alias.length).replace(/^in(?=.)/, '');
      // A duration with no unit is in seconds by custom; memory has no such custom.
      const bare = field.units === GIB && !alias.endsWith('gib') ? undefined : 1;
      if (!unit) return { name: field.name, field, factor: bare, rank };
      if (field.units.has(unit)) return { name: field.name, field, factor: field.units.get(unit), rank };
      if (field.kind === 'time' && unit === 'utc') return { name: field.name, field, rank };
    }
  }
  // `time` alone may be a time of day, but not with a unit.
  const factor = plain.startsWith('time') && plain !== 'times' ? SECONDS.get(plain.slice(4)) : undefined;
  return factor ? { name: 'runtimeS', field: FIELD_NAMED.get('runtimeS'), factor, rank: 99 } : undefined;
}

/** `cores` may count one node's or all. That is the same where a file knows nothing of nodes. */
function loneCores(written: string, names: readonly string[]): Meaning | undefined {
  if (!/^(cpus|cores)$/.test(plainName(written))) return undefined;
  return names.some((name) => aliased(plainName(name))?.name === 'nodes') ? undefined : parameter('vcpus', 99);
}

function parameter(name: string, rank: number): Meaning {
  if (name === '__proto__') throw new InputError('"__proto__" cannot be the name of a parameter');
  const field = FIELD_NAMED.get(name);
  return { name, field: field?.isParameter ? field : undefined, factor: 1, rank };
}

function camelCase(text: string): string {
  const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);
  const words = text.split(/[\s()[\]]+/).filter(Boolean);
  if (words.length > 1) return words.map((word, i) => (i ? capital(word.toLowerCase()) : word.toLowerCase())).join('');
  if (/[a-z][A-Z]/.test(text)) return text.charAt(0).toLowerCase() + text.slice(1);
  return text.toLowerCase().replace(UNIT_AT_END, capital);
}
