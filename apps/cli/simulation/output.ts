import type { ReplayResult, SimulationResult } from '../../studies/index.js';
import { print, type CommonOptions } from '../command.js';
import { printable, table } from '../text.js';

export interface OutputOptions extends CommonOptions {
  html?: string;
  csv?: string;
  series?: boolean;
  eachRun?: boolean;
}

/** Refuses, before the work starts, an `--html` that would replace something other than a report. */
export async function checkOutput({ html }: OutputOptions): Promise<void> {
  if (html !== undefined) (await import('../../report/index.js')).checkReport(html);
}

/** Writes the report that `--html` asks for, and prints the result and its warnings. */
export async function show<T extends { warnings: string[] }>(
  options: OutputOptions,
  result: T,
  describe: (result: T) => string,
  report: () => Promise<string>,
): Promise<void> {
  if (options.html !== undefined) {
    const { writeReport } = await import('../../report/index.js');
    writeReport(options.html, await report());
  }
  print(options, result, describe);
  for (const warning of result.warnings) console.error(`Warning: ${printable(warning)}`);
}

export async function showSite(options: OutputOptions, result: SimulationResult | ReplayResult): Promise<void> {
  const studies = await import('../../studies/index.js');
  const describe = (): string => {
    const simulation = studies.asSimulation(result);
    const { runs, seed } = simulation;
    const render = ({ header, rows }: { header: string[]; rows: string[][] }): string => table(header, rows);
    const differences = studies.differenceTable(simulation);
    const paragraphs = [
      options.eachRun && render(studies.runTable(simulation)),
      render(studies.outcomeTable(simulation)),
      runs > 1 && `Means of ${runs} runs, seed ${seed}.`,
      differences && `${printable(differences.title)}\n${render(differences)}\n\n${differences.note}`,
      studies.winnerNotes(simulation).map(printable).join('\n'),
    ];
    return paragraphs.filter(Boolean).join('\n\n');
  };
  await show(options, result, describe, () => studies.siteReport(result));
}
