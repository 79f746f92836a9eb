import { Option } from 'commander';
import type { ReplayOptions } from '../../studies/index.js';
import { addOption, asAmount, asIndex, command, type PolicyOptions } from '../command.js';
import { configUrl } from '../config.js';
import { showSite, type OutputOptions } from './output.js';
import { withProgress } from './progress.js';

export const replayCommand = command('replay', 'run a trace of VMs or jobs through a simulated site')
  .argument('<trace>', 'a file, plain or gzipped, or a PlanetLab or Bitbrains folder')
  .option('--hosts <NxM>', 'N hosts of M cores, such as 13x24 or 4x32,8x16')
  .option('--watts <idle,...,full>', "those hosts' power (default: 12.5 to 25 W a core)", (text) =>
    text.split(',').map(asAmount),
  )
  .option('--infrastructure <file>', 'a descriptor of the site, in place of --hosts')
  .option('--placement <name>', 'the placement policy', 'best-fit')
  .option('--migration <name>', 'the migration policy (default: none)')
  .option('--option <name=value>', 'an option of the policies; may be repeated', addOption)
  .addOption(new Option('--order <order>', 'in which waiting jobs are taken').choices(['arrival', 'random', 'largest']))
  .option('--backfill', 'let a job pass one that does not fit yet')
  .option('--format <name>', 'eucalyptus, swf, gwf, planetlab, bitbrains or csv (default: by content)')
  .option('--seed <n>', 'for policies that draw (default: 1)', asIndex)
  .option('--html <file>', 'write a report with plots')
  .option('--csv <folder>', 'write the series of each host and job')
  .option('--series', 'put those series in the JSON')
  .action(async (trace: string, flags: ReplayOptions & OutputOptions & { option?: PolicyOptions }) => {
    const { replay } = await import('../../studies/index.js');
    const options = { ...flags, options: flags.option, config: configUrl(flags), timeline: flags.html !== undefined };
    await showSite(flags, await withProgress((onProgress) => replay(trace, { ...options, onProgress })));
  });
