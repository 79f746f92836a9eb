import { readJobStream } from '../../../descriptors/index.js';
import { rehearse } from '../../studies/rehearsal/index.js';
import { asIndex, command, print, type CommonFlags } from '../command.js';
import { loadConfig } from '../config.js';
import { withController } from '../controller.js';
import { describeRehearsal } from './rehearsal-text.js';

export const rehearseCommand = command()
  .argument('<file>', 'a job stream, in JSON or XML')
  .option('--seed <n>', 'for the runtimes and the planner', asIndex)
  .action(async (file: string, options: CommonFlags & { seed?: number }) => {
    const [stream, config] = await Promise.all([readJobStream(file), loadConfig(options)]);
    const { plugins, modules, chain, jobsPerOwner, quotas, spendingCap, learntLimits, experiments } = config;
    const seed = options.seed ?? config.seed;
    const settings = { plugins, modules, chain, jobsPerOwner, quotas, spendingCap, learntLimits, experiments, seed };
    const result = await withController(options, (site) => rehearse(stream, { ...settings, site }));
    print(options, result, describeRehearsal);
  });
