import { randomUUID } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { Option } from 'commander';
import { pluralize, type History } from '../../../core/index.js';
import { exportHistory, type ExportOptions } from '../../history/index.js';
import { subcommand, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { withCounter } from '../counter.js';
import { withFilters, parseFilter, type FilterOptions } from './filter.js';

type ExportFlags = CommonFlags & FilterOptions & Pick<ExportOptions, 'format'> & { force?: boolean };

export const exportCommand = withFilters(subcommand('export', 'write runs as JSON Lines or CSV, the oldest first'))
  .argument('[file]', 'a name that ends in .gz is gzipped (default: standard output)')
  .addOption(new Option('--format <name>', '(default: csv for a .csv file, else jsonl)').choices(['jsonl', 'csv']))
  .option('--force', 'replace the file if it exists')
  .action(async (file: string | undefined, options: ExportFlags) => {
    if (file && !options.force && existsSync(file)) throw new Error(`${file} exists; add --force to replace it`);
    if (!file && options.json && options.format === 'csv') throw new Error('with --json, CSV needs a file to go to');
    const format = options.format ?? (/\.csv(\.gz)?$/i.test(file ?? '') ? 'csv' : 'jsonl');
    const chosen: ExportOptions = { ...parseFilter(options), format };

    const write = async ({ history }: { history: History }): Promise<void> => {
      if (!file) {
        const text = exportHistory(history, chosen);
        return pipeline(options.json ? asJsonArray(text) : text, process.stdout, { end: false });
      }
      let exported = 0;
      await withCounter('runs written', (show) =>
        save(file, exportHistory(history, { ...chosen, onProgress: (runs) => show((exported = runs)) })),
      );
      print(options, { exported, file, format }, () => `Wrote ${pluralize(exported, 'run')} to ${file}.`);
    };
    await withController(options, write);
  });

/** The file appears whole or not at all, so that one cut short is never taken for a backup. */
async function save(file: string, text: AsyncIterable<string>): Promise<void> {
  const partial = `${file}.${randomUUID().slice(0, 8)}.partial`;
  try {
    // Like the knowledge base, the export reveals which user ran each job.
    const stream = createWriteStream(partial, { mode: 0o600, flush: true });
    await (/\.gz$/i.test(file) ? pipeline(text, createGzip(), stream) : pipeline(text, stream));
    await rename(partial, file);
  } catch (error) {
    await rm(partial, { force: true });
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw syscall ? new Error(`cannot write ${file}: ${message.split(',')[0]}`, { cause: error }) : error;
  }
}

async function* asJsonArray(lines: AsyncIterable<string>): AsyncGenerator<string> {
  let before = '[';
  for await (const piece of lines) {
    if (!piece) continue;
    yield `${before}\n${piece.trimEnd().replaceAll('\n', ',\n')}`;
    before = ',';
  }
  yield before === '[' ? '[]\n' : '\n]\n';
}
