import type { Controller, QuotaStatus, UsageReport, UsageFilter, UsageGroup } from '../../../core/index.js';
import { usageCsv } from '../../report/usage-csv.js';
import { command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { parsePeriod, type PeriodOptions } from '../period.js';
import { describeUsage } from './usage-text.js';

type UsageFlags = CommonFlags & UsageFilter & PeriodOptions & { by: string; csv?: boolean };

export const usageCommand = command()
  .option('--owner <name>', "only this owner's, with the owner's quotas")
  .option('--application <name>', 'only that of this application')
  .option('--resource <name>', 'only that on this resource')
  .option('--since <time>', 'only attempts that ended then or later, such as 2024-03-01 (UTC)')
  .option('--until <time>', 'only those that ended before then')
  .option('--by <groups>', 'any of owner, application, resource, day and month, with commas', 'owner')
  .option('--csv', 'print CSV')
  .action(async (options: UsageFlags) => {
    const { owner, application, resource } = options;
    const by = options.by
      .split(',')
      .map((group) => group.trim().toLowerCase())
      .filter(Boolean) as UsageGroup[];
    const query = { owner, application, resource, by, ...parsePeriod(options) };
    const read = async (controller: Controller): Promise<UsageReport & { quotas: QuotaStatus[] }> => ({
      ...(await controller.usage(query)),
      quotas: owner === undefined ? [] : await controller.quotas(owner),
    });
    const usage = await withController(options, read);
    if (options.csv) process.stdout.write(usageCsv(usage, by));
    else print(options, usage, () => describeUsage(usage, by));
  });
