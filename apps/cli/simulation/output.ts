import type { ReplayResult, SimulationResult } from '../../studies/index.js';
import { print, type CommonOptions } from '../command.js';
import { printable, table } from '../text.js';

export interface OutputOptions extends CommonOptions {
  html?: string;
  csv?: string;
  series?: boolean;
}

/** Writes the report that `--html` asks for, and prints the result and its warnings. */
export async function show<T extends { warnings: string[] }>(
  options: OutputOptions,
  result: T,
  describe: (result: T) => string,
  report: () => Promise<string>,
): Promise<void> {
  if (options.html !== undefined) {
    const { writeOutput } = await import('../../report/index.js');
    writeOutput(options.html, await report());
  }
  print(options, result, describe);
  for (const warning of result.warnings) console.error(`Warning: ${printable(warning)}`);
}

export async function showSite(options: OutputOptions, result: SimulationResult | ReplayResult): Promise<void> {
  const { asSimulation, outcomeTable, siteReport } = await import('../../studies/index.js');
  const describe = (): string => {
    const simulation = asSimulation(result);
    const { header, rows } = outcomeTable(simulation);
    const note = simulation.runs > 1 ? `\n\nMeans of ${simulation.runs} runs, seed ${simulation.seed}.` : '';
    return table(header, rows) + note;
  };
  await show(options, result, describe, () => siteReport(result));
}
