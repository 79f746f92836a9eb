// Runs the benchmarks named on the command line, or all, each in a process of its own.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.bench\.js$/.exec(file)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;
for (const name of chosen) {
  if (!all.includes(name)) throw new Error(`There is no benchmark "${name}". Choose from ${all.join(', ')}.`);
  console.log(`\n### ${name}\n\n| What | Measured | Target |\n|---|---|---|`);
  const { status } = spawnSync(process.execPath, [join(import.meta.dirname, `${name}.bench.js`)], { stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
