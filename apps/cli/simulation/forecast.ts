import { join } from 'node:path';
import { Option } from 'commander';
import { writeCsv } from '../../report/index.js';
import { forecast, forecastNotes, forecastReport, forecastTable, type ForecastOptions } from '../../studies/index.js';
import { asAmount, asCount, asIndex, command } from '../command.js';
import { table } from '../text.js';
import { checkOutput, show, type OutputOptions } from './output.js';
import { withProgress } from './progress.js';

type ForecastFlags = ForecastOptions &
  OutputOptions &
  Partial<Record<'billingUnit' | 'margin' | 'boot' | 'bootStep' | 'price' | 'deadline', number>>;

const lowerCase = (text: string): string => text.toLowerCase();

export const forecastCommand = command()
  .argument('<workflow...>', 'WfFormat, DAX, Schlouder or a descriptor; give several past runs to learn how they vary')
  .option('--vms <n>', "how many VMs of one core may be rented at once (default: the workflow's)", asCount)
  .option('--strategy <asap|afap>', 'as soon, or as full, as possible', lowerCase, 'asap')
  .option('--runs <n>', 'how many draws (default: 500)', asCount)
  .option('--perturbation <share>', 'draw each runtime evenly within this share of its mean (default: 0.1)', asAmount)
  .addOption(
    new Option('--method <name>', '(default: learnt, given several runs or a recorded makespan)').choices([
      'learnt',
      'uniform',
    ]),
  )
  .option('--billing-unit <seconds>', "(default: the workflow's, or 3600)", asAmount)
  .option('--margin <seconds>', 'an idle VM is given back this long before its unit ends', asAmount)
  .option('--boot <seconds>', 'how long a boot is expected to take', asAmount)
  .option('--boot-step <seconds>', 'and how much longer for each VM already rented', asAmount)
  .option('--price <per hour>', 'of a VM', asAmount)
  .option('--deadline <seconds>', 'say how likely it is to hold', asAmount)
  .option('--seed <n>', '(default: 1)', asIndex)
  .option('--threads <n>', '(default: all cores, if the work is long)', asCount)
  .option('--html <file>', 'write a report with plots')
  .option('--csv <folder>', "write every draw, and the first one's schedule")
  .option('--series', 'put those in the JSON')
  .action(async (files: string[], flags: ForecastFlags) => {
    checkOutput(flags);
    const { vms, strategy, runs, perturbation, method, seed, threads, html, csv, series } = flags;
    const options: ForecastOptions = {
      ...{ vms, strategy, runs, perturbation, method, seed, threads },
      billingUnitS: flags.billingUnit,
      marginS: flags.margin,
      bootS: flags.boot,
      bootStepS: flags.bootStep,
      pricePerHour: flags.price,
      deadlineS: flags.deadline,
      details: (html ?? csv ?? series) !== undefined,
    };
    const result = await withProgress((onProgress) => forecast(files, { ...options, onProgress }));
    const { draws = [], schedule = [], ...brief } = result;
    if (csv !== undefined) {
      writeCsv(join(csv, 'draws.csv'), ['makespanS', 'btus', 'vms'], draws);
      writeCsv(join(csv, 'schedule.csv'), ['task', 'vm', 'startS', 'endS'], schedule);
    }
    const { header, rows } = forecastTable(result);
    const describe = (): string => [table(header, rows), '', ...forecastNotes(result)].join('\n');
    await show(flags, series ? result : brief, describe, () => forecastReport(result));
  });
