import { existsSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Order, PartReport } from 'mapek/plugin';
import { parseOutcome, reportOfSpawned } from '../../sdk/kit/claims.js';
import type { LocalHandle } from './launcher.js';
import { isAlive, readSmallFile, secondsBetween, signal, type ProcessIdentity } from './processes.js';

/** How long a wrapper on another host gets to act on a cancel. */
const CANCEL_TIMEOUT_MS = 120_000;

/** The file whose presence cancels the attempt. */
export const cancelMarker = ({ folder }: Order, { supervisor }: LocalHandle): string =>
  join(folder, supervisor ? 'cancel.json' : 'cancelled');

/**
 * Reports on an attempt's parts, up to the first that is still queued. The files are read here and not through the
 * kit's script, since a poll comes up to 20 times a second.
 *
 * @param ended The reports that are final, by part. A cache that this call adds to.
 */
export function readReports(order: Order, handle: LocalHandle, ended: Map<number, PartReport>): PartReport[] {
  const isHere = handle.host === hostname();
  const parent = handle.launcher ?? handle.supervisor;
  // Checked before the parts are read: a parent that has just exited has left all of their outcomes.
  const isOrphaned = isHere && !(parent && isAlive(parent));
  const reports: PartReport[] = [];
  for (const { index } of order.parts) {
    let report = ended.get(index) ?? (handle.supervisor ? readFormat1 : readPart)(order, index, handle, isOrphaned);
    if (report.status !== 'queued' && report.status !== 'running') ended.set(index, report);
    else if (!isHere) report = reportFromOtherHost(order, index, handle);
    reports.push(report);
    if (report.status === 'queued') break;
  }
  return reports;
}

function readPart(order: Order, index: number, handle: LocalHandle, isOrphaned: boolean): PartReport {
  const read = (name: string): string => readSmallFile(join(order.folder, `part-${index}`, 'claim', name));
  const isCancelled = (): boolean => existsSync(cancelMarker(order, handle));
  const [pid, identity] = read('holder').split(' ');
  if (!identity && !isOrphaned) return { index, status: 'queued' };

  const wrapper = { pid: Number(pid), birth: identity?.replace('/', ' ') ?? '' };
  const isHere = handle.host === hostname();
  if (isHere && identity && isAlive(wrapper)) return { index, status: 'running' };
  const line = read('outcome');
  const claim = { isAlive: !isHere && !line, outcome: line ? parseOutcome(line, read('reason')) : undefined };
  const report = reportOfSpawned(order, index, { isCancelled: isCancelled(), claims: new Map([[index, claim]]) });
  return line ? { ...report, waitS: secondsBetween(handle.launcher!, wrapper), transferS: handle.transferS } : report;
}

/** Another host's processes cannot be seen from here. */
function reportFromOtherHost(order: Order, index: number, handle: LocalHandle): PartReport {
  const { mtimeMs = Infinity } = statSync(cancelMarker(order, handle), { throwIfNoEntry: false }) ?? {};
  const isUnanswered = Date.now() - mtimeMs > CANCEL_TIMEOUT_MS;
  return { index, status: isUnanswered ? 'cancelled' : 'unknown', reason: `it was started on ${handle.host}` };
}

// An attempt that format 1 stored runs under a Node.js supervisor, which writes JSON files in each part's folder.

function readFormat1({ folder }: Order, index: number, _: LocalHandle, isOrphaned: boolean): PartReport {
  const outcome = readSmallFile(join(folder, `part-${index}`, 'outcome.json'));
  if (outcome) return JSON.parse(outcome) as PartReport;
  if (isOrphaned) return { index, status: 'lost', reason: 'its supervising process was killed' };
  return { index, status: existsSync(join(folder, `part-${index}`, 'running.json')) ? 'running' : 'queued' };
}

/** Kills the programs that outlived their supervisor. */
export function killFormat1({ folder, parts }: Order): void {
  for (const { index } of parts) {
    const text = readSmallFile(join(folder, `part-${index}`, 'running.json'));
    const program = text ? (JSON.parse(text) as ProcessIdentity) : undefined;
    if (program && isAlive(program)) signal(-program.pid, 'SIGKILL');
  }
}
