import { InvalidArgumentError, type Command } from 'commander';
import { multiplied, type SiteChanges, type SiteController } from '../../../core/index.js';
import { didYouMean, readInfrastructure, type HostEntry } from '../../../descriptors/index.js';
import { simulate } from '../../studies/site/simulate.js';
import { asAmount, asCount, print } from '../command.js';
import { configUrl } from '../config.js';
import { checkOutput, showSite, type OutputOptions } from '../simulation/output.js';
import { withProgress } from '../simulation/progress.js';
import { siteSubcommand, withSite, type SiteFlags } from './open.js';
import { describeWhatIf } from './plan-text.js';
import { requireSnapshot } from './snapshot.js';

interface ChangeFlags extends SiteFlags {
  lose?: string[];
  grow?: number;
  addHosts?: string[];
}

/** The sign is required, because a bare 30 or 0.3 could be meant either way. */
function asPercentage(text: string): number {
  const [, percent] = /^\+?(\d+(?:\.\d+)?) ?%$/.exec(text) ?? [];
  if (percent === undefined) throw new InvalidArgumentError('It must be a percentage, such as 30%.');
  return Number(percent) / 100;
}

const append = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function changeCommand(name: string, description: string): Command {
  return siteSubcommand(name, description)
    .argument('[name]', 'a stored snapshot (default: the site as it is)')
    .option('--lose <name>', 'a host, rack or location that fails; may be repeated', append)
    .option('--grow <percent>', 'add copies of the VMs, such as 30% more cores', asPercentage)
    .option('--add-hosts <hosts>', 'a descriptor, or copies of a host, such as 3xnode-0; may be repeated', append);
}

async function readChanges(
  site: SiteController,
  snapshot: string | undefined,
  { lose, grow, addHosts = [] }: ChangeFlags,
): Promise<SiteChanges & { snapshot?: string }> {
  const readHosts = async (text: string): Promise<HostEntry[]> => {
    const [, count, model] = /^([1-9]\d*)[x×](?!.*\.(?:json|xml)$)(.+)$/.exec(text) ?? [];
    if (model === undefined) return (await readInfrastructure(text)).hosts;
    const { hosts } = await (snapshot === undefined ? site.snapshot() : requireSnapshot(site, snapshot));
    const names = hosts.map(({ name }) => name);
    const host = hosts[names.indexOf(model)];
    if (!host) throw new Error(`there is no host "${model}" to copy${didYouMean(model, names)}`);
    return [{ ...host, name: `${model}-copy`, count: Number(count), state: 'on', outsideLoad: undefined }];
  };
  return { snapshot, lose, growBy: grow, addHosts: (await Promise.all(addHosts.map(readHosts))).flat() };
}

export const whatIfCommand = changeCommand(
  'what-if',
  'check that the VMs fit after changes, and after the loss of any one host',
).action(async (name: string | undefined, flags: ChangeFlags) => {
  const result = await withSite(flags, async (site) => site.whatIf(await readChanges(site, name, flags)));
  print(flags, result, describeWhatIf);
  if (!result.survivesHostLoss) process.exitCode = 1;
});

type SimulateFlags = ChangeFlags & OutputOptions & { migration?: string[]; hours: number; times: number };

export const simulateCommand = changeCommand(
  'simulate',
  'simulate the configured loop on a snapshot, at its daily loads',
)
  .option('--migration <names...>', "the migration policies to compare (default: none, and the config's)")
  .option('--hours <n>', 'for how long', asAmount, 24)
  .option('--times <n>', 'on a site this many times as large', asCount, 1)
  .option('--html <file>', 'write a report with plots')
  .action(async (name: string | undefined, flags: SimulateFlags) => {
    checkOutput(flags);
    const policies = flags.migration?.map((migration) => ({ migration })) ?? [{ migration: 'none' }, {}];
    const loop = await withSite(flags, async (site) =>
      site.scenario({ ...(await readChanges(site, name, flags)), policies }),
    );
    const byMigration = new Map(loop.policies.map((policy) => [policy.migration ?? 'none', policy]));
    const scenario = {
      ...loop,
      name,
      infrastructure: multiplied(loop.infrastructure, flags.times),
      durationS: flags.hours * 3600,
      policies: [...byMigration].map(([migration, policy]) => ({ ...policy, name: migration })),
    };
    const options = { config: configUrl(flags), timeline: flags.html !== undefined };
    await showSite(flags, await withProgress((onProgress) => simulate(scenario, { ...options, onProgress })));
  });
