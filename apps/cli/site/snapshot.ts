import { readFileSync, statSync } from 'node:fs';
import type { SiteController } from '../../../core/index.js';
import { didYouMean, type Infrastructure } from '../../../descriptors/index.js';
import { checkReplaceable, writeOutput } from '../../../plugins/sdk/output-file.js';
import { print } from '../command.js';
import { printable, table, timestamp } from '../text.js';
import { siteSubcommand, withSite, type SiteFlags } from './open.js';

type SnapshotFlags = SiteFlags & { out?: string };

export async function requireSnapshot(site: SiteController, name: string): Promise<Infrastructure> {
  const snapshot = await site.storedSnapshot(name);
  if (snapshot) return snapshot;
  const names = (await site.snapshots()).map((summary) => summary.name);
  throw new Error(`there is no snapshot "${name}"${didYouMean(name, names)}`);
}

/** Indented, but with each list of numbers, such as a day's loads, on one line. */
const toJson = (snapshot: Infrastructure): string =>
  JSON.stringify(snapshot, null, 2).replace(/\[\n[-+\d\s.,e]+\]/g, (list) => JSON.stringify(JSON.parse(list)));

/** Unlike a descriptor that was written by hand, a snapshot gives the state of every host and the age of every placed VM. */
function isSnapshotFile(file: string): boolean {
  try {
    if (!statSync(file).isFile()) return false;
    const { hosts, vms } = JSON.parse(readFileSync(file, 'utf8')) as Infrastructure;
    return hosts.every(({ state }) => state) && vms!.every(({ host, ageS }) => !host || ageS !== undefined);
  } catch {
    return false;
  }
}

/** Writes the snapshot to `--out`, and prints where it went. If it was neither written nor stored, prints it. */
function output(flags: SnapshotFlags, snapshot: Infrastructure, storedAs?: string): void {
  const text = (): string => toJson(snapshot);
  if (flags.out !== undefined) {
    if (!isSnapshotFile(flags.out)) checkReplaceable(flags.out, text());
    writeOutput(flags.out, `${text()}\n`);
  }
  const places = [storedAs && `stored as ${storedAs}`, flags.out && `written to ${flags.out}`].filter(Boolean);
  print(flags, snapshot, () => (places.length ? printable(`The snapshot is ${places.join(' and ')}.`) : text()));
}

export const snapshotCommand = siteSubcommand('snapshot', 'describe the site as it is, in a form that can be simulated')
  .argument('[name]', 'store it under this name; earlier versions are kept as name@1, name@2, ...')
  .option('--out <file>', 'write it as JSON')
  .action(async (name: string | undefined, flags: SnapshotFlags) => {
    output(flags, await withSite(flags, (site) => site.snapshot(name)), name);
  });

export const snapshotsCommand = siteSubcommand('snapshots', 'list the stored snapshots, or print one')
  .argument('[name]')
  .option('--out <file>', 'write that one as JSON')
  .action(async (name: string | undefined, flags: SnapshotFlags) => {
    if (name !== undefined) return output(flags, await withSite(flags, (site) => requireSnapshot(site, name)));
    const all = await withSite(flags, (site) => site.snapshots());
    const rows = all.map((summary) => [summary.name, timestamp(summary.savedAtS)]);
    print(flags, all, () => (rows.length ? table(['name', 'taken'], rows) : 'There are no snapshots.'));
  });
