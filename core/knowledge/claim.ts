/** A share of a counted thing, such as licence seats. It is reserved with the attempt and freed when that closes. */
export interface Claim {
  /** Claims of one name share one limit. It is stored, and shown in messages unless there is a `label`. */
  name: string;
  amount: number;
  /** How much there is for all jobs together. */
  limit: number;
  label?: string;
  /** Whether the job should queue for it. Otherwise any configuration whose claims fit now goes first. */
  queues?: boolean;
  /** Whether only one owner's jobs compete for it. A job that waits for such a claim reserves no other. */
  isPerOwner?: boolean;
  /** Whether the amount shrinks with the attempt's memory limit, where that is below the declared memory. */
  scalesWithMemory?: boolean;
  /** For a cap or a quota: how long the closed attempt's consumption stays counted. */
  spentForS?: number;
  /** The unit of a claim with `spentForS`. Default `cost`. */
  measure?: 'cost' | 'coreHours';
  /** The analyzer that made it. The chain fills this in. */
  by?: string;
}

/** By claim name: the amount held by open attempts, that spent by closed ones, and when spending next expires. */
export type ClaimUsage = ReadonlyMap<string, { live: number; spent: number; expiresAtS?: number }>;

/** The amount of a claim that a controller's longest-waiting job needs. Other controllers leave that much for it. */
export interface Demand {
  name: string;
  amount: number;
  sinceS: number;
}
