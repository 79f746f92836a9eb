import { isPipeline, readJobOrPipeline } from '../../../descriptors/index.js';
import { asCount, command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { describePipelinePlan } from './pipeline-text.js';
import { describePlan } from './plan-text.js';

const SHOWN = 20;

export const planCommand = command()
  .argument('<file>', 'a job or a pipeline, in JSON or XML')
  .option('--utility <name|formula>', "in place of the job's own: balanced, time, cost, energy or a formula")
  .option('--top <n>', `how many to rank (default: ${SHOWN}, or 50 with --json)`, asCount)
  .action(async (file: string, options: CommonFlags & { utility?: string; top?: number }) => {
    const job = await readJobOrPipeline(file);
    const { utility = job.utility, top = options.json ? undefined : SHOWN } = options;
    if (isPipeline(job)) {
      const plan = await withController(options, (controller) => controller.plan({ ...job, utility }));
      return print(options, plan, describePipelinePlan);
    }
    const plan = await withController(options, (controller) => controller.plan({ ...job, utility }, { top }));
    print(options, plan, describePlan);
  });
