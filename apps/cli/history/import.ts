import { formatNumber, pluralize, type Controller } from '../../../core/index.js';
import { importHistory, type ImportOptions, type ImportReport } from '../../history/index.js';
import { subcommand, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { withCounter } from '../counter.js';
import { printable } from '../text.js';
import { printProblems, withLogOptions } from './log-options.js';

export const importCommand = withLogOptions(
  subcommand('import', "add runs from a scheduler's or workflow's log, or from a table"),
)
  .argument('<file...>', 'the files, which may be gzipped; - is standard input')
  .option('--dry-run', 'show how the files would be read, and store nothing')
  .action(async (files: string[], options: CommonFlags & ImportOptions) => {
    const reports: ImportReport[] = [];
    const importAll = async ({ history, readers }: Controller): Promise<void> => {
      for (const file of files) {
        const report = await withCounter('rows read', (onProgress) =>
          importHistory(history, file, { ...options, readers, onProgress }),
        );
        reports.push(report);
        if (!options.json) console.log(describe(file, report, options.dryRun));
        printProblems(report);
      }
    };
    await withController(options, importAll, { create: !options.dryRun });
    if (options.json) print(options, reports.length === 1 ? reports[0] : summarize(files, reports), String);
  });

function summarize(files: string[], reports: ImportReport[]): object {
  const sum = (count: 'imported' | 'skipped' | 'bad'): number => reports.reduce((all, one) => all + one[count], 0);
  const each = reports.map((report, i) => ({ file: files[i], ...report }));
  return { imported: sum('imported'), skipped: sum('skipped'), bad: sum('bad'), files: each };
}

function describe(file: string, report: ImportReport, isDry = false): string {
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
