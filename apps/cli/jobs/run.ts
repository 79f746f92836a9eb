import { constants } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Controller, Event, JobView, SubmitOptions } from '../../../core/index.js';
import { isPipeline, readJobOrPipeline, type Job, type Pipeline } from '../../../descriptors/index.js';
import { asNumber, command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { describeProgress, describeResult } from './job-text.js';
import { describeSubmission, describeStepProgress } from './pipeline-text.js';

interface RunFlags extends CommonFlags {
  key?: string;
  owner?: string;
  after?: string[];
  priority?: number;
  utility?: string;
  out?: string;
}

const LOG_BYTES_SHOWN = 2000;

export const runCommand = command()
  .argument('<file>', 'a job or a pipeline, in JSON or XML')
  .option('--utility <name|formula>', "in place of the job's own")
  .option('--out <folder>', 'copy the outputs there; files of the same name are not overwritten')
  .option('--key <key>', 'running again with the same key waits for the same job')
  .option('--owner <name>', 'whose job it is')
  .option('--priority <n>', "higher goes first among the owner's waiting jobs (default: 0)", asNumber)
  .option('--after <ids...>', 'jobs that must succeed first')
  .action(async (file: string, options: RunFlags) => {
    const job = await readJobOrPipeline(file);
    const { key, owner, after, priority, utility = job.utility, out } = options;
    const work = async (controller: Controller): Promise<void> => {
      const submission = { key, owner, after, priority };
      const id = await (isPipeline(job)
        ? submitPipeline(controller, { ...job, utility }, submission)
        : submitJob(controller, { ...job, utility }, submission));
      const ended = await waitOrCancel(controller, id);
      const stream = ended.status === 'succeeded' ? 'stdout' : 'stderr';
      const log = await controller.logs(id, { stream, mostBytes: LOG_BYTES_SHOWN });
      process.exitCode = ended.status === 'succeeded' ? 0 : 1;
      const result = out ? await withOutputsIn(out, ended) : ended;
      print(options, result, () => describeResult(result, log));
    };
    await withController(options, work, { create: true, adopt: true });
  });

/** Submits a job, and prints its progress from then on. */
async function submitJob(controller: Controller, job: Job, options: SubmitOptions): Promise<string> {
  const printWith = holdEvents(controller);
  const { id } = await controller.submit(job, options);
  printWith((event) => ((event.jobId ?? id) === id ? describeProgress(event) : []));
  return id;
}

/** A pipeline that an earlier command left running is resumed. */
async function submitPipeline(controller: Controller, pipeline: Pipeline, options: SubmitOptions): Promise<string> {
  const printWith = holdEvents(controller);
  const view = await controller.submit(pipeline, { ...options, resume: true });
  console.error(describeSubmission(view));
  printWith((event) => describeStepProgress(event, view.id));
  return view.id;
}

/** Buffers events until the returned function is called with their formatter, which needs the submission's id. */
function holdEvents({ events$ }: Controller): (linesOf: (event: Event) => string[]) => void {
  const held: Event[] = [];
  const holding = events$.subscribe((event) => held.push(event));
  return (linesOf) => {
    const show = (event: Event): void => linesOf(event).forEach((line) => console.error(line));
    holding.unsubscribe();
    held.forEach(show);
    events$.subscribe(show);
  };
}

/** The first Ctrl-C cancels the job. The second exits at once, and a later command completes the cancel. */
async function waitOrCancel(controller: Controller, id: string): Promise<JobView> {
  const cancel = (): void => {
    console.error('Cancelling...');
    controller.cancel(id).catch(({ message }: Error) => console.error(message));
  };
  process.once('SIGINT', cancel);
  return controller.wait(id).finally(() => process.off('SIGINT', cancel));
}

async function withOutputsIn(folder: string, job: JobView): Promise<JobView> {
  const outputs = [];
  for (const output of job.outputs) {
    const path = join(folder, output.name);
    await mkdir(dirname(path), { recursive: true });
    try {
      await copyFile(output.path, path, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      outputs.push({ ...output, path });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      console.error(`${path} is already there, and was left as it is.`);
      process.exitCode = 1;
      outputs.push(output);
    }
  }
  return { ...job, outputs };
}
