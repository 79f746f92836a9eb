import { formatDuration, formatNumber } from '../../../core/index.js';
import { asCount, subcommand, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { formatWhere } from '../jobs/cells.js';
import { orDash, table, timestamp } from '../text.js';
import { parseFilter, withFilters, type FilterOptions } from './filter.js';

const SHOWN = 50;

export const listCommand = withFilters(subcommand('list', 'list past runs, the newest first'))
  .option('--limit <n>', `how many (default: ${SHOWN}, or 100,000 with --json)`, asCount)
  .action(async (options: CommonFlags & FilterOptions & { limit?: number }) => {
    const { limit = options.json ? 100_000 : SHOWN } = options;
    const page = { ...parseFilter(options), limit: limit + 1 };
    const found = await withController(options, ({ history }) => history.list(page));
    const runs = found.slice(0, limit);
    const rows = (): string[][] =>
      runs.map((run) => [
        `${run.id}`,
        timestamp(run.endedAtS),
        run.application,
        formatWhere(run),
        orDash(run.estimate?.runtimeS.p50, formatDuration),
        formatDuration(run.runtimeS),
        orDash(run.cost, formatNumber),
        run.status,
      ]);
    const header = ['id', 'ended', 'application', 'where', 'estimate', 'runtime', 'cost', 'status'];
    print(options, runs, () => (runs.length ? table(header, rows()) : 'There are no runs.'));
    if (found.length > limit) console.error('There are more: raise --limit, or use "mapek history export".');
  });
