import { pluralize, type Controller } from '../../../core/index.js';
import { isPipeline, readJobOrPipeline } from '../../../descriptors/index.js';
import { command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { printable } from '../text.js';
import { describeSize } from './pipeline-text.js';

export const validateCommand = command()
  .argument('<file>', 'a job or a pipeline, in JSON or XML')
  .action(async (file: string, options: CommonFlags) => {
    const job = await readJobOrPipeline(file);
    const check = async (controller: Controller): Promise<{ size: number; warnings: string[]; contents: string }> => {
      if (isPipeline(job)) {
        const plan = await controller.plan(job);
        return { ...plan, size: plan.steps.length, contents: describeSize(plan) };
      }
      const plan = await controller.plan(job, { top: 1 });
      return { ...plan, contents: pluralize(plan.size, 'configuration') };
    };
    const { size, warnings, contents } = await withController(options, check);
    print(options, { valid: true, size, warnings }, () =>
      [`${file} is valid, with ${contents}.`, ...warnings.map((text) => `Warning: ${printable(text)}`)].join('\n'),
    );
  });
