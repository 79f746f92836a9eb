import type { DryRunOptions } from '../../../core/index.js';
import { asCount, command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';

export const dryRunCommand = command('dry-run', "simulate a job's leading candidates many times; runs nothing")
  .argument('<file>', 'a job or a pipeline, in JSON or XML')
  .option('--utility <name|formula>', "in place of the job's own")
  .option('--top <n>', 'how many candidates (default: 5)', asCount)
  .option('--draws <n>', 'how many times each (default: 500)', asCount)
  .action(async (file: string, options: CommonOptions & DryRunOptions & { utility?: string }) => {
    const [{ isPipeline, readJobOrPipeline }, { describeDryRun }] = await Promise.all([
      import('../../../descriptors/index.js'),
      import('./dry-run-text.js'),
    ]);
    const job = await readJobOrPipeline(file);
    const { utility = job.utility, top, draws } = options;
    if (isPipeline(job)) {
      const result = await withController(options, (controller) => controller.dryRun({ ...job, utility }, { draws }), {
        reads: true,
      });
      return print(options, result, (await import('./pipeline-text.js')).describePipelinePlan);
    }
    const result = await withController(
      options,
      (controller) => controller.dryRun({ ...job, utility }, { top, draws }),
      { reads: true },
    );
    print(options, result, describeDryRun);
  });
