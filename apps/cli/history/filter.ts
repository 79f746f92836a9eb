import { Option, type Command } from 'commander';
import type { RunFilter } from '../../../core/index.js';
import { asCount } from '../command.js';

export type FilterOptions = Omit<RunFilter, 'sinceS' | 'untilS'> & { since?: string; until?: string };

/** Adds the options that choose runs. */
export function withFilters(command: Command): Command {
  const statuses = ['succeeded', 'failed', 'timeout', 'out-of-memory'];
  return command
    .option('--application <name>', 'only those of this application')
    .option('--resource <name>', 'only those on this resource')
    .addOption(new Option('--status <status>', 'only those with this status').choices(statuses))
    .option('--owner <name>', 'only those of this owner')
    .option('--since <time>', 'only those that ended then or later, such as 2024-03-14 (UTC)')
    .option('--until <time>', 'only those that ended before then')
    .option('--id <n>', 'only the run with this id', asCount);
}

export async function parseFilter(options: FilterOptions): Promise<RunFilter> {
  const { InputError, quoted } = await import('../../../descriptors/index.js');
  const { parseTime } = await import('../../../plugins/readers/index.js');
  const time = (option: 'since' | 'until'): number | undefined => {
    const text = options[option];
    if (text === undefined) return undefined;
    const atS = /^\d{4}-/.test(text) ? parseTime(text) : undefined;
    if (atS !== undefined) return atS;
    throw new InputError(`--${option}: write a time as 2024-03-14 or 2024-03-14T15:30Z, not ${quoted(text)}`);
  };
  const { id, application, resource, status, owner } = options;
  return { id, application, resource, status, owner, sinceS: time('since'), untilS: time('until') };
}
