import type { LaunchedAttempt, PartReport, Report } from 'mapek/plugin';
import type { FolderState } from '../claims.js';
import type { AttemptFolders } from '../folders.js';
import { batchesOf, indexOf, logOf, type Batch, type BatchHandle } from './batches.js';
import type { ClusterOptions } from './cluster.js';
import { isLive, type Scheduler, type Sighting } from './scheduler.js';
import { verdictOf, type Evidence } from './verdict.js';

type Attempt = LaunchedAttempt<BatchHandle>;

/** One part, and what the polls so far have found. */
interface Watched {
  attempt: Attempt;
  index: number;
  batch: Batch;
  task: number;
  /** The scheduler's job that holds it. */
  id: string;
  listed: Sighting[];
  folder?: FolderState;
  goneAtMs?: number;
  report?: PartReport;
  isOver: boolean;
}

const LOG_BYTES = 2000;

/**
 * Polls all attempts with one listing of the queue. Folders and accounts are read, once each, only for parts that have
 * left it. What it remembers between polls saves calls: a new watch comes to the same reports.
 */
export class Watch {
  private parts = new Map<string, Watched[]>();

  constructor(
    private readonly scheduler: Scheduler,
    private readonly folders: AttemptFolders,
    private readonly options: ClusterOptions,
  ) {}

  async poll(attempts: readonly Attempt[]): Promise<Report<BatchHandle>[]> {
    const parts = new Map(attempts.map((one) => [one.order.token, this.parts.get(one.order.token) ?? partsOf(one)]));
    this.parts = parts;
    const open = [...parts.values()].flat().filter(({ isOver }) => !isOver);
    if (open.length) {
      // The queue is read first: whatever has left it by now has written all that it will.
      const listedAs = indexOf(await this.scheduler.queue(new Set(open.map(({ batch }) => batch.name))));
      for (const part of open) part.listed = listedAs(part.batch.name, part.task);
      const doubtful = open.filter((part) => part.listed.length !== 1 || !reportIfHeld(part));
      await this.readFolders(doubtful);
      await this.judge(doubtful.filter((part) => !reportIfHeld(part)));
    }
    return [...parts].map(([token, watched]) => ({ token, parts: watched.flatMap(({ report }) => report ?? []) }));
  }

  private async readFolders(parts: readonly Watched[]): Promise<void> {
    if (parts.length === 0) return;
    const orders = [...new Set(parts.map(({ attempt }) => attempt.order))];
    const states = await this.folders.states(orders);
    const stateOf = new Map(orders.map((order, i) => [order, states[i]]));
    for (const part of parts) {
      part.folder = stateOf.get(part.attempt.order);
      // Of two jobs for one part, only the one that claimed it counts.
      const holder = part.folder?.claims.get(part.index)?.jobId;
      if (!holder) continue;
      part.id = holder;
      part.listed = part.listed.filter(({ id }) => id === holder);
    }
  }

  private async judge(parts: readonly Watched[]): Promise<void> {
    if (parts.length === 0) return;
    const sinceS = parts.reduce((least, { attempt }) => Math.min(least, attempt.handle.submittedAtS ?? 0), Infinity);
    const ids = [...new Set(parts.map(({ id }) => id))];
    const records = await this.scheduler.accounts(ids, sinceS || undefined).catch(() => 'unreadable' as const);
    const recordedAs = indexOf(Array.isArray(records) ? records : []);
    const lacking = records === 'unreadable' ? records : records ? 'awaited' : 'not kept';

    for (const part of parts) {
      const { attempt, index, batch, task, folder, listed } = part;
      const claim = folder?.claims.get(index);
      if (listed.some(isLive) && !claim?.outcome) {
        part.report = { index, status: 'unknown', reason: listed.find(isLive)!.reason };
        continue;
      }
      const record = recordedAs(batch.name, task).findLast((one) => one.id === part.id && !isLive(one));
      part.goneAtMs ??= performance.now();
      const evidence: Evidence = {
        order: attempt.order,
        index,
        isCancelled: folder?.isCancelled ?? false,
        claim,
        end: await this.explained(
          part,
          listed.find(({ isStuck }) => isStuck) ?? record ?? listed.find((one) => !isLive(one)),
        ),
        accounts: record ? 'written' : lacking,
        goneS: (performance.now() - part.goneAtMs) / 1000,
      };
      part.report = verdictOf(evidence, this.options);
      part.isOver = part.report.status !== 'unknown';
      if (part.isOver) part.report.transferS = attempt.handle.transferS;
    }
  }

  /** Only the scheduler's log tells why a job was killed. A kill for memory may be recorded as a failure or a cancel. */
  private async explained(
    { attempt, batch, task, folder, index }: Watched,
    end?: Sighting,
  ): Promise<Sighting | undefined> {
    const outcome = folder?.claims.get(index)?.outcome;
    const wasKilled = !outcome || outcome.exitCode > 128;
    if (!wasKilled || folder?.isCancelled || outcome?.cause === 'timeout') return end;
    if (end?.state !== 'failed' && end?.state !== 'cancelled') return end;
    const log = await this.folders.tail(attempt.order, logOf(batch, task), LOG_BYTES);
    if (this.scheduler.blamesMemory?.(log)) return { ...end, state: 'out-of-memory', reason: 'went over its memory' };
    const lastWords = end.state === 'failed' && log.trim().split('\n').at(-1);
    return lastWords ? { ...end, reason: [end.reason, lastWords].filter(Boolean).join(': ') } : end;
  }
}

function partsOf(attempt: Attempt): Watched[] {
  const { order, handle } = attempt;
  return batchesOf(order, handle.arraySize).flatMap((batch, b) =>
    batch.parts.map(({ index }, i) => ({
      attempt,
      index,
      batch,
      task: i + 1,
      id: handle.ids[b]!,
      listed: [],
      isOver: false,
    })),
  );
}

/** Reports a part that the scheduler holds as queued or running, and says whether it does. */
function reportIfHeld(part: Watched): boolean {
  const held =
    part.listed.find(({ state }) => state === 'running') ?? part.listed.find(({ state }) => state === 'queued');
  if (!held) return false;
  part.goneAtMs = undefined;
  part.report =
    held.state === 'queued'
      ? { index: part.index, status: 'queued', reason: held.reason }
      : { index: part.index, status: 'running' };
  return true;
}
