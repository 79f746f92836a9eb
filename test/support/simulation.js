import { simulate } from 'mapek/simulator';
import { expect } from 'vitest';

export const near = (value) => expect.closeTo(value, 6);

/** Simulates one run. `at` gives the times of an event by name. */
export async function run(hosts, workload, { site, policy = { placement: 'first-fit' }, plugin, ...settings } = {}) {
  const scenario = { infrastructure: { hosts, ...site }, workload, policies: [policy], ...settings };
  const plugins = plugin ? [{ name: 'test', ...plugin }] : [];
  const { outcomes, warnings } = await simulate(scenario, { series: true, plugins });
  const [{ totals, series }] = outcomes;
  const rows = (event) => series.jobs.filter((row) => row.event === event);
  const at = (event) => Object.fromEntries(rows(event).map(({ name, atS }) => [name, atS]));
  return { ...totals, series, warnings, rows, at };
}
