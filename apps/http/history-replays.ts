import { LRUCache } from 'lru-cache';
import type { Controller } from '../../core/index.js';
import { InputError } from '../../descriptors/index.js';
import type { Advice } from '../advise/index.js';
import { OwnerQueue, type Account } from '../catalogue/index.js';
import type { ApplicationScore } from '../studies/backtest/index.js';

const MAX_PREDICTIONS = 2000;

/** Backtests and advice. Each replays the history, so they run one at a time and are cached until it changes. */
export class HistoryReplays {
  private readonly queue = new OwnerQueue('replays of the history', { perOwner: 1, total: 1, maxPending: 5 });
  private readonly cache = new LRUCache<string, object>({ max: 20 });

  constructor(private readonly controller: Controller) {}

  /** The scores are over all owners' runs, as they share one model. Single predictions are only of the caller's own. */
  async accuracy(account: Account, application: string, signal: AbortSignal): Promise<ApplicationScore> {
    const limit = account.isOperator ? 1 : MAX_PREDICTIONS;
    const own = await this.controller.history.list(account.restrict({ application, limit }));
    if (!own.length) throw new InputError({ path: ['application'], message: `you have no run of "${application}"` });
    const score = await this.cached(account, ['backtest', application], signal, async (onProgress) => {
      const { backtest } = await import('../studies/backtest/backtest.js');
      return (await backtest(this.controller, { application, predictions: MAX_PREDICTIONS, onProgress }))
        .applications[0]!;
    });
    if (account.isOperator) return score;
    const ends = new Set(own.map(({ endedAtS, runtimeS }) => `${endedAtS} ${runtimeS}`));
    return {
      ...score,
      predictions: score.predictions.filter(({ endedAtS, runtimeS }) => ends.has(`${endedAtS} ${runtimeS}`)),
    };
  }

  /** Advises from the runs that the caller may see. Returns undefined if there are none. */
  async advice(account: Account, wanted: { owner?: string }, signal: AbortSignal): Promise<Advice | undefined> {
    const { history } = this.controller;
    const { owner } = account.restrict(wanted);
    if (!(await history.list({ owner, limit: 1 })).length) return undefined;
    return this.cached(account, ['advice', owner], signal, async (onProgress) => {
      const { advise } = await import('../advise/advise.js');
      return advise(history, { owner, onProgress });
    });
  }

  /** Once `signal` is aborted, `replay` stops at its next call of `onProgress`. */
  private cached<T extends object>(
    { owner }: Account,
    name: unknown[],
    signal: AbortSignal,
    replay: (onProgress: () => void) => Promise<T>,
  ): Promise<T> {
    return this.queue.run(owner, signal, async () => {
      const key = JSON.stringify([name, await this.controller.history.head()]);
      if (!this.cache.has(key)) this.cache.set(key, await replay(() => signal.throwIfAborted()));
      return this.cache.get(key) as T;
    });
  }
}
