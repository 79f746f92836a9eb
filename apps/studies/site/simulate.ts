import { join } from 'node:path';
import { makePolicies, seededRandom } from '../../../core/index.js';
import { checkStudySize, loadScenario, scenarioSchema, validate } from '../../../descriptors/index.js';
import type { LoadedScenario, PolicyChoice, Scenario, Setup } from '../../../descriptors/index.js';
import type { RecordingOptions } from '../../../plugins/simulator/site/recording.js';
import { runSite, type SiteRun } from '../../../plugins/simulator/site/run.js';
import type { StudyKind } from '../runner/study.js';
import { drawAll, type StudyOptions } from '../runner/threads.js';
import { compare } from './comparison.js';
import { combineRuns, serviceWarnings, type SimulationResult } from './outcome.js';
import { checkTables, outcomeLabel, writeTables } from './tables.js';

const MAX_WARNINGS = 20;
/** Beyond this, the totals of each run would make the result too large to print as JSON. */
const MAX_LISTED_RUNS = 100_000;

export interface SimulateOptions extends StudyOptions, RecordingOptions {
  /** Each replaces the scenario's own. */
  runs?: number;
  seed?: number;
  policies?: PolicyChoice[];
}

export type ScenarioInput = LoadedScenario & { record: RecordingOptions };

/** Simulates each of a scenario's policies on each of its variants. `scenario` is a JSON or XML file, or an object. */
export async function simulate(scenario: string | Scenario, options: SimulateOptions = {}): Promise<SimulationResult> {
  const input = await scenarioInput(scenario, options);
  return summariseRuns(input, await drawAll(scenarioStudy, input, options));
}

export async function scenarioInput(scenario: string | Scenario, options: SimulateOptions): Promise<ScenarioInput> {
  const { runs, seed, policies, timeline, series, csv } = options;
  const given = validate(scenarioSchema.pick({ runs: true, seed: true, policies: true }), { runs, seed, policies });
  const loaded = await loadScenario(scenario);
  const input = {
    ...loaded,
    runs: given.runs ?? loaded.runs,
    seed: given.seed ?? loaded.seed,
    policies: given.policies ?? loaded.policies,
    record: { timeline, series, csv },
  };
  checkStudySize(input);
  if (csv !== undefined) checkTables(csv);
  return input;
}

export const scenarioStudy: StudyKind<ScenarioInput, SiteRun> = {
  name: 'scenario',

  drawsIn: ({ setups, policies, runs }) => setups.length * policies.length * runs,

  prepare(input, { plugins, onProgress }) {
    const { runs, seed, record } = input;
    const cases = listCases(input);
    // A misspelt policy is refused before the others have run.
    for (const policy of input.policies) makePolicies(policy, plugins, seededRandom(seed));
    return (index) => {
      const [number, run] = [Math.floor(index / runs), index % runs];
      const { setup, policy, label } = cases[number]!;
      const folder = `${number + 1}-${[setup.variant, label]
        .filter(Boolean)
        .join('-')
        .replace(/[^\w.]+/g, '-')}`.slice(0, 100);
      const csv = record.csv !== undefined && cases.length > 1 ? join(record.csv, folder) : record.csv;
      // Every policy gets the same workloads and failures.
      return runSite(setup, { policy, plugins, seed: [seed, run] }, run === 0 ? { ...record, csv } : {}, onProgress);
    };
  },
};

export function summariseRuns(input: ScenarioInput, draws: SiteRun[]): SimulationResult {
  const { name, runs, seed, policies, record } = input;
  const warnings = new Set(draws.flatMap((draw) => draw.warnings));
  const cases = listCases(input);
  const outcomes = cases.map(({ setup: { variant }, label: policy }, i) => {
    const own = draws.slice(i * runs, (i + 1) * runs);
    const outcome = { variant, policy, ...combineRuns(own) };
    const prefix = cases.length > 1 ? `${outcomeLabel(outcome)}: ` : '';
    for (const warning of serviceWarnings(outcome.totals, own)) warnings.add(prefix + warning);
    return outcome;
  });
  // With one policy, the variants are what is being compared.
  const compared = compare(outcomes, policies.length > 1 ? policies.length : outcomes.length);
  const hidden = warnings.size - MAX_WARNINGS;
  const shown = [...[...warnings].slice(0, MAX_WARNINGS), ...(hidden > 0 ? [`and ${hidden} more`] : [])];
  const result: SimulationResult = { name, runs, seed, outcomes, ...compared, warnings: shown };
  if (record.csv !== undefined) writeTables(record.csv, result);
  if (draws.length > MAX_LISTED_RUNS) for (const outcome of result.outcomes) outcome.runs = undefined;
  return result;
}

function listCases({ setups, policies }: LoadedScenario): { setup: Setup; policy: PolicyChoice; label: string }[] {
  const labels = labelPolicies(policies);
  return setups.flatMap((setup) => policies.map((policy, i) => ({ setup, policy, label: labels[i]! })));
}

/** Policies that would share a label get the options in which they differ, or else their number. */
function labelPolicies(policies: PolicyChoice[]): string[] {
  const plain = policies.map(({ name, placement, migration, control, order = 'arrival', backfill }) => {
    const queue = [order !== 'arrival' && `${order} first`, backfill && (backfill === 'easy' ? 'EASY' : 'backfill')];
    return name ?? [placement, migration, control, ...queue].filter(Boolean).join(' + ');
  });
  const detailed = policies.map(({ options = {} }, i) => {
    const namesakes = policies.filter((_, j) => plain[j] === plain[i]);
    const own = Object.entries(options).filter(([key, value]) =>
      namesakes.some((other) => other.options?.[key] !== value),
    );
    return own.length ? `${plain[i]} (${own.map(([key, value]) => `${key}=${value}`).join(', ')})` : plain[i]!;
  });
  return detailed.map((label, i) => (detailed.indexOf(label) < i ? `${label} (${i + 1})` : label));
}
