import type { LogOptions } from '../../../core/index.js';
import { asCount, asIndex, command, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';

export const logsCommand = command()
  .argument('<id>', "the job's id")
  .option('--stderr', 'print its standard error instead')
  .option('--part <n>', 'of this part (default: the first that did not succeed)', asIndex)
  .option('--attempt <n>', 'of this attempt (default: the latest)', asCount)
  .option('--bytes <n>', 'how much of the end', asCount, 2 ** 26)
  .action(async (id: string, options: CommonFlags & LogOptions & { stderr?: boolean; bytes: number }) => {
    const { part, attempt, bytes: mostBytes } = options;
    const stream = options.stderr ? 'stderr' : 'stdout';
    const text = await withController(options, (controller) =>
      controller.logs(id, { stream, part, attempt, mostBytes }),
    );
    process.stdout.write(options.json ? `${JSON.stringify({ id, stream, text }, null, 2)}\n` : text);
  });
