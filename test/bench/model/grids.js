// The public measurements in runs/ of MAPEK_DATA, as jobs and their runs.
import { readFileSync } from 'node:fs';
import { createController } from 'mapek';
import { dataPath } from '../../support/data.js';

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return [...groups.values()];
}

export async function knowing(runs, work) {
  const controller = await createController({ knowledge: ':memory:' });
  await controller.record(runs.map(({ record }) => record));
  return work(controller).finally(() => controller.close());
}

const parsed = (cell) => (Number.isFinite(Number(cell)) ? Number(cell) : cell);
const choiceOf = (values) => ({ values: [...new Set(values)].sort((a, b) => (a < b ? -1 : 1)) });

/** One run a row. Repeats of an experiment share their `cell`. */
export function runsIn(set) {
  const [head, ...lines] = readFileSync(dataPath('runs', `${set}.csv`), 'utf8')
    .trim()
    .split('\n');
  const names = head.split(',');
  const rows = lines.map((line) => {
    const cells = line.split(',');
    const row = { input: {}, config: {}, cell: cells.slice(0, names.indexOf('nodes') + 1).join() };
    names.forEach((name, i) => {
      const [layer, key] = name.split('.');
      if (cells[i] !== '') (key ? row[layer] : row)[key ?? name] = parsed(cells[i]);
    });
    return row;
  });
  const jobs = new Map();
  for (const workload of grouped(rows, (row) => JSON.stringify([row.application, row.input]))) {
    const job = jobFor(workload);
    for (const row of workload) jobs.set(row, job);
  }
  return rows.map((row) => {
    const { application, cell, resource, nodes, config, pricePerHour, runtimeS, status, cpuS, peakMemoryGib } = row;
    const record = {
      job: jobs.get(row),
      configuration: { resource, parameters: { nodes, ...config } },
      runtimeS,
      status,
      cpuS,
      peakMemoryGib,
    };
    return {
      application,
      cell,
      record,
      runtimeS,
      cost: (nodes * pricePerHour * runtimeS) / 3600,
      isDone: status === 'succeeded',
    };
  });
}

function jobFor(rows) {
  const [{ application: name, input, config }] = rows;
  const parameters = { ...input };
  for (const key in config) parameters[key] = choiceOf(rows.map((row) => row.config[key]));
  const resources = grouped(rows, (row) => row.resource).map((here) => {
    const node = Object.entries(here[0]).filter(([key]) => ['vcpus', 'memoryGib', 'pricePerHour'].includes(key));
    return {
      name: here[0].resource,
      parameters: { nodes: choiceOf(here.map((row) => row.nodes)), ...Object.fromEntries(node) },
    };
  });
  return { application: { name, parameters }, resources: resources.sort((a, b) => (a.name < b.name ? -1 : 1)) };
}
