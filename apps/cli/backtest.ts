import { checkReport, writeReport } from '../report/index.js';
import { backtest, backtestReport, scoreTable, summarize, type BacktestOptions } from '../studies/backtest/index.js';
import { asCount, command, print, type CommonFlags } from './command.js';
import { withController } from './controller.js';
import { withCounter } from './counter.js';
import { printable, table } from './text.js';

const MAX_SHOWN = 40;

export const backtestCommand = command()
  .option('--application <name>', 'predict only the runs of this application')
  .option('--predictions <n>', 'the most runs to predict (default: 2,000)', asCount)
  .option('--report <file>', 'also write an HTML report with plots')
  .action(async (options: CommonFlags & BacktestOptions & { report?: string }) => {
    if (options.report) checkReport(options.report);
    const result = await withController(options, (controller) =>
      withCounter('runs replayed', (onProgress) => backtest(controller, { ...options, onProgress })),
    );

    const describe = (): string => {
      const { header, rows, notes } = scoreTable(result, MAX_SHOWN);
      return [table(header, rows), ...notes, '', ...summarize(result).map(printable)].join('\n');
    };
    const applications = result.applications.map(({ predictions, ...score }) => score);
    print(options, { ...result, applications }, describe);
    if (!options.report) return;
    writeReport(options.report, await backtestReport(result));
    console.error(`The report is in ${options.report}.`);
  });
