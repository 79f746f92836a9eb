import { replay, type ReplayOptions } from '../../studies/site/replay.js';
import { addOption, asAmount, asIndex, command, type PolicyOptions } from '../command.js';
import { configUrl } from '../config.js';
import { checkOutput, showSite, type OutputOptions } from './output.js';
import { withProgress } from './progress.js';

export const replayCommand = command()
  .argument('<trace>', 'a file, plain or gzipped, or a PlanetLab or Bitbrains folder')
  .option('--hosts <NxM>', 'N hosts of M cores, such as 13x24 or 4x32,8x16')
  .option('--watts <idle,...,full>', "those hosts' power (default: 12.5 to 25 W a core)", (text) =>
    text.split(',').map(asAmount),
  )
  .option('--infrastructure <file>', 'a descriptor of the site, in place of --hosts')
  .option('--placement <name>', 'the placement policy', 'best-fit')
  .option('--migration <name>', 'the migration policy (default: none)')
  .option('--option <name=value>', 'an option of the policies; may be repeated', addOption)
  .option('--control <name>', 'the control policy (default: none)')
  .option('--order <name>', "of the queue: arrival, random, largest, shortest or a plugin's (default: arrival)")
  .option('--backfill', 'let any job pass one that does not fit yet')
  .option('--easy', 'EASY backfilling: let a job pass only if the first in the queue is not delayed')
  .option('--load-scale <factor>', 'multiply the rate of arrivals', asAmount)
  .option('--format <name>', 'a reader of traces or job logs; see docs/traces.md (default: by content)')
  .option('--seed <n>', 'for policies that draw (default: 1)', asIndex)
  .option('--html <file>', 'write a report with plots')
  .option('--csv <folder>', 'write the series of each host and job')
  .option('--series', 'put those series in the JSON')
  .action(async (trace: string, flags: ReplayOptions & OutputOptions & { option?: PolicyOptions; easy?: boolean }) => {
    checkOutput(flags);
    const options = { ...flags, options: flags.option, config: configUrl(flags), timeline: flags.html !== undefined };
    const backfill = flags.easy ? 'easy' : flags.backfill;
    await showSite(flags, await withProgress((onProgress) => replay(trace, { ...options, backfill, onProgress })));
  });
