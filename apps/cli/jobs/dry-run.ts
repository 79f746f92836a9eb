import type { DryRunOptions } from '../../../core/index.js';
import { isPipeline, readJobOrPipeline } from '../../../descriptors/index.js';
import { asCount, command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { describeDryRun } from './dry-run-text.js';
import { describePipelinePlan } from './pipeline-text.js';

export const dryRunCommand = command()
  .argument('<file>', 'a job or a pipeline, in JSON or XML')
  .option('--utility <name|formula>', "in place of the job's own")
  .option('--top <n>', 'how many candidates (default: 5)', asCount)
  .option('--draws <n>', 'how many times each (default: 500)', asCount)
  .action(async (file: string, options: CommonFlags & DryRunOptions & { utility?: string }) => {
    const job = await readJobOrPipeline(file);
    const { utility = job.utility, top, draws } = options;
    if (isPipeline(job)) {
      const result = await withController(options, (controller) => controller.dryRun({ ...job, utility }, { draws }));
      return print(options, result, describePipelinePlan);
    }
    const result = await withController(options, (controller) =>
      controller.dryRun({ ...job, utility }, { top, draws }),
    );
    print(options, result, describeDryRun);
  });
