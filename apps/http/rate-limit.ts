import { HttpError } from './errors.js';

/** How many seconds' worth of requests may come at once. */
const BURST_S = 2;
const PRUNE_INTERVAL_S = 10;

/** This much JSON or log text, sent or received, counts as one more request. */
export const BYTES_PER_REQUEST = 20_000;

/** A leaky bucket for each owner. */
export class RateLimit {
  /** When each owner's bucket will have drained. */
  private readonly emptyAtS = new Map<string, number>();
  private prunedAtS = 0;

  constructor(private readonly perS: number) {}

  /** Counts `weight` requests, or throws a 429 that says when to retry. */
  take(owner: string, weight: number): void {
    const excessS = (this.emptyAtS.get(owner) ?? 0) - performance.now() / 1000 - BURST_S;
    if (excessS < 0) return this.charge(owner, weight);
    const headers = { 'retry-after': `${Math.floor(excessS) + 1}` };
    throw new HttpError(429, `too many requests: the limit is ${this.perS} a second`, headers);
  }

  /** Counts a response's text against the owner's next requests. */
  chargeFor(owner: string, text: string): void {
    this.charge(owner, Math.floor(text.length / BYTES_PER_REQUEST));
  }

  private charge(owner: string, weight: number): void {
    const nowS = performance.now() / 1000;
    this.emptyAtS.set(owner, Math.max(nowS, this.emptyAtS.get(owner) ?? 0) + weight / this.perS);
    if (nowS - this.prunedAtS < PRUNE_INTERVAL_S) return;
    this.prunedAtS = nowS;
    for (const [name, atS] of this.emptyAtS) if (atS < nowS) this.emptyAtS.delete(name);
  }
}
