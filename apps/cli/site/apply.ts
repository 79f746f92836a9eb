import type { SiteController, SitePlan } from '../../../core/index.js';
import { print } from '../command.js';
import { closeOnSignal, siteSubcommand, withSite, type SiteFlags } from './open.js';
import { describeEvent, describePlan } from './plan-text.js';

/** Whether every step was done, and a drained host is empty. */
const hasSucceeded = ({ status, drains, unplaced }: SitePlan): boolean =>
  status === 'applied' && (drains === undefined || unplaced.length === 0);

/** Logs each step on standard error, and sets the exit status. */
export async function applyPlan(site: SiteController, id: string): Promise<SitePlan> {
  site.events$.subscribe((event) => event.type === 'step' && console.error(describeEvent(event)));
  void closeOnSignal(site);
  const plan = await site.apply(id);
  if (!hasSucceeded(plan)) process.exitCode = 1;
  return plan;
}

export const dryRunCommand = siteSubcommand('dry-run', 'check each step of a plan against the site as it is now')
  .argument('<id>', 'of a stored plan')
  .action(async (id: string, flags: SiteFlags) => {
    const plan = await withSite(flags, (site) => site.dryRun(id));
    print(flags, plan, () => describePlan(plan, `Plan ${id} would end ${plan.status}. Nothing was changed.`));
    if (!hasSucceeded(plan)) process.exitCode = 1;
  });

export const applyCommand = siteSubcommand('apply', 'carry out a plan, or resume an interrupted one')
  .argument('<id>', 'of a stored plan')
  .action(async (id: string, flags: SiteFlags) => {
    const plan = await withSite(flags, (site) => applyPlan(site, id));
    print(flags, plan, describePlan);
  });

export const watchCommand = siteSubcommand('watch', 'run the loop until stopped; with --json, an event a line')
  .option('--act', 'carry out its plans (default: as the config says, or only recommend)')
  .action(async (flags: SiteFlags & { act?: boolean }) => {
    const watch = async (site: SiteController): Promise<void> => {
      site.events$.subscribe((event) => {
        const line = flags.json ? JSON.stringify(event) : describeEvent(event);
        if (line) console.log(line);
      });
      site.start();
      console.error('Watching the site. Ctrl-C stops.');
      await closeOnSignal(site);
    };
    await withSite(flags, watch, flags.act ? { act: true } : {});
  });
