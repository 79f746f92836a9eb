// The 206 real runs of OMSSA that Bertot, Genaud and Gossa published, and forecasts scored against them.
import { readFileSync } from 'node:fs';
import { seededRandom } from 'mapek/plugin';
import { forecast, loadWorkflow } from 'mapek/simulator';
import { dataPath } from './data.js';

export const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;

export async function omssaRuns(strategy) {
  const path = (name) => dataPath('workflows', 'schlouder', name);
  const rows = readFileSync(path('measured.csv'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(','));
  const runs = rows
    .filter((row) => row[1] === strategy)
    .map(async ([name, , makespanS, btus]) => ({
      workflow: await loadWorkflow(path(`${name}.tasks`)),
      makespanS: Number(makespanS),
      btus: Number(btus),
    }));
  return Promise.all(runs);
}

/** The share of `runs` in the 95% interval, and Gneiting and Raftery's interval score, in which less is better. */
export function score({ p025, p975 }, runs) {
  const misses = runs.map(({ makespanS }) => Math.max(p025 - makespanS, makespanS - p975, 0));
  return { held: mean(misses.map((miss) => +(miss === 0))), scoreS: p975 - p025 + (2 / 0.05) * mean(misses) };
}

/** Learns from 20 of the runs and scores on the others, for each of `splits` seeded splits. */
export async function heldOut(runs, options, splits = 100) {
  const scores = [];
  for (let seed = 1; seed <= splits; seed++) {
    const random = seededRandom('split', seed);
    const order = runs
      .map((run) => [random(), run])
      .sort(([a], [b]) => a - b)
      .map(([, run]) => run);
    const seen = order.slice(0, 20).map(({ workflow }) => workflow);
    const { makespanS, perturbation } = await forecast(seen, { ...options, seed });
    scores.push({ ...score(makespanS, order.slice(20)), perturbation });
  }
  return Object.fromEntries(Object.keys(scores[0]).map((key) => [key, mean(scores.map((each) => each[key]))]));
}
