import { describeConfiguration, formatDuration, formatNumber } from '../../../core/index.js';
import { asCount, subcommand, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';
import { table, timestamp } from '../text.js';
import { parseFilter, withFilters, type FilterOptions } from './filter.js';

const SHOWN = 50;

export const listCommand = withFilters(subcommand('list', 'list past runs, the newest first'))
  .option('--limit <n>', `how many (default: ${SHOWN}, or 100,000 with --json)`, asCount)
  .action(async (options: CommonOptions & FilterOptions & { limit?: number }) => {
    const { limit = options.json ? 100_000 : SHOWN } = options;
    const page = { ...(await parseFilter(options)), limit: limit + 1 };
    const found = await withController(options, ({ history }) => history.list(page), { reads: true });
    const runs = found.slice(0, limit);
    const rows = (): string[][] =>
      runs.map((run) => [
        `${run.id}`,
        timestamp(run.endedAtS),
        run.application,
        describeConfiguration(run, ['nodes', 'vcpus', 'splits']),
        run.estimate ? formatDuration(run.estimate.runtimeS.p50) : '-',
        formatDuration(run.runtimeS),
        run.cost === undefined ? '-' : formatNumber(run.cost),
        run.status,
      ]);
    const header = ['id', 'ended', 'application', 'where', 'estimate', 'runtime', 'cost', 'status'];
    print(options, runs, () => (runs.length ? table(header, rows()) : 'There are no runs.'));
    if (found.length > limit) console.error('There are more: raise --limit, or use "mapek history export".');
  });
