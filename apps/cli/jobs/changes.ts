import { asCount, asIndex, command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { table, timestamp } from '../text.js';

export const changesCommand = command()
  .option('--after <cursor>', 'the cursor of the last change that you have seen', asIndex)
  .option('--owner <name>', 'only those of this owner')
  .option('--limit <n>', 'how many (default: 1000)', asCount)
  .action(async (options: CommonFlags & { after?: number; owner?: string; limit?: number }) => {
    const { after, owner, limit } = options;
    const page = await withController(options, (controller) => controller.changes({ after, owner, limit }));
    print(options, page, ({ changes, cursor }) => {
      const rows = changes.map((c) => [`${c.cursor}`, timestamp(c.atS), c.jobId, c.owner, c.status, c.reason ?? '']);
      const list = rows.length
        ? table(['cursor', 'time', 'job', 'owner', 'status', 'reason'], rows)
        : 'There are no changes.';
      return `${list}\n\nContinue with --after ${cursor}.`;
    });
  });
