import { asCount, command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';

const SHOWN = 20;

export const planCommand = command('plan', "rank a job's configurations, with reasons; runs nothing")
  .argument('<file>', 'a job or a pipeline, in JSON or XML')
  .option('--utility <name|formula>', "in place of the job's own: balanced, time, cost, energy or a formula")
  .option('--top <n>', `how many to rank (default: ${SHOWN}, or 50 with --json)`, asCount)
  .action(async (file: string, options: CommonOptions & { utility?: string; top?: number }) => {
    const [{ isPipeline, readJobOrPipeline }, { describePlan }] = await Promise.all([
      import('../../../descriptors/index.js'),
      import('./plan-text.js'),
    ]);
    const job = await readJobOrPipeline(file);
    const { utility = job.utility, top = options.json ? undefined : SHOWN } = options;
    if (isPipeline(job)) {
      const plan = await withController(options, (controller) => controller.plan({ ...job, utility }), { reads: true });
      return print(options, plan, (await import('./pipeline-text.js')).describePipelinePlan);
    }
    const plan = await withController(options, (controller) => controller.plan({ ...job, utility }, { top }), {
      reads: true,
    });
    print(options, plan, describePlan);
  });
