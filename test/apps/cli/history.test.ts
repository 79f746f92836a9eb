import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mapek } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';

const RUNS = 'application,nodes,runtimeS,end\nsort,1,80,2024-01-01\nsort,2,42,2024-02-01\nsort,4,x,2024-03-01\n';

test('a history is imported, backtested, moved and forgotten', { timeout: 60_000 }, async () => {
  const cwd = scratch({ 'runs.csv': RUNS });
  const run = (line) => mapek(line.split(' '), { cwd });

  expect((await run('history import runs.csv --dry-run')).stdout).toContain('Would import 2 runs');
  expect(readdirSync(cwd)).toEqual(['runs.csv']);

  const first = await run('history import runs.csv --json');
  expect(first).toMatchObject({ code: 0, json: { imported: 2, skipped: 1 } });
  expect(first.stderr).toContain('runs.csv:4: runtimeS: "x" is not a number');

  expect((await run('backtest --json --report out.html')).json.applications).toMatchObject([{ predicted: 1 }]);
  expect(readFileSync(join(cwd, 'out.html'), 'utf8')).toContain('<svg');

  expect((await run('history export runs.csv')).stderr).toContain('--force');
  expect((await run('history export all.csv.gz --json')).json).toMatchObject({ exported: 2, format: 'csv' });
  expect((await run('history import all.csv.gz --knowledge other.db')).stdout).toContain('Imported 2 runs');

  expect((await run('history forget --all --json')).json).toEqual({ matched: 2, forgotten: 0 });
  expect((await run('history forget --until 2024-01-15 --yes')).stdout).toBe('Forgot 1 run.\n');
  expect((await run('history export --json')).json).toMatchObject([{ runtimeS: 42 }]);
});
