import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ChangePage, Controller } from '../../core/index.js';

const POLL_MS = 250;
const PAGE_SIZE = 1000;

const ANY_OWNER = Symbol();
const topic = (owner: string | undefined): string | symbol => (owner === undefined ? ANY_OWNER : `owner ${owner}`);

/**
 * Follows the stored changes of jobs, whichever replica made them. One poll serves all readers, and a reader queries
 * the store only when its owner has a change.
 */
export class ChangeFeed {
  private readonly changed = new EventEmitter().setMaxListeners(0);
  private isPolling = false;

  constructor(private readonly controller: Controller) {}

  /** Yields every page after the cursor, until `signal` is aborted. Without `owner`, those of all owners. */
  async *follow(after: number, owner: string | undefined, signal: AbortSignal): AsyncGenerator<ChangePage> {
    let isBehind = true;
    const markBehind = (): boolean => (isBehind = true);
    this.changed.on(topic(owner), markBehind);
    if (!this.isPolling) void this.poll();
    try {
      while (!signal.aborted) {
        if (!isBehind) await once(this.changed, topic(owner), { signal });
        isBehind = false;
        const page = await this.controller.changes({ after, owner, limit: PAGE_SIZE });
        if (page.changes.length === PAGE_SIZE) markBehind();
        after = page.cursor;
        yield page;
      }
    } finally {
      this.changed.off(topic(owner), markBehind);
    }
  }

  private async poll(): Promise<void> {
    this.isPolling = true;
    let after: number | undefined;
    while (this.changed.eventNames().length) {
      const page = await this.controller
        .changes({ after, limit: after === undefined ? 0 : PAGE_SIZE })
        .catch(() => undefined);
      // Unless this page has all the new changes, every reader is woken to query the store.
      const isComplete = page && after !== undefined && page.changes.length < PAGE_SIZE;
      const topics = isComplete
        ? page.changes.flatMap(({ owner }) => [topic(owner), ANY_OWNER])
        : this.changed.eventNames();
      for (const name of new Set(topics)) if (name !== 'error') this.changed.emit(name);
      after = page?.changes.length === PAGE_SIZE ? undefined : page?.cursor;
      await sleep(POLL_MS, undefined, { ref: false });
    }
    this.isPolling = false;
  }
}
