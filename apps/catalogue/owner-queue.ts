import pLimit, { type LimitFunction } from 'p-limit';
import { InputError } from '../../descriptors/index.js';

/** An owner has too many calls of one kind in progress. The same call may succeed later. */
export class BusyError extends InputError {
  override readonly name = 'BusyError';
}

interface QueueLimits {
  /** How many tasks run at once, for one owner and for all. */
  perOwner: number;
  total: number;
  /** How many of one owner's tasks may be running or waiting. */
  maxPending: number;
}

/**
 * Shares the CPU among owners. A task joins the common queue only when its owner has a free slot, so owners take turns
 * however many tasks each has sent.
 */
export class OwnerQueue {
  private readonly common: LimitFunction;
  private readonly owners = new Map<string, { limit: LimitFunction; pending: number }>();

  /** `what` names the tasks in messages, as in "dry runs". */
  constructor(
    private readonly what: string,
    private readonly limits: QueueLimits,
  ) {
    this.common = pLimit(limits.total);
  }

  /** A task whose `signal` is aborted while it waits never starts. */
  async run<T>(owner: string, signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    const { perOwner, maxPending } = this.limits;
    const own = this.owners.get(owner) ?? { limit: pLimit(perOwner), pending: 0 };
    if (own.pending >= maxPending) throw new BusyError(`too many ${this.what}: the limit is ${maxPending} at once`);
    this.owners.set(owner, own);
    own.pending++;
    const unlessAborted = (next: () => Promise<T>) => (): Promise<T> => (signal?.throwIfAborted(), next());
    try {
      return await own.limit(unlessAborted(() => this.common(unlessAborted(task))));
    } finally {
      if (--own.pending === 0) this.owners.delete(owner);
    }
  }
}
