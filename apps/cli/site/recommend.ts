import { Option } from 'commander';
import type { SiteController, SitePlan, VmSpec } from '../../../core/index.js';
import type { PolicyChoice } from '../../../descriptors/index.js';
import { addOption, asAmount, asCount, print } from '../command.js';
import { printable } from '../text.js';
import { applyPlan } from './apply.js';
import { siteSubcommand, withSite, type SiteFlags } from './open.js';
import { describePlan, listPlans } from './plan-text.js';

type PolicyFlags = Pick<PolicyChoice, 'placement' | 'migration'> & { option?: PolicyChoice['options'] };

type ApplyFlags = SiteFlags & { apply?: boolean };

/** Prints a new plan, after applying it if asked. The exit status is 1 if a VM is left without a host to go to. */
async function planAndApply(flags: ApplyFlags, makePlan: (site: SiteController) => Promise<SitePlan>): Promise<void> {
  const plan = await withSite(flags, async (site) => {
    const made = await makePlan(site);
    return flags.apply && (made.steps.length > 0 || made.drains !== undefined) ? applyPlan(site, made.id) : made;
  });
  print(flags, plan, describePlan);
  if (plan.unplaced.length > 0) process.exitCode = 1;
}

export const recommendCommand = siteSubcommand('recommend', 'make a plan for the site, and change nothing on it')
  .option('--placement <name>', "the placement policy (default: the config's, or utility)")
  .option('--migration <name>', "the migration policy (default: the config's, or utility)")
  .option('--option <name=value>', 'an option of the policies; may be repeated', addOption)
  .action(async (flags: SiteFlags & PolicyFlags) => {
    const { placement, migration, option: options } = flags;
    const plan = await withSite(flags, (site) => site.recommend({ placement, migration, options }));
    print(flags, plan, describePlan);
  });

export const placeCommand = siteSubcommand('place', 'make a plan that starts new VMs')
  .argument('<names...>')
  .requiredOption('--cores <n>', 'of each', asAmount)
  .requiredOption('--memory-gib <n>', 'of each', asAmount)
  .option('--disk-gib <n>', 'of each', asAmount)
  .option('--kind <name>', 'whose load profile they get; on OpenStack, their flavour')
  .option('--needs <features...>', 'what their hosts must have, such as ssd')
  .option('--spread <key>', 'keep them off the hosts of other VMs with this key')
  .addOption(new Option('--spread-by <unit>', 'or also out of their racks').choices(['host', 'rack']))
  .option('--apply', 'carry it out at once')
  .action((names: string[], flags: ApplyFlags & Omit<VmSpec, 'name'>) => {
    const { cores, memoryGib, diskGib, kind, needs, spread, spreadBy } = flags;
    const vms = names.map((name) => ({ name, cores, memoryGib, diskGib, kind, needs, spread, spreadBy }));
    return planAndApply(flags, (site) => site.place(vms));
  });

export const drainCommand = siteSubcommand('drain', 'make a plan that empties a host for maintenance')
  .argument('<host>')
  .option('--apply', 'carry it out at once')
  .action((host: string, flags: ApplyFlags) => planAndApply(flags, (site) => site.drain(host)));

export const undrainCommand = siteSubcommand('undrain', 'return a drained host to service')
  .argument('<host>')
  .action(async (host: string, flags: SiteFlags) => {
    await withSite(flags, (site) => site.undrain(host));
    print(flags, { host }, () => printable(`${host} takes VMs again.`));
  });

export const plansCommand = siteSubcommand('plans', 'list the stored plans, or show one')
  .argument('[id]')
  .option('--limit <n>', 'how many', asCount, 20)
  .action(async (id: string | undefined, flags: SiteFlags & { limit: number }) => {
    if (id === undefined) return print(flags, await withSite(flags, (site) => site.plans(flags)), listPlans);
    const plan = await withSite(flags, (site) => site.plan(id));
    if (!plan) throw new Error(`there is no plan "${id}"`);
    print(flags, plan, describePlan);
  });
