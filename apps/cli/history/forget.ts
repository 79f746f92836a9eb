import { pluralize } from '../../../core/index.js';
import { forgetHistory } from '../../history/index.js';
import { subcommand, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { withFilters, parseFilter, type FilterOptions } from './filter.js';

export const forgetCommand = withFilters(subcommand('forget', 'delete runs, so that plans no longer learn from them'))
  .option('--all', 'every run')
  .option('--yes', 'delete them; without this they are only counted')
  .action(async (options: CommonFlags & FilterOptions & { all?: boolean; yes?: boolean }) => {
    const chosen = { ...parseFilter(options), all: options.all, dryRun: !options.yes };
    const matched = await withController(options, ({ history }) => forgetHistory(history, chosen));
    const runs = pluralize(matched, 'run');
    print(options, { matched, forgotten: options.yes ? matched : 0 }, () => {
      if (matched === 0) return 'No run matches.';
      return options.yes ? `Forgot ${runs}.` : `This would forget ${runs} for good. Add --yes to do it.`;
    });
  });
