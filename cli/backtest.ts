import type { Backtest, BacktestOptions } from '../plugins/backtest/index.js';
import { asCount, command, print, type CommonOptions } from './command.js';
import { withController } from './controller.js';
import { tally } from './tally.js';
import { table } from './text.js';

const MOST_SHOWN = 40;

export const backtestCommand = command('backtest', 'replay the history and show how well each run was predicted')
  .option('--application <name>', 'predict only the runs of this application')
  .option('--predictions <n>', 'the most runs to predict (default: 5,000)', asCount)
  .option('--report <file>', 'also write an HTML report with plots')
  .action(async (options: CommonOptions & BacktestOptions & { report?: string }) => {
    const { backtest, backtestReport, scoreTable, verdictOf } = await import('../plugins/backtest/index.js');
    const result = await withController(
      options,
      (controller) => tally('runs replayed', (onProgress) => backtest(controller, { ...options, onProgress })),
      { reads: true },
    );

    const describe = ({ applications }: Backtest): string => {
      const { header, rows } = scoreTable(result, MOST_SHOWN);
      const more = applications.length - MOST_SHOWN;
      const rest = more > 0 ? `\n${more.toLocaleString('en')} more applications are listed by --json.` : '';
      return `${table(header, rows)}${rest}\n\n${verdictOf(result).join('\n')}`;
    };
    const applications = result.applications.map(({ predictions, ...score }) => score);
    print(options, { ...result, applications }, () => describe(result));
    if (!options.report) return;
    const { writeOutput } = await import('../plugins/report/index.js');
    writeOutput(options.report, await backtestReport(result));
    console.error(`The report is in ${options.report}.`);
  });
