import { join } from 'node:path';
import { formatNumber } from '../../../core/index.js';
import type { Totals } from '../../../plugins/simulator/site/totals.js';
import { checkCsv, writeCsv } from '../../report/index.js';
import { isNegligible, type Comparison } from './comparison.js';
import { selectMeasures, type Measure } from './measures.js';
import type { PolicyOutcome, SimulationResult } from './outcome.js';

const MAX_COLUMNS = 6;
const RUN_COLUMNS = ['variant', 'policy', 'run'] as const;
const DIFFERENCE_COLUMNS = ['variant', 'policy', 'baseline', 'measure', 'mean', 'low', 'high'] as const;

export interface TextTable {
  header: string[];
  rows: string[][];
}

export const outcomeLabel = ({ variant, policy }: Pick<PolicyOutcome, 'variant' | 'policy'>): string =>
  variant ? `${variant}: ${policy}` : policy;

const measuresIn = ({ outcomes }: SimulationResult): Measure[] => selectMeasures(outcomes.map(({ totals }) => totals));

/** Lays out one line for each outcome: as columns if there are few, and otherwise as rows. */
function layOut(measures: Measure[], lines: string[][]): TextTable {
  const all = [['', ...measures.map(({ label }) => label)], ...lines];
  const [header, ...rows] = lines.length <= MAX_COLUMNS ? all[0]!.map((_, i) => all.map((line) => line[i]!)) : all;
  return { header: header!, rows };
}

/** The outcomes' means side by side. */
export function outcomeTable(result: SimulationResult): TextTable {
  const measures = measuresIn(result);
  const line = (outcome: PolicyOutcome): string[] => measures.map(({ key, format }) => format(outcome.totals[key]));
  return layOut(
    measures,
    result.outcomes.map((outcome) => [outcomeLabel(outcome), ...line(outcome)]),
  );
}

/** The totals of each run, one run a row. */
export function runTable(result: SimulationResult): TextTable {
  const measures = measuresIn(result);
  const line = (totals: Totals): string[] => measures.map(({ key, format }) => format(totals[key]));
  return {
    header: ['', 'Run', ...measures.map(({ label }) => label)],
    rows: result.outcomes.flatMap((outcome) =>
      (outcome.runs ?? []).map((totals, i) => [outcomeLabel(outcome), `${i + 1}`, ...line(totals)]),
    ),
  };
}

/** Each outcome's differences from its baseline, for the totals in which any differs. */
export function differenceTable(result: SimulationResult): (TextTable & { title: string; note: string }) | undefined {
  const { outcomes, comparisons, runs } = result;
  const cell = ({ baseline, differences }: Comparison, { key, format }: Measure): string => {
    const { mean, high } = differences[key];
    const round = (value: number): string => format(isNegligible(value, outcomes[baseline]!.totals[key]) ? 0 : value);
    const [size, margin] = [round(Math.abs(mean)), round((high ?? mean) - mean)];
    if (size === format(0) && margin === size) return 'same';
    const text = `${mean < 0 ? '-' : '+'}${size}${high === undefined ? '' : ` ± ${margin}`}`;
    // Shares differ by percentage points, which a reader would otherwise take for a relative change.
    return text.endsWith('%') ? `${text.replaceAll('%', '')} points` : text;
  };
  const measures = measuresIn(result).filter((measure) => comparisons.some((each) => cell(each, measure) !== 'same'));
  if (measures.length === 0) return undefined;
  const lines = comparisons.map((each) => [
    outcomeLabel(outcomes[each.outcome]!),
    ...measures.map((measure) => cell(each, measure)),
  ]);
  const hasOneBaseline = comparisons.at(-1)!.baseline === 0;
  return {
    title: `Differences from ${hasOneBaseline ? outcomeLabel(outcomes[0]!) : `${outcomes[0]!.policy} on the same variant`}`,
    note:
      runs > 1
        ? `Means over ${formatNumber(runs)} paired runs, ± their 95% confidence intervals.`
        : 'From one run. If the scenario is random, ask for several runs to get confidence intervals.',
    ...layOut(measures, lines),
  };
}

/** The outcomes that share a baseline with the one at `index`, and that baseline. */
function groupOf(index: number, { outcomes, comparisons }: SimulationResult): PolicyOutcome[] {
  const baseline = comparisons.find(({ outcome }) => outcome === index)?.baseline ?? index;
  const others = comparisons.filter((each) => each.baseline === baseline).map(({ outcome }) => outcome);
  return [baseline, ...others].map((i) => outcomes[i]!);
}

/** One sentence for each winner. */
export function winnerNotes(result: SimulationResult): string[] {
  const measures = new Map(measuresIn(result).map((measure) => [measure.key, measure]));
  return result.winners.map(({ measure, outcome, runnerUp, difference: { mean, high = mean } }) => {
    const [best, next] = [result.outcomes[outcome]!, result.outcomes[runnerUp]!];
    const [first, second, { label }] = [outcomeLabel(best), outcomeLabel(next), measures.get(measure)!];
    if (isNegligible(mean, next.totals[measure])) {
      const isTied = ({ totals }: PolicyOutcome): boolean =>
        totals[measure] <= next.totals[measure] ||
        isNegligible(totals[measure] - best.totals[measure], totals[measure]);
      const tied = groupOf(outcome, result).filter(isTied).map(outcomeLabel);
      return `${label}: ${tied.slice(0, -1).join(', ')} and ${tied.at(-1)} tie for lowest.`;
    }
    const lead = `${label}: ${first} is lowest, ${formatNumber((-100 * mean) / next.totals[measure])}% below ${second}`;
    return high < 0 ? `${lead}.` : `${lead}, but that is within the noise.`;
  });
}

/** Refuses, before a study runs, a folder in which `writeTables` would replace other files. */
export function checkTables(folder: string): void {
  checkCsv(join(folder, 'runs.csv'), RUN_COLUMNS);
  checkCsv(join(folder, 'differences.csv'), DIFFERENCE_COLUMNS);
}

/** Writes runs.csv, and differences.csv if outcomes were compared. */
export function writeTables(folder: string, { outcomes, comparisons }: SimulationResult): void {
  const keys = Object.keys(outcomes[0]!.totals) as (keyof Totals)[];
  const runs = outcomes.flatMap(({ variant, policy, runs = [] }) =>
    runs.map((totals, i) => ({ variant, policy, run: i + 1, ...totals })),
  );
  writeCsv(join(folder, 'runs.csv'), [...RUN_COLUMNS, ...keys], runs);
  const differences = comparisons.flatMap(({ outcome, baseline, differences }) => {
    const { variant, policy } = outcomes[outcome]!;
    return keys.map((measure) => ({
      variant,
      policy,
      baseline: outcomeLabel(outcomes[baseline]!),
      measure,
      ...differences[measure],
    }));
  });
  if (differences.length > 0) writeCsv(join(folder, 'differences.csv'), DIFFERENCE_COLUMNS, differences);
}
