import { Refusal } from './errors.js';

/** How many seconds' worth of requests may come at once. */
const BURST_S = 2;

/** Each owner's allowance of requests. */
export class RateLimit {
  /** When each owner's allowance will be whole again. */
  private readonly wholeAtS = new Map<string, number>();
  private prunedAtS = 0;

  constructor(private readonly perS: number) {}

  /** Counts as `weight` requests, or throws a `Refusal` that says when to come back. */
  take(owner: string, weight: number): void {
    const nowS = performance.now() / 1000;
    if (nowS - this.prunedAtS > 10) this.prune(nowS);
    const owedS = Math.max(0, (this.wholeAtS.get(owner) ?? 0) - nowS);
    if (owedS >= BURST_S) {
      const headers = { 'retry-after': `${Math.floor(owedS - BURST_S) + 1}` };
      throw new Refusal(429, `too many requests: the limit is ${this.perS} a second`, headers);
    }
    this.wholeAtS.set(owner, nowS + owedS + weight / this.perS);
  }

  private prune(nowS: number): void {
    this.prunedAtS = nowS;
    for (const [owner, atS] of this.wholeAtS) if (atS < nowS) this.wholeAtS.delete(owner);
  }
}
