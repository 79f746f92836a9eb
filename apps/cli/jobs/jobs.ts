import type { Controller, JobFilter, JobView } from '../../../core/index.js';
import { asCount, command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';

export const jobsCommand = command('jobs', 'list jobs, the newest first')
  .option('--owner <name>', 'only those of this owner')
  .option('--status <status>', 'waiting, queued, running, unknown, succeeded, failed or cancelled')
  .option('--live', 'only those that have not ended')
  .option('--limit <n>', 'how many', asCount, 50)
  .action(async (options: CommonOptions & JobFilter) => {
    const { describeJobs } = await import('./job-text.js');
    const { owner, status, live, limit } = options;
    const list = async (controller: Controller): Promise<JobView[]> => {
      // Jobs that have no controller may have moved on since anyone looked.
      await controller.tick();
      return controller.jobs({ owner, status, live, limit });
    };
    print(options, await withController(options, list, { reads: true, adopt: 'watch', timer: false }), describeJobs);
  });
