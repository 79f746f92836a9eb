import { writeFile } from 'node:fs/promises';
import type { SiteController } from '../../../core/index.js';
import type { Infrastructure } from '../../../descriptors/index.js';
import { asAmount, asCount, print } from '../command.js';
import { configUrl } from '../config.js';
import { showSite, type OutputOptions } from '../simulation/output.js';
import { printable, table, timestamp } from '../text.js';
import { siteSubcommand, withSite, type SiteFlags } from './open.js';

type Flags = SiteFlags & { out?: string };

async function stored(site: SiteController, name: string): Promise<Infrastructure> {
  const snapshot = await site.storedSnapshot(name);
  if (snapshot) return snapshot;
  const { didYouMean } = await import('../../../descriptors/index.js');
  const names = (await site.snapshots()).map((summary) => summary.name);
  throw new Error(`there is no snapshot "${name}"${didYouMean(name, names)}`);
}

/** Prints the descriptor, unless it has gone to a file or `storedAs` says where else it went. */
async function deliver(flags: Flags, snapshot: Infrastructure, storedAs?: string): Promise<void> {
  const text = (): string => JSON.stringify(snapshot, null, 2);
  if (flags.out !== undefined) await writeFile(flags.out, `${text()}\n`);
  const places = [storedAs && `stored as ${storedAs}`, flags.out && `written to ${flags.out}`].filter(Boolean);
  print(flags, snapshot, () => (places.length ? printable(`The snapshot is ${places.join(' and ')}.`) : text()));
}

export const snapshotCommand = siteSubcommand('snapshot', 'describe the site as it is, in a form that can be simulated')
  .argument('[name]', 'store it under this name')
  .option('--out <file>', 'write it as JSON')
  .action(async (name: string | undefined, flags: Flags) => {
    await deliver(flags, await withSite(flags, (site) => site.snapshot(name)), name);
  });

export const snapshotsCommand = siteSubcommand('snapshots', 'list the stored snapshots, or print one')
  .argument('[name]')
  .option('--out <file>', 'write that one as JSON')
  .action(async (name: string | undefined, flags: Flags) => {
    if (name !== undefined) return deliver(flags, await withSite(flags, (site) => stored(site, name)));
    const all = await withSite(flags, (site) => site.snapshots());
    const rows = all.map((summary) => [summary.name, timestamp(summary.savedAtS)]);
    print(flags, all, () => (rows.length ? table(['name', 'taken'], rows) : 'There are no snapshots.'));
  });

export const simulateCommand = siteSubcommand('simulate', 'compare migration policies on a snapshot, at its loads')
  .argument('[name]', 'a stored snapshot (default: the site as it is)')
  .option('--migration <names...>', 'the policies', ['none', 'utility'])
  .option('--hours <n>', 'for how long', asAmount, 24)
  .option('--times <n>', 'on a site this many times as large', asCount, 1)
  .option('--html <file>', 'write a report with plots')
  .action(
    async (
      name: string | undefined,
      flags: SiteFlags & OutputOptions & { migration: string[]; hours: number; times: number },
    ) => {
      const snapshot = await withSite(flags, (site) => (name === undefined ? site.snapshot() : stored(site, name)));
      const { multiplied } = await import('../../../core/index.js');
      const { simulate } = await import('../../studies/index.js');
      const scenario = {
        name,
        infrastructure: multiplied(snapshot, flags.times),
        durationS: flags.hours * 3600,
        policies: flags.migration.map((migration) => ({ name: migration, placement: 'utility', migration })),
      };
      await showSite(flags, await simulate(scenario, { config: configUrl(flags), timeline: flags.html !== undefined }));
    },
  );
