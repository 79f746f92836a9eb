import type { SimulateOptions } from '../../plugins/simulator/index.js';
import { asCount, asIndex, command } from '../command.js';
import { configUrl } from '../config.js';
import { showSite, type OutputOptions } from './output.js';
import { withProgress } from './progress.js';

export const simulateCommand = command('simulate', "simulate a scenario's policies side by side")
  .argument('<scenario>', 'a JSON or XML file')
  .option('--runs <n>', "realisations of each policy (default: the scenario's, or 1)", asCount)
  .option('--seed <n>', "(default: the scenario's, or 1)", asIndex)
  .option('--threads <n>', '(default: all cores, if the work is long)', asCount)
  .option('--html <file>', 'write a report with plots')
  .option('--csv <folder>', "write the series of each host and job, for each policy's first run")
  .option('--series', 'put those series in the JSON')
  .action(async (scenario: string, flags: SimulateOptions & OutputOptions) => {
    const { simulate } = await import('../../plugins/simulator/index.js');
    const options = { ...flags, config: configUrl(flags), timeline: flags.html !== undefined };
    await showSite(flags, await withProgress((onProgress) => simulate(scenario, { ...options, onProgress })));
  });
