import { join } from 'node:path';
import { makePolicies, seededRandom } from '../../../core/index.js';
import { InputError, loadScenario, MAX_RUNS, scenarioSchema, validate } from '../../../descriptors/index.js';
import type { LoadedScenario, PolicyChoice, Scenario, Setup } from '../../../descriptors/index.js';
import type { Keep } from '../../../plugins/simulator/site/recording.js';
import { runSite, type Details, type SiteRun } from '../../../plugins/simulator/site/run.js';
import type { Totals } from '../../../plugins/simulator/site/totals.js';
import type { StudyKind } from '../runner/study.js';
import { drawAll, type StudyOptions } from '../runner/threads.js';
import { summarise, type Summary } from '../summary.js';

export interface SimulateOptions extends StudyOptions, Keep {
  /** Each replaces the scenario's own. */
  runs?: number;
  seed?: number;
  policies?: PolicyChoice[];
}

/** One policy on one variant. Its details are those of its first run. */
export interface Outcome extends Details {
  variant?: string;
  policy: string;
  /** The means over its runs. */
  totals: Totals;
  /** With more than one run. */
  spread?: Record<keyof Totals, Summary>;
}

export interface SimulationResult {
  name?: string;
  runs: number;
  seed: number;
  outcomes: Outcome[];
  warnings: string[];
}

export type ScenarioInput = LoadedScenario & { keep: Keep };

/** Simulates each of a scenario's policies on each of its variants. `scenario` is a JSON or XML file, or an object. */
export async function simulate(scenario: string | Scenario, options: SimulateOptions = {}): Promise<SimulationResult> {
  const input = await scenarioInput(scenario, options);
  return conclude(input, await drawAll(scenarioStudy, input, options));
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
    keep: { timeline, series, csv },
  };
  if (scenarioStudy.drawsIn(input) <= MAX_RUNS) return input;
  throw new InputError(`variants × policies × runs is more than the limit of ${MAX_RUNS.toLocaleString('en')}`);
}

export const scenarioStudy: StudyKind<ScenarioInput, SiteRun> = {
  name: 'scenario',

  drawsIn: ({ setups, policies, runs }) => setups.length * policies.length * runs,

  prepare(input, { plugins, onProgress }) {
    const { runs, seed, keep } = input;
    const cases = casesOf(input);
    // A misspelt policy is refused before the others have run.
    for (const policy of input.policies) makePolicies(policy, plugins, seededRandom(seed));
    return (index) => {
      const [number, run] = [Math.floor(index / runs), index % runs];
      const { setup, policy, label } = cases[number]!;
      const folder = `${number + 1}-${[setup.variant, label]
        .filter(Boolean)
        .join('-')
        .replace(/[^\w.]+/g, '-')}`.slice(0, 100);
      const csv = keep.csv !== undefined && cases.length > 1 ? join(keep.csv, folder) : keep.csv;
      // Every policy meets the same workloads and failures.
      return runSite(setup, { policy, plugins, seed: [seed, run] }, run === 0 ? { ...keep, csv } : {}, onProgress);
    };
  },
};

export function conclude(input: ScenarioInput, draws: SiteRun[]): SimulationResult {
  const { name, runs, seed } = input;
  const outcomes = casesOf(input).map(({ setup, label }, i): Outcome => {
    const own = draws.slice(i * runs, (i + 1) * runs);
    const { totals, warnings, ...details } = own[0]!;
    const keys = Object.keys(totals) as (keyof Totals)[];
    const spreads = keys.map((key) => [key, summarise(own.map((run) => run.totals[key]))] as const);
    return {
      variant: setup.variant,
      policy: label,
      totals: { ...totals, ...Object.fromEntries(spreads.map(([key, { mean }]) => [key, mean])) },
      spread: runs > 1 ? (Object.fromEntries(spreads) as Outcome['spread']) : undefined,
      ...details,
    };
  });
  const warnings = [...new Set(draws.flatMap((draw) => draw.warnings))].slice(0, 20);
  return { name, runs, seed, outcomes, warnings };
}

function casesOf({ setups, policies }: LoadedScenario): { setup: Setup; policy: PolicyChoice; label: string }[] {
  const taken = new Set<string>();
  const labelled = policies.map((policy, i) => {
    const { name, placement, migration, order, backfill } = policy;
    const words = [placement, migration, order && order !== 'arrival' && `${order} first`, backfill && 'backfill'];
    const wanted = name ?? words.filter(Boolean).join(' + ');
    const label = taken.has(wanted) ? `${wanted} (${i + 1})` : wanted;
    taken.add(label);
    return { policy, label };
  });
  return setups.flatMap((setup) => labelled.map((choice) => ({ setup, ...choice })));
}
