import { Option, type Command } from 'commander';
import { describeProblem } from '../../../descriptors/index.js';
import type { ImportReport } from '../../history/index.js';
import { printable } from '../text.js';

const MAX_SHOWN = 20;

/** Adds the options that say how to read a log. */
export function withLogOptions(command: Command): Command {
  return command
    .option('--format <name>', 'such as sacct, qacct, pbs, nextflow, snakemake or csv (default: by content)')
    .option('--rules <file>', 'JSON or XML rules that map columns and job names to applications and inputs')
    .option('--application <name>', 'the application of every run')
    .option('--resource <name>', 'the resource of every run')
    .option('--fields <list>', 'the fields of sacct output that has no header', (list) => list.split(','))
    .option('--time-zone <zone>', 'the zone of times that name none, such as Europe/Vienna (default: UTC)')
    .addOption(new Option('--date-order <order>', 'how to read 01/02/2024').choices(['dmy', 'mdy']))
    .addOption(new Option('--decimal <mark>', 'how to read 1.234 and 1,234').choices(['.', ',']));
}

export function printProblems({ problems, bad }: Pick<ImportReport, 'problems' | 'bad'>): void {
  for (const problem of problems.slice(0, MAX_SHOWN)) console.error(printable(describeProblem(problem)));
  if (bad > MAX_SHOWN) console.error(`and ${bad - MAX_SHOWN} more; --json lists the first 1,000`);
}
