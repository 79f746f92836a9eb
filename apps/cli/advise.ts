import { Option } from 'commander';
import {
  adviceReport,
  adviceTable,
  advise,
  describeFormulas,
  describeNotes,
  describeSaving,
  emitSettings,
  nameShortener,
  type Advice,
  type AdviseOptions,
  type SettingsFormat,
} from '../advise/index.js';
import { checkReport, writeReport } from '../report/index.js';
import { asCount, command, print, type CommonFlags } from './command.js';
import { configuredPlugins } from './config.js';
import { withController } from './controller.js';
import { printProblems, withLogOptions } from './history/log-options.js';
import { withProgress } from './simulation/progress.js';
import { paragraphs, table } from './text.js';

const MAX_ROWS = 20;

type AdviseFlags = CommonFlags & AdviseOptions & { html?: string; emit?: SettingsFormat };

export const adviseCommand = withLogOptions(
  command()
    .argument('[file...]', 'logs, or folders of them; - is standard input (default: the history)')
    .option('--html <file>', 'write a report to send to a user')
    .addOption(new Option('--emit <tool>', 'print settings for this tool').choices(['sbatch', 'nextflow', 'snakemake']))
    .option('--owner <name>', "only this owner's jobs")
    .option('--sample <n>', 'replay a longer log on about this many jobs (default: 200,000)', asCount)
    .option('--no-group', 'keep apart job names that differ only in a number or an id'),
).action(async (files: string[], flags: AdviseFlags) => {
  if (flags.html !== undefined) checkReport(flags.html);
  const advice = await withProgress(async (onProgress) => {
    if (files.length) return advise(files, { ...flags, plugins: await configuredPlugins(flags), onProgress });
    return withController(flags, ({ history }) => advise(history, { ...flags, onProgress }));
  });
  if (flags.html !== undefined) writeReport(flags.html, await adviceReport(advice));

  const settings = flags.emit && emitSettings(advice, flags.emit);
  const text = settings?.trimEnd() ?? describe(advice);
  print(flags, { ...advice, settings }, () => text);
  if (settings) console.error(describeSaving(advice).join('\n'));
  for (const file of advice.files) printProblems(file);
  for (const warning of advice.warnings) console.error(`Warning: ${warning}`);
  if (flags.html !== undefined) console.error(`The report is in ${flags.html}.`);
});

function describe(advice: Advice): string {
  const { header, rows } = adviceTable(advice, MAX_ROWS);
  const shown = advice.applications.filter(({ advised }) => advised).slice(0, MAX_ROWS);
  const shorten = nameShortener(advice.applications);
  const formulas = shown.flatMap((one) => describeFormulas(one).map((formula) => `${shorten(one.name)}: ${formula}`));
  return paragraphs(
    describeSaving(advice),
    rows.length
      ? [
          'Each cell is: the usual request / the most that a recent job with it used → advice, for one node.',
          ...table(header, rows).split('\n'),
        ]
      : [],
    formulas,
    describeNotes(advice, MAX_ROWS),
  );
}
