import type { Claim } from '../analyze/analyzer.js';
import { fitsWithin, type Reservations } from './reservations.js';

interface Place {
  claim: Claim;
  sinceS: number;
  triedAtS: number;
}

/** After this long at the head of a line, a job is no longer overtaken by smaller ones. */
const PATIENCE_S = 60;
/** A limit may have risen, which only a new plan finds out. */
export const REPLAN_S = 10;

/** The jobs that wait for claims: one line for each counted thing, in order of arrival. */
export class Lines {
  private readonly lines = new Map<string, Map<string, Place>>();
  private readonly lineOf = new Map<string, string>();

  constructor(private readonly ledger: Reservations) {}

  /** The first of a job's claims that it cannot have now. */
  shortOf(id: string, claims: readonly Claim[], nowS: number): Claim | undefined {
    return claims.find((claim) => {
      const [headId, head] = this.lines.get(claim.name)?.entries().next().value ?? [];
      return !this.ledger.fits(claim) || (head && headId !== id && nowS - head.sinceS > PATIENCE_S);
    });
  }

  /** A job that is already in this line keeps its place. */
  join(id: string, claim: Claim, nowS: number): void {
    if (this.lineOf.get(id) !== claim.name) this.leave(id);
    const line = this.lines.get(claim.name) ?? new Map<string, Place>();
    line.set(id, { claim, sinceS: line.get(id)?.sinceS ?? nowS, triedAtS: nowS });
    this.lines.set(claim.name, line);
    this.lineOf.set(id, claim.name);
  }

  leave(id: string): void {
    const name = this.lineOf.get(id);
    if (name === undefined) return;
    this.lineOf.delete(id);
    this.lines.get(name)!.delete(id);
    if (!this.lines.get(name)!.size) this.lines.delete(name);
  }

  /** The jobs that are worth planning again now: as many as would fit together. */
  ready(nowS: number): string[] {
    const ids: string[] = [];
    for (const [name, line] of this.lines) {
      let held = this.ledger.held(name);
      let isHead = true;
      for (const [id, { claim, sinceS, triedAtS }] of line) {
        const fits = fitsWithin(held, claim);
        if (fits || (isHead && (nowS >= triedAtS + REPLAN_S || nowS < triedAtS))) ids.push(id);
        if (fits) held += claim.amount;
        if (held >= claim.limit || (isHead && nowS - sinceS > PATIENCE_S)) break;
        isHead = false;
      }
    }
    return ids;
  }

  get nextAtS(): number {
    let atS = Infinity;
    for (const line of this.lines.values()) atS = Math.min(atS, line.values().next().value!.triedAtS + REPLAN_S);
    return atS;
  }
}
