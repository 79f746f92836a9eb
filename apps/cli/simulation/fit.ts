import { existsSync } from 'node:fs';
import { fit, fitReport, fitTables, writeSynthetic, type FitOptions } from '../../studies/index.js';
import { asCount, asIndex, command } from '../command.js';
import { configuredPlugins } from '../config.js';
import { table } from '../text.js';
import { checkOutput, show, type OutputOptions } from './output.js';

type FitFlags = FitOptions & OutputOptions & { out?: string; count?: number; seed?: number };

export const fitCommand = command()
  .argument('<trace...>', 'one or more, which are taken together')
  .option('--format <name>', 'a reader of traces or job logs; see docs/traces.md (default: by content)')
  .option('--html <file>', 'write a report with plots')
  .option('--out <file>', 'write a synthetic CSV trace, drawn from the nearest fits, to a new file')
  .option('--count <n>', 'of its jobs or VMs (default: as many as were read)', asCount)
  .option('--seed <n>', 'for its draws (default: 1)', asIndex)
  .action(async (traces: string[], flags: FitFlags) => {
    checkOutput(flags);
    const { format, html, out, count, seed } = flags;
    if (out === undefined && (count ?? seed) !== undefined) throw new Error('--count and --seed are for --out');
    // An earlier synthetic trace may be one of the inputs, so not even that is replaced.
    if (out !== undefined && existsSync(out)) throw new Error(`${out}: it is already there; name a new file`);
    const result = await fit(traces, { format, plugins: await configuredPlugins(flags), curves: html !== undefined });
    const { synthetic } = result;
    if (out !== undefined) await writeSynthetic(out, { ...synthetic, count: count ?? synthetic.count }, seed);
    const tables = fitTables(result).map(({ title, header, rows }) => `${title}\n${table(header, rows)}`);
    await show(
      flags,
      result,
      () => tables.join('\n\n'),
      () => fitReport(result),
    );
  });
