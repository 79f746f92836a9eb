import { asCount, command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';

const SHOWN = 20;

export const planCommand = command('plan', "rank a job's configurations, with reasons; runs nothing")
  .argument('<file>', 'a job, in JSON or XML')
  .option('--utility <name|formula>', "in place of the job's own: balanced, time, cost, energy or a formula")
  .option('--top <n>', `how many to rank (default: ${SHOWN}, or 50 with --json)`, asCount)
  .action(async (file: string, options: CommonOptions & { utility?: string; top?: number }) => {
    const [{ readJob }, { describePlan }] = await Promise.all([
      import('../../../descriptors/index.js'),
      import('./plan-text.js'),
    ]);
    const job = await readJob(file);
    const { utility = job.utility, top = options.json ? undefined : SHOWN } = options;
    const plan = await withController(options, (controller) => controller.plan({ ...job, utility }, { top }), {
      reads: true,
    });
    print(options, plan, describePlan);
  });
