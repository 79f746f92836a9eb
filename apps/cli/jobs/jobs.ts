import type { Controller, JobFilter, JobTotals, JobView, PipelineView } from '../../../core/index.js';
import { asCount, command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { parsePeriod, type PeriodOptions } from '../period.js';
import { describeJobs, describeTotals } from './job-text.js';

export const jobsCommand = command()
  .option('--name <text>', 'only those whose name contains this')
  .option('--application <name>', 'only those of this application')
  .option('--owner <name>', 'only those of this owner')
  .option('--status <status>', 'waiting, queued, running, unknown, succeeded, failed or cancelled')
  .option('--live', 'only those that have not ended')
  .option('--since <time>', 'only those submitted then or later, such as 2024-03-14 (UTC)')
  .option('--until <time>', 'only those submitted before then')
  .option('--limit <n>', 'how many', asCount, 50)
  .option('--totals', 'print only the counts and sums')
  .action(async (options: CommonFlags & JobFilter & PeriodOptions & { totals?: boolean }) => {
    const { name, application, owner, status, live, limit } = options;
    const filter = { name, application, owner, status, live, limit, ...parsePeriod(options) };
    const search = async (controller: Controller): Promise<[JobView[], JobTotals, PipelineView[]]> => {
      // A job that has no controller may have a newer status on its backend.
      await controller.tick();
      return Promise.all([
        controller.jobs(filter),
        controller.totals(filter),
        controller.pipelines({ owner, live: true }),
      ]);
    };
    const [jobs, totals, pipelines] = await withController(options, search, {
      adopt: 'watch',
      timer: false,
    });
    const running = pipelines.map(({ id, status }) => `\nPipeline ${id} is ${status}.`).join('');
    if (options.totals) print(options, totals, describeTotals);
    else
      print(options, jobs, () => describeJobs(jobs) + (jobs.length ? `\n\n${describeTotals(totals)}` : '') + running);
  });
