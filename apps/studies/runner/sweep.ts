import { constants } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { Controller, JobView, Plugin } from '../../../core/index.js';
import { openTrace } from '../../../plugins/readers/index.js';
import type { Job, Scenario } from '../../../descriptors/index.js';
import { writeOutput } from '../../report/index.js';
import { summariseRuns, scenarioInput, scenarioStudy } from '../site/simulate.js';
import type { SimulationResult } from '../site/outcome.js';
import type { ScenarioInput, SimulateOptions } from '../site/simulate.js';
import type { SiteRun } from '../../../plugins/simulator/site/run.js';
import { configPath, loadPlugins } from './config.js';
import { splitRange, type DrawRange } from './study.js';
import { drawAll, type StudyOptions } from './threads.js';

/** The controller partitions up to this many range files among the parts. */
const MAX_RANGES = 1024;
const MAX_PLANNED_PARTS = 64;
const SIMULATOR_PARTS = ['placements', 'migrations', 'orders', 'controls', 'readers'] as const;
const LOG_BYTES = 2000;

export interface SweepOptions extends Omit<SimulateOptions, 'plugins' | 'csv' | 'onProgress'> {
  /** A job without its application: the resources, and any utility, budget or deadline. */
  job: Omit<Job, 'application'>;
  /** By default the planner chooses. */
  parts?: number;
  /** The command that starts this version of mapek on a node. */
  command?: string[];
  /** The folder that holds the job's inputs while it runs. */
  folder?: string;
}

interface SweepInput {
  input: ScenarioInput;
  config?: string;
}

/** A part's output file: consecutive draws, of which the first has the index `from`. */
interface PartOutput {
  from: number;
  draws: SiteRun[];
}

/** Runs a scenario as a parameter study on a controller's backends. The result is that of `simulate`. */
export async function simulateOn(
  controller: Controller,
  scenario: string | Scenario,
  options: SweepOptions,
): Promise<SimulationResult> {
  const input = await scenarioInput(scenario, { ...options, csv: undefined });
  const plugins = await loadPlugins(options.config);
  // Refuses a misspelt policy before anything is paid for.
  scenarioStudy.prepare(input, { plugins, onProgress() {} });
  const needsConfig = plugins.slice(1).some((plugin) => SIMULATOR_PARTS.some((key) => plugin[key]));

  const { folder = '.mapek' } = options;
  await mkdir(folder, { recursive: true });
  const directory = resolve(await mkdtemp(join(folder, 'sweep-')));
  try {
    const { packed, copies } = await packTraces(directory, input, plugins);
    const study: SweepInput = { input: packed, config: needsConfig ? configPath(options.config!) : undefined };
    const ranges = splitRange(scenarioStudy.drawsIn(input), MAX_RANGES);
    writeOutput(join(directory, 'study', 'study.json'), JSON.stringify(study));
    for (const [i, range] of ranges.entries())
      writeOutput(join(directory, 'ranges', `${i}.json`), JSON.stringify(range));

    const job = { ...options.job, directory, application: sweepApplication(ranges.length, options) };
    const { outputs } = await runJob(controller, job, options.signal);
    const parts = await Promise.all(outputs.map(({ path }) => readJson<PartOutput>(path)));
    const draws = parts.sort((a, b) => a.from - b.from).flatMap((part) => part.draws);
    if (draws.length !== ranges.at(-1)!.to) throw new Error(`Only ${draws.length} of the sweep's runs came back.`);
    const result = summariseRuns(input, draws);
    const restored = (text: string): string =>
      [...copies].reduce((now, [file, copy]) => now.replaceAll(copy, () => file), text);
    return { ...result, warnings: result.warnings.map(restored) };
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

/** One part's work, in the folder that its inputs were staged to. */
export async function simulatePart(rangeFiles: string[], out: string, options: StudyOptions): Promise<void> {
  const { input, config } = await readJson<SweepInput>(join('study', 'study.json'));
  const [first, last] = await Promise.all([
    readJson<DrawRange>(rangeFiles[0]!),
    readJson<DrawRange>(rangeFiles.at(-1)!),
  ]);
  const draws = await drawAll(scenarioStudy, input, { ...options, config }, { from: first.from, to: last.to });
  writeOutput(out, JSON.stringify({ from: first.from, draws } satisfies PartOutput));
}

const readJson = async <T>(file: string): Promise<T> => JSON.parse(await readFile(file, 'utf8')) as T;

async function packTraces(
  directory: string,
  input: ScenarioInput,
  plugins: readonly Plugin[],
): Promise<{ packed: ScenarioInput; copies: Map<string, string> }> {
  const traces = input.setups.flatMap(({ workload }) => workload.traces ?? []);
  const formats = new Map(traces.map(({ file, format }) => [file, format]));
  const copies = new Map([...formats.keys()].map((file, i) => [file, `study/trace-${i}/${basename(file)}`]));
  for (const [file, copy] of copies) {
    await openTrace(file, formats.get(file), { plugins });
    await cp(file, join(directory, copy), { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE });
  }
  const setups = input.setups.map(({ workload, ...setup }) => ({
    ...setup,
    workload: { ...workload, traces: workload.traces?.map((trace) => ({ ...trace, file: copies.get(trace.file)! })) },
  }));
  return { packed: { ...input, setups }, copies };
}

function sweepApplication(ranges: number, { parts, threads, command = ['mapek'] }: SweepOptions): Job['application'] {
  const most = Math.min(ranges, MAX_PLANNED_PARTS);
  const powers = Array.from({ length: Math.ceil(Math.log2(most)) }, (_, i) => 2 ** i);
  const flags = ['--out', 'draws-${part}.json', ...(threads ? ['--threads', `${threads}`] : [])];
  return {
    name: 'mapek-sweep',
    command: [...command, 'simulate-part', ...flags, '${ranges}'],
    inputs: { study: 'study', ranges: 'ranges' },
    outputs: ['draws-*.json'],
    split: { over: 'ranges', parts: parts ? Math.min(parts, ranges) : { values: [...powers, most] } },
  };
}

async function runJob(controller: Controller, job: Job, signal: AbortSignal | undefined): Promise<JobView> {
  signal?.throwIfAborted();
  const { id } = await controller.submit(job);
  // A cancellation that fails leaves the job to end by itself, which `wait` reports.
  const cancel = (): void => void controller.cancel(id).catch(() => {});
  if (signal?.aborted) cancel();
  signal?.addEventListener('abort', cancel);
  const ended = await controller.wait(id).finally(() => signal?.removeEventListener('abort', cancel));
  if (ended.status === 'succeeded') return ended;
  signal?.throwIfAborted();
  const log = await controller.logs(id, { stream: 'stderr', mostBytes: LOG_BYTES });
  throw new Error(
    [`The sweep's job ${id} ended as ${ended.status}.`, ended.reason, log.trim()].filter(Boolean).join('\n'),
  );
}
