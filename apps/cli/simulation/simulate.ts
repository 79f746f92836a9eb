import { jobFileKind, jobStreamKind, readDescriptor, workflowKind, type Job } from '../../../descriptors/index.js';
import type { SimulateOptions, SimulationResult } from '../../studies/index.js';
import { simulateOn } from '../../studies/runner/sweep.js';
import { simulate } from '../../studies/site/simulate.js';
import { asCount, asIndex, command } from '../command.js';
import { configUrl } from '../config.js';
import { withController } from '../controller.js';
import { checkOutput, showSite, type OutputOptions } from './output.js';
import { withProgress } from './progress.js';

type SimulateFlags = SimulateOptions & OutputOptions & { on?: string; parts?: number };

export const simulateCommand = command()
  .argument('<scenario>', 'a JSON or XML file; for a job see dry-run, and for a stream of jobs rehearse')
  .option('--runs <n>', "runs of each policy (default: the scenario's, or 1)", asCount)
  .option('--seed <n>', "(default: the scenario's, or 1)", asIndex)
  .option('--threads <n>', '(default: all cores, if the work is long)', asCount)
  .option('--on <file>', "run it as a parameter study on this job file's resources")
  .option('--parts <n>', "of that study (default: the planner's choice)", asCount)
  .option('--html <file>', 'write a report with plots')
  .option('--each-run', 'print the totals of each run too')
  .option('--csv <folder>', "write each run's totals, the differences, and the series of each policy's first run")
  .option('--series', 'put those series in the JSON')
  .action(async (scenario: string, flags: SimulateFlags) => {
    checkOutput(flags);
    const options = { ...flags, config: configUrl(flags), timeline: flags.html !== undefined };
    if (flags.on === undefined && flags.parts) throw new Error('--parts is for --on');
    const running =
      flags.on === undefined
        ? withProgress((onProgress) => simulate(scenario, { ...options, onProgress }))
        : runAsJob(scenario, flags.on, flags, options);
    const result = await running.catch(async (error: unknown) => {
      throw (await wrongCommandError(scenario)) ?? error;
    });
    await showSite(flags, result);
  });

async function runAsJob(
  scenario: string,
  file: string,
  flags: SimulateFlags,
  options: SimulateFlags,
): Promise<SimulationResult> {
  if (flags.csv !== undefined) throw new Error('--csv cannot be used with --on; --series brings the same rows back');
  const { application, include, resources, ...rest } = (await readDescriptor(file, jobFileKind)).value;
  if (!resources || application || include)
    throw new Error(`${file}: it must have resources, and no application or include`);
  const job: Omit<Job, 'application'> = { ...rest, resources };
  const isLocal = resources.every(({ backend }) => backend === 'local');
  const interruption = new AbortController();
  process.once('SIGINT', () => interruption.abort(new Error('The sweep was cancelled.')));
  const sweep = { job, command: isLocal ? process.argv.slice(0, 2) : undefined, signal: interruption.signal };
  return withController(flags, (controller) => simulateOn(controller, scenario, { ...options, ...sweep }), {
    create: true,
  });
}

/** Names the right command, if `file` is a descriptor of another kind. */
async function wrongCommandError(file: string): Promise<Error | undefined> {
  const others = [
    [jobStreamKind, ['jobs', 'history'], 'a stream of jobs', 'rehearse'],
    [jobFileKind, ['application', 'include'], 'a job', 'dry-run'],
    [workflowKind, ['tasks'], 'a workflow', 'forecast'],
  ] as const;
  for (const [kind, keys, noun, name] of others) {
    const { value = {} } = await readDescriptor<(typeof kind)['schema']>(file, kind).catch(() => ({ value: {} }));
    if (keys.some((key) => key in value)) return new Error(`${file}: this is ${noun}; use "mapek ${name}"`);
  }
  return undefined;
}
