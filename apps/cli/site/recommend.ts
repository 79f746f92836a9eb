import type { VmSpec } from '../../../core/index.js';
import type { PolicyChoice } from '../../../descriptors/index.js';
import { addOption, asAmount, asCount, print } from '../command.js';
import { applyPlan } from './apply.js';
import { siteSubcommand, withSite, type SiteFlags } from './open.js';

type PolicyFlags = Pick<PolicyChoice, 'placement' | 'migration'> & { option?: PolicyChoice['options'] };

export const recommendCommand = siteSubcommand('recommend', 'make a plan for the site, and change nothing on it')
  .option('--placement <name>', "the placement policy (default: the config's, or utility)")
  .option('--migration <name>', "the migration policy (default: the config's, or utility)")
  .option('--option <name=value>', 'an option of the policies; may be repeated', addOption)
  .action(async (flags: SiteFlags & PolicyFlags) => {
    const { placement, migration, option: options } = flags;
    const plan = await withSite(flags, (site) => site.recommend({ placement, migration, options }));
    print(flags, plan, (await import('./plan-text.js')).describePlan);
  });

export const placeCommand = siteSubcommand('place', 'make a plan that starts new VMs')
  .argument('<names...>')
  .requiredOption('--cores <n>', 'of each', asAmount)
  .requiredOption('--memory-gib <n>', 'of each', asAmount)
  .option('--disk-gib <n>', 'of each', asAmount)
  .option('--kind <name>', 'whose load profile they get; on OpenStack, their flavour')
  .option('--needs <features...>', 'what their hosts must have, such as ssd')
  .option('--apply', 'carry it out at once')
  .action(async (names: string[], flags: SiteFlags & Omit<VmSpec, 'name'> & { apply?: boolean }) => {
    const { cores, memoryGib, diskGib, kind, needs } = flags;
    const plan = await withSite(flags, async (site) => {
      const made = await site.place(names.map((name) => ({ name, cores, memoryGib, diskGib, kind, needs })));
      return flags.apply && made.steps.length > 0 ? applyPlan(site, made.id) : made;
    });
    print(flags, plan, (await import('./plan-text.js')).describePlan);
    if (plan.unplaced.length > 0) process.exitCode = 1;
  });

export const plansCommand = siteSubcommand('plans', 'list the stored plans, or show one')
  .argument('[id]')
  .option('--limit <n>', 'how many', asCount, 20)
  .action(async (id: string | undefined, flags: SiteFlags & { limit: number }) => {
    const { describePlan, listPlans } = await import('./plan-text.js');
    if (id === undefined) return print(flags, await withSite(flags, (site) => site.plans(flags)), listPlans);
    const plan = await withSite(flags, (site) => site.plan(id));
    if (!plan) throw new Error(`there is no plan "${id}"`);
    print(flags, plan, describePlan);
  });
