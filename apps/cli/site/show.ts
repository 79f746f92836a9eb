import { formatNumber, formatPercent } from '../../../core/index.js';
import { print } from '../command.js';
import { table } from '../text.js';
import { siteSubcommand, withSite, type SiteFlags } from './open.js';
import { describeStatus } from './status-text.js';

export const showCommand = siteSubcommand('show', 'show the hosts and their load')
  .option('--vms', 'and the VMs')
  .action(async (flags: SiteFlags & { vms?: boolean }) => {
    const status = await withSite(flags, (site) => site.show({ vms: flags.vms }));
    print(flags, status, describeStatus);
  });

export const profilesCommand = siteSubcommand('profiles', 'show the load that each kind of VM has had').action(
  async (flags: SiteFlags) => {
    const profiles = await withSite(flags, async (site) => site.profiles());
    const rows = profiles.map(({ kind, samples, mean, p95 }) => [
      kind,
      formatNumber(samples),
      formatPercent(mean),
      formatPercent(p95),
    ]);
    const none = 'There are no profiles. They are learnt while "mapek site watch" or "mapek serve" runs.';
    print(flags, profiles, () => (rows.length ? table(['kind', 'samples', 'mean', 'p95'], rows) : none));
  },
);
