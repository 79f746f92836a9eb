import type { Controller, JobView } from '../../../core/index.js';
import { InputError } from '../../../descriptors/index.js';
import { command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { describeJob } from './job-text.js';

export const jobCommand = command()
  .argument('<id>', 'the id of a job or a pipeline')
  .action(async (id: string, options: CommonFlags) => {
    const find = async (controller: Controller): Promise<JobView | undefined> => {
      await controller.tick();
      return controller.job(id);
    };
    const job = await withController(options, find, { adopt: 'watch', timer: false });
    if (!job) throw new InputError(`there is no job "${id}"`);
    print(options, job, describeJob);
  });
