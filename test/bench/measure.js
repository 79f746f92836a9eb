// What the benchmarks share. A benchmark is a NAME.bench.js that calls `report` for each figure.
import { spawnSync } from 'node:child_process';
import { CLI } from '../support/cli.js';

/** The median of `times` runs of `work`, in milliseconds. */
export async function medianMs(work, times = 5) {
  const samples = [];
  for (let i = 0; i < times; i++) {
    const start = performance.now();
    await work(i);
    samples.push(performance.now() - start);
  }
  return samples.sort((a, b) => a - b)[Math.floor(times / 2)];
}

/** The mean CPU time of `times` runs of `work`, over all threads, in milliseconds. */
export async function cpuMs(work, times) {
  const before = process.cpuUsage();
  for (let i = 0; i < times; i++) await work(i);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / times;
}

const PRINT_USAGE =
  'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

/** Runs `mapek` as a process of its own, and gives its output, CPU time and peak memory. */
export function runCommand(args, cwd) {
  const options = { cwd, encoding: 'utf8', maxBuffer: 2 ** 30 };
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--import', PRINT_USAGE, CLI, ...args], options);
  if (status !== 0) throw new Error(`mapek ${args.join(' ')}: ${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return { stdout, cpuMs: (userCPUTime + systemCPUTime) / 1000, peakMb: maxRSS / 1024 };
}

export const peakMb = () => process.resourceUsage().maxRSS / 1024;

/** Prints one row of a Markdown table. */
export function report(what, figure, unit, target = '') {
  console.log(`| ${what} | ${Number(figure.toPrecision(3)).toLocaleString('en')} ${unit} | ${target} |`);
}
