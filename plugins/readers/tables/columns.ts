import { didYouMean, InputError, quoted } from 'mapek/plugin';
import type { ImportRules, LoggedJob, LogRecord, ReadOptions, Value } from 'mapek/plugin';
import { GIB, SECONDS } from '../cells/quantity.js';
import { plainName } from '../cells/split.js';
import { orProblem } from '../lines.js';
import { readCell } from './cell.js';
import { FIELDS, FIELDS_BY_NAME, type Column } from './fields.js';

type ColumnMapping = Omit<Column, 'index' | 'written'>;

const PREFIXED = /^(?:inputs?|config|params?|parameters?)(\s*[.:]\s*|[ _-]+)(.+)$/is;
const EXPORTED = 'parameters.';
const UNIT_AT_END = /(?<=.)([kmgt]i?b|bytes)$/;
const BY_RULE = -2;
/** The fields that a rule can fill in any format. */
const OPEN_FIELDS = ['application', 'version', 'resource', 'owner', 'requestedMemoryGib', 'requestedTimeS'];

/** Decides what each column holds, and reports that to `onColumn`. Unknown columns are left out. */
export function resolveColumns(names: readonly string[], options: ReadOptions): Column[] {
  const all = names.flatMap((written, index) => {
    const meaning = resolveColumn(written, options) ?? loneCores(written, names);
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
  const meanings = new Map(columns.map(({ index, name }) => [index, name]));
  names.forEach((name, index) => name && options.onColumn?.(name, meanings.get(index) ?? 'ignore'));
  // Beside another runtime, `walltime` is usually the limit.
  const runtime = best.get('field runtimeS');
  const rivals = all.filter((one) => one.field === runtime?.field && one !== runtime && !/^wall/i.test(one.written));
  return runtime && isGuessed(runtime) ? [...columns, ...rivals.map((one) => ({ ...one, isCheck: true }))] : columns;
}

/** Whether the column's meaning comes from a synonym, and not from a rule or the field's own name. */
export const isGuessed = ({ rank }: Column): boolean => rank >= 0;

export function resolveColumn(written: string, options: ReadOptions): ColumnMapping | undefined {
  const plain = plainName(written);
  const rule = Object.entries(options.rules?.columns ?? {}).find(([name]) => plainName(name) === plain)?.[1];
  if (rule) return fromRule(typeof rule === 'string' ? { to: rule } : rule, plain);

  const exact = FIELDS_BY_NAME.get(written);
  if (exact) return { name: written, field: exact, factor: 1, rank: -1 };
  if (written.startsWith(EXPORTED)) return parameter(written.slice(EXPORTED.length), 0);
  const [, joint, rest] = PREFIXED.exec(written) ?? [];
  const field = joint?.includes('.') ? undefined : fromAlias(plain);
  if (field || !rest) return field;
  // Only a name that was evidently retyped is respelt: `Input Data MB`, `INPUT.DATAMB`.
  const isRetyped = joint!.includes(' ') || !/^[a-z]/.test(written);
  if (!isRetyped) return parameter(rest, 0);
  return parameter(
    options.knownParameters?.findLast((name) => plainName(name) === plainName(rest)) ?? camelCase(rest),
    0,
  );
}

/** Checks the rules' targets before any row is read. */
export function checkColumnRules({ columns = {} }: ImportRules): void {
  for (const rule of Object.values(columns)) fromRule(typeof rule === 'string' ? { to: rule } : rule, '');
}

/**
 * Applies the column rules to a format whose columns have fixed meanings. There a rule can fill a parameter, a name or
 * the request. `cellOf` gives a record's cell by its column's name.
 */
export function extraColumns(
  options: ReadOptions,
): (job: LoggedJob, cellOf: (name: string) => string | undefined) => LogRecord {
  const columns = Object.keys(options.rules?.columns ?? {}).flatMap((written) => {
    const meaning = resolveColumn(written, options);
    const isOpen = meaning && (isParameter(meaning) || OPEN_FIELDS.includes(meaning.name));
    return isOpen ? [{ ...meaning, written, index: 0 }] : [];
  });
  if (!columns.length) return (job) => job;
  const locale = { decimal: options.decimal ?? '.' };
  return (job, cellOf) =>
    orProblem(job.line, () => {
      for (const column of columns) {
        const value = readCell(cellOf(column.written) ?? '', column, locale);
        const target = (isParameter(column) ? job.parameters : job) as Record<string, Value>;
        if (value !== undefined) target[column.name] = value;
      }
      return job;
    });
}

export const isParameter = ({ field }: ColumnMapping): boolean => !field || Boolean(field.isParameter);

function fromRule({ to, unit }: { to: string; unit?: string }, plain: string): ColumnMapping | undefined {
  if (to === 'ignore') return undefined;
  const field = FIELDS_BY_NAME.get(to === 'endedAtS' ? 'endedAt' : to);
  const name = field ? undefined : PREFIXED.exec(to)?.[2];
  if (!field && !name) {
    const choices = didYouMean(to, FIELDS_BY_NAME.keys()) || '; for a parameter write "input.NAME"';
    throw new InputError(`the rules map a column to ${quoted(to)}, which a run does not have${choices}`);
  }
  const meaning = field ? { name: field.name, field, factor: 1, rank: BY_RULE } : parameter(name!, BY_RULE);
  if (!unit) {
    const guessed = fromAlias(plain);
    return { ...meaning, factor: (field && guessed?.field === field && guessed.factor) || 1 };
  }
  const factor = meaning.field?.units.get(unit.toLowerCase());
  if (!factor) throw new InputError(`the rules give ${to} the unit ${quoted(unit)}, which it cannot have`);
  return { ...meaning, factor };
}

function fromAlias(plain: string): ColumnMapping | undefined {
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
  return factor ? { name: 'runtimeS', field: FIELDS_BY_NAME.get('runtimeS'), factor, rank: 99 } : undefined;
}

/** `cores` may be those of one node or of all, so it is read only in a file with no column for nodes. */
function loneCores(written: string, names: readonly string[]): ColumnMapping | undefined {
  if (!/^(cpus|cores)$/.test(plainName(written))) return undefined;
  return names.some((name) => fromAlias(plainName(name))?.name === 'nodes') ? undefined : parameter('vcpus', 99);
}

function parameter(name: string, rank: number): ColumnMapping {
  if (name === '__proto__') throw new InputError('"__proto__" cannot be the name of a parameter');
  const field = FIELDS_BY_NAME.get(name);
  return { name, field: field?.isParameter ? field : undefined, factor: 1, rank };
}

function camelCase(text: string): string {
  const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);
  const words = text.split(/[\s()[\]]+/).filter(Boolean);
  if (words.length > 1) return words.map((word, i) => (i ? capital(word.toLowerCase()) : word.toLowerCase())).join('');
  if (/[a-z][A-Z]/.test(text)) return text.charAt(0).toLowerCase() + text.slice(1);
  return text.toLowerCase().replace(UNIT_AT_END, capital);
}
