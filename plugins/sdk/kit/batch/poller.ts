import type { LaunchedAttempt, PartReport, AttemptReport, Resource } from 'mapek/plugin';
import type { FolderState } from '../claims.js';
import type { AttemptFolders } from '../folders.js';
import { splitIntoBatches, indexJobs, jobNames, logFile, type Batch, type BatchHandle } from './batches.js';
import type { ClusterOptions } from './cluster.js';
import { isLive, type Scheduler, type SchedulerJob } from './scheduler.js';
import { decideEnd, type EndEvidence } from './part-end.js';

type BatchAttempt = LaunchedAttempt<BatchHandle>;

/** A part's state as of the latest poll. */
interface TrackedPart {
  attempt: BatchAttempt;
  index: number;
  batch: Batch;
  task: number;
  /** The id of the scheduler's job that runs the part. */
  id: string;
  listed: SchedulerJob[];
  folder?: FolderState;
  goneAtMs?: number;
  report?: PartReport;
  hasEnded: boolean;
}

const LOG_BYTES = 2000;

/**
 * Polls all attempts with one listing of the queue. Folders and accounts are read, once each, only for parts that have
 * left it. The state kept between polls only saves calls: a new poller arrives at the same reports.
 */
export class BatchPoller {
  private parts = new Map<string, TrackedPart[]>();

  constructor(
    private readonly scheduler: Scheduler,
    private readonly folders: AttemptFolders,
    private readonly options: ClusterOptions,
  ) {}

  /** One report for each attempt, in order, on the parts that have been submitted. */
  async poll(attempts: readonly BatchAttempt[]): Promise<AttemptReport<BatchHandle>[]> {
    const parts = new Map(
      attempts.map((one) => [one.order.token, submittedParts(one, this.parts.get(one.order.token))]),
    );
    this.parts = parts;
    const open = [...parts.values()].flat().filter(({ hasEnded }) => !hasEnded);
    if (open.length) {
      // The queue is read before the folders, so a job that has left it has finished writing its files.
      const listedAs = indexJobs(
        await this.scheduler.queue(jobNames(open.map(({ batch }) => batch)), resourcesOf(open)),
      );
      for (const part of open) part.listed = listedAs(part.batch, part.task);
      const unclear = open.filter((part) => part.listed.length !== 1 || !reportIfLive(part));
      await this.readFolders(unclear);
      await this.decideEnds(unclear.filter((part) => !reportIfLive(part)));
    }
    return [...parts].map(([token, tracked]) => ({ token, parts: tracked.flatMap(({ report }) => report ?? []) }));
  }

  private async readFolders(parts: readonly TrackedPart[]): Promise<void> {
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

  private async decideEnds(parts: readonly TrackedPart[]): Promise<void> {
    if (parts.length === 0) return;
    const sinceS = parts.reduce(
      (earliest, { attempt }) => Math.min(earliest, attempt.handle.submittedAtS ?? 0),
      Infinity,
    );
    const ids = [...new Set(parts.map(({ id }) => id))];
    const records = await this.scheduler
      .accounts(ids, sinceS || undefined, resourcesOf(parts))
      .catch(() => 'unreadable' as const);
    const recordedAs = indexJobs(Array.isArray(records) ? records : []);
    const withoutRecord = records === 'unreadable' ? records : records ? 'awaited' : 'not kept';

    for (const part of parts) {
      const { attempt, index, batch, task, folder, listed } = part;
      const claim = folder?.claims.get(index);
      if (listed.some(isLive) && !claim?.outcome) {
        part.report = { index, status: 'unknown', reason: listed.find(isLive)!.reason };
        continue;
      }
      const record = recordedAs(batch, task).findLast((one) => one.id === part.id && !isLive(one));
      part.goneAtMs ??= performance.now();
      const evidence: EndEvidence = {
        order: attempt.order,
        index,
        isCancelled: folder?.isCancelled ?? false,
        claim,
        end: await this.explainKill(
          part,
          mergeEnds(
            record,
            listed.find((one) => !isLive(one)),
          ),
        ),
        accounts: record ? 'written' : withoutRecord,
        goneS: (performance.now() - part.goneAtMs) / 1000,
      };
      part.report = decideEnd(evidence, this.options);
      part.hasEnded = part.report.status !== 'unknown';
      if (part.hasEnded) part.report.transferS = attempt.handle.transferS;
    }
  }

  /** Only the scheduler's log tells why a job was killed. A kill for memory may be recorded as a failure or a cancel. */
  private async explainKill(
    { attempt, batch, task, folder, index }: TrackedPart,
    end?: SchedulerJob,
  ): Promise<SchedulerJob | undefined> {
    const outcome = folder?.claims.get(index)?.outcome;
    const wasKilled = !outcome || outcome.exitCode > 128;
    if (!wasKilled || folder?.isCancelled || outcome?.cause === 'timeout') return end;
    if (end?.state !== 'failed' && end?.state !== 'cancelled') return end;
    const log = await this.folders.tail(attempt.order, logFile(batch, task), LOG_BYTES);
    if (this.scheduler.blamesMemory?.(log)) return { ...end, state: 'out-of-memory', reason: 'went over its memory' };
    const lastLine = end.state === 'failed' && log.trim().split('\n').at(-1);
    return lastLine ? { ...end, reason: [end.reason, lastLine].filter(Boolean).join(': ') } : end;
  }
}

/** Only the queue shows that a job is stuck, or that a job recorded as failed was preempted. */
const mergeEnds = (record?: SchedulerJob, listed?: SchedulerJob): SchedulerJob | undefined =>
  listed?.isStuck || (listed?.state === 'lost' && record?.state === 'failed')
    ? { ...record, ...listed }
    : (record ?? listed);

const resourcesOf = (parts: readonly TrackedPart[]): Resource[] => [
  ...new Set(parts.map(({ attempt }) => attempt.order.resource)),
];

/** The parts that are `tracked` already, and those that have been submitted since. */
function submittedParts(attempt: BatchAttempt, tracked: TrackedPart[] = []): TrackedPart[] {
  const { order, handle } = attempt;
  if (tracked.length >= Math.min(order.parts.length, handle.ids.length * handle.arraySize)) return tracked;
  const all = splitIntoBatches(order, handle.arraySize)
    .slice(0, handle.ids.length)
    .flatMap((batch, b) =>
      batch.parts.map(({ index }, i) => ({
        attempt,
        index,
        batch,
        task: i + 1,
        id: handle.ids[b]!,
        listed: [],
        hasEnded: false,
      })),
    );
  return [...tracked, ...all.slice(tracked.length)];
}

/** Sets the report of a part that is queued or running, and returns whether it is. */
function reportIfLive(part: TrackedPart): boolean {
  const live =
    part.listed.find(({ state }) => state === 'running') ?? part.listed.find(({ state }) => state === 'queued');
  if (!live) return false;
  part.goneAtMs = undefined;
  part.report =
    live.state === 'queued'
      ? { index: part.index, status: 'queued', reason: live.reason }
      : { index: part.index, status: 'running' };
  return true;
}
