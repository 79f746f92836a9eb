import { checkReport, writeReport } from '../../report/index.js';
import type { ReplayResult, SimulationResult } from '../../studies/index.js';
import { asSimulation, siteReport } from '../../studies/site/site-report.js';
import { differenceTable, outcomeTable, runTable, winnerNotes, type TextTable } from '../../studies/site/tables.js';
import { print, type CommonFlags } from '../command.js';
import { printable, table } from '../text.js';

export interface OutputOptions extends CommonFlags {
  html?: string;
  csv?: string;
  series?: boolean;
  eachRun?: boolean;
}

/** Refuses, before the work starts, an `--html` that would replace something other than a report. */
export function checkOutput({ html }: OutputOptions): void {
  if (html !== undefined) checkReport(html);
}

/** Writes the report that `--html` asks for, and prints the result and its warnings. */
export async function show<T extends { warnings: string[] }>(
  options: OutputOptions,
  result: T,
  describe: (result: T) => string,
  report: () => Promise<string>,
): Promise<void> {
  if (options.html !== undefined) writeReport(options.html, await report());
  print(options, result, describe);
  for (const warning of result.warnings) console.error(`Warning: ${printable(warning)}`);
}

export async function showSite(options: OutputOptions, result: SimulationResult | ReplayResult): Promise<void> {
  const describe = (): string => {
    const simulation = asSimulation(result);
    const { runs, seed } = simulation;
    const render = ({ header, rows }: TextTable): string => table(header, rows);
    const differences = differenceTable(simulation);
    const paragraphs = [
      options.eachRun && render(runTable(simulation)),
      render(outcomeTable(simulation)),
      runs > 1 && `Means of ${runs} runs, seed ${seed}.`,
      differences && `${printable(differences.title)}\n${render(differences)}\n\n${differences.note}`,
      winnerNotes(simulation).map(printable).join('\n'),
    ];
    return paragraphs.filter(Boolean).join('\n\n');
  };
  await show(options, result, describe, () => siteReport(result));
}
