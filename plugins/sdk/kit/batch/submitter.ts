import { errorMessage, QuotaError, NoCapacityError, RefusedError } from 'mapek/plugin';
import type { LaunchedAttempt, Order, PartReport, AttemptReport } from 'mapek/plugin';
import type { AttemptFolders } from '../folders.js';
import { batchKey, jobNames, jobScript, logFile, splitIntoBatches, type Batch, type BatchHandle } from './batches.js';
import type { Scheduler } from './scheduler.js';

/** Submits an order's batches. Later polls submit those that exceed the site's submit limit. */
export class BatchSubmitter {
  constructor(
    private readonly scheduler: Scheduler,
    private readonly folders: AttemptFolders,
  ) {}

  /**
   * The id of each batch that the scheduler has accepted. One that is neither queued nor has claimed a part may be sent
   * again.
   */
  async lookUp(
    order: Order,
    batches: readonly Batch[],
  ): Promise<{ ids: (string | undefined)[]; isCancelled: boolean }> {
    const listed = await this.scheduler.queue(jobNames(batches), [order.resource]);
    const [state] = await this.folders.states([order]);
    const ids = batches.map(
      ({ key, parts }) =>
        parts.map(({ index }) => state?.claims.get(index)?.jobId).find(Boolean) ??
        listed.find((job) => batchKey(job) === key)?.id,
    );
    return { ids, isCancelled: state?.isCancelled ?? false };
  }

  /** Submits the batches of a staged order, and returns the ids of as many as the site takes now. */
  async submitFirst(order: Order, folder: string, arraySize: number): Promise<string[]> {
    const batches = splitIntoBatches(order, arraySize);
    const known = batches.length > 1 ? (await this.lookUp(order, batches)).ids : [];
    const { ids, error } = await this.submitEach(order, folder, batches, known);
    if (error && !(error instanceof QuotaError && ids.length)) throw error;
    return ids;
  }

  /** Submits more of an attempt's batches, and reports on the parts that are still unsubmitted. */
  async submitRest({
    order,
    handle,
  }: LaunchedAttempt<BatchHandle>): Promise<Omit<AttemptReport<BatchHandle>, 'token'> | undefined> {
    if (handle.ids.length * handle.arraySize >= order.parts.length) return undefined;
    const batches = splitIntoBatches(order, handle.arraySize).slice(handle.ids.length);
    const reportFrom = (first: number, report: Omit<PartReport, 'index'>): PartReport[] =>
      batches.slice(first).flatMap(({ parts }) => parts.map(({ index }) => ({ index, ...report })));
    const found = await this.lookUp(order, batches);
    if (found.isCancelled) return { parts: reportFrom(0, { status: 'cancelled' }) };

    const { ids, error } = await this.submitEach(order, handle.folder!, batches, found.ids);
    const isFinal =
      error instanceof RefusedError || (error instanceof NoCapacityError && !(error instanceof QuotaError));
    return {
      parts: reportFrom(ids.length, { status: isFinal ? 'failed' : 'queued', reason: errorMessage(error) }),
      ...(ids.length && { handle: { ...handle, ids: [...handle.ids, ...ids] } }),
    };
  }

  /** Stops at the first error. */
  private async submitEach(
    order: Order,
    folder: string,
    batches: readonly Batch[],
    known: readonly (string | undefined)[],
  ): Promise<{ ids: string[]; error?: Error }> {
    const ids: string[] = [];
    try {
      for (const [i, batch] of batches.entries()) {
        const script = jobScript(folder, batch, this.scheduler.task);
        const job = { order, folder, script, name: batch.name, tasks: batch.parts.length };
        ids.push(known[i] ?? (await this.scheduler.submit({ ...job, logFile: (task) => logFile(batch, task) })));
      }
      return { ids };
    } catch (error) {
      return { ids, error: error as Error };
    }
  }
}
