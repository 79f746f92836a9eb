import { Option } from 'commander';
import type { ImportOptions, ImportReport } from '../../../index.js';
import { command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';
import { tally } from '../tally.js';
import { printable } from '../text.js';

const MAX_SHOWN = 20;

export const importCommand = command('import', 'add runs from CSV, JSON Lines, sacct, qacct, accounting or SWF files')
  .argument('<file...>', 'the files, which may be gzipped; - is standard input')
  .option('--format <name>', 'csv, jsonl, sacct, qacct, accounting or swf (default: told from the content)')
  .option('--rules <file>', 'JSON or XML rules that map columns and job names to applications and inputs')
  .option('--application <name>', 'the application of every run')
  .option('--resource <name>', 'the resource of every run')
  .option('--fields <list>', 'the fields of sacct output that has no header', (list) => list.split(','))
  .option('--time-zone <zone>', 'the zone of times that name none, such as Europe/Vienna (default: UTC)')
  .addOption(new Option('--date-order <order>', 'how to read 01/02/2024').choices(['dmy', 'mdy']))
  .addOption(new Option('--decimal <mark>', 'how to read 1.234 and 1,234').choices(['.', ',']))
  .option('--dry-run', 'show how the files would be read, and store nothing')
  .action(async (files: string[], options: CommonOptions & ImportOptions) => {
    const { importHistory } = await import('../../../index.js');
    const reports: ImportReport[] = [];
    await withController(options, async ({ history }) => {
      for (const file of files) {
        const report = await tally('rows read', (onProgress) =>
          importHistory(history, file, { ...options, onProgress }),
        );
        reports.push(report);
        if (!options.json) console.log(await describe(file, report, options.dryRun));
        await complain(report);
      }
    });
    if (options.json) print(options, reports.length === 1 ? reports[0] : summed(files, reports), String);
  });

function summed(files: string[], reports: ImportReport[]): object {
  const sum = (count: 'imported' | 'skipped' | 'bad'): number => reports.reduce((all, one) => all + one[count], 0);
  const each = reports.map((report, i) => ({ file: files[i], ...report }));
  return { imported: sum('imported'), skipped: sum('skipped'), bad: sum('bad'), files: each };
}

async function describe(file: string, report: ImportReport, isDry = false): Promise<string> {
  const { pluralize, formatNumber } = await import('../../../core/index.js');
  const { format, imported, skipped, duplicates, leftOut, bad } = report;
  const reasons = Object.entries({ 'already stored': duplicates, ...leftOut, 'could not be read': bad })
    .filter(([, count]) => count)
    .map(([reason, count]) => `${formatNumber(count)} ${reason}`);
  const columns = Object.entries(report.columns);
  const read = columns
    .filter(([, as]) => as !== 'ignore')
    .map(([name, as]) => (`.${name}`.endsWith(`.${as}`) ? name : `${name} as ${as}`));
  const ignored = columns.flatMap(([name, as]) => (as === 'ignore' ? name : []));
  return [
    `${isDry ? 'Would import' : 'Imported'} ${pluralize(imported, 'run')} from ${file} (${format}).`,
    skipped && `Skipped ${formatNumber(skipped)}: ${reasons.join(', ')}.`,
    (isDry || format === 'csv') && read.length && `Columns: ${read.join(', ')}.`,
    ignored.length &&
      `Ignored: ${ignored.join(', ')}. To learn from a column, name it input.NAME or map it with --rules.`,
  ]
    .flatMap((line) => (line ? printable(line) : []))
    .join('\n');
}

async function complain({ problems, bad }: ImportReport): Promise<void> {
  const { describeProblem } = await import('../../../descriptors/index.js');
  for (const problem of problems.slice(0, MAX_SHOWN)) console.error(printable(describeProblem(problem)));
  if (bad > MAX_SHOWN) console.error(`and ${bad - MAX_SHOWN} more; --json lists the first 1,000`);
}
