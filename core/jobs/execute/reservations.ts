import type { Claim } from '../analyze/analyzer.js';

/** By claim name: what attempts hold now, and what ended attempts have used up. */
export type ClaimUsage = ReadonlyMap<string, { live: number; spent: number }>;

/** Sums of fractions must not keep the last share from fitting. */
export const fitsWithin = (held: number, { amount, limit }: Claim): boolean => held + amount <= limit * (1 + 1e-9);

/** Who holds what, as far as this controller knows. The store has the last word when an attempt is committed. */
export class Reservations {
  private readonly own = new Map<string, number>();
  /** Other controllers' claims, and all that is spent. */
  others: ClaimUsage = new Map();

  held(name: string): number {
    const { live = 0, spent = 0 } = this.others.get(name) ?? {};
    return (this.own.get(name) ?? 0) + live + spent;
  }

  spent(name: string): number {
    return this.others.get(name)?.spent ?? 0;
  }

  fits(claim: Claim): boolean {
    return fitsWithin(this.held(claim.name), claim);
  }

  /** Takes claims with a `sign` of 1, and gives them back with -1. */
  book(claims: readonly Claim[], sign: 1 | -1): void {
    for (const { name, amount } of claims) {
      const held = (this.own.get(name) ?? 0) + sign * amount;
      if (held > 1e-9) this.own.set(name, held);
      else this.own.delete(name);
    }
  }

  /** Counts a closed attempt's cost at once; the store will say the same when it is next asked. */
  spend(claims: readonly Claim[], cost: number): void {
    for (const { name } of claims.filter(({ spentForS }) => spentForS)) {
      const { live = 0, spent = 0 } = this.others.get(name) ?? {};
      this.others = new Map(this.others).set(name, { live, spent: spent + cost });
    }
  }

  clear(): void {
    this.own.clear();
  }
}

export const describeShortage = ({ name }: Claim): string => `not enough ${name} are free`;
