import { Option, type Command } from 'commander';
import { RUN_STATUSES, type RunFilter } from '../../../core/index.js';
import { asCount } from '../command.js';
import { parsePeriod, type PeriodOptions } from '../period.js';

export type FilterOptions = Omit<RunFilter, 'sinceS' | 'untilS'> & PeriodOptions;

/** Adds the options that choose runs. */
export function withFilters(command: Command): Command {
  return command
    .option('--application <name>', 'only those of this application')
    .option('--resource <name>', 'only those on this resource')
    .addOption(new Option('--status <status>', 'only those with this status').choices(RUN_STATUSES))
    .option('--owner <name>', 'only those of this owner')
    .option('--since <time>', 'only those that ended then or later, such as 2024-03-14 (UTC)')
    .option('--until <time>', 'only those that ended before then')
    .option('--id <n>', 'only the run with this id', asCount);
}

export function parseFilter(options: FilterOptions): RunFilter {
  const { id, application, resource, status, owner } = options;
  return { id, application, resource, status, owner, ...parsePeriod(options) };
}
