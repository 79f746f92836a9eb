/** Allocation times runtime. Attempts that were killed or failed count too. */
export interface Consumption {
  coreHours: number;
  gibHours: number;
  /** The GiB-hours of the same time at the memory that was requested or declared. */
  requestedGibHours: number;
  gpuHours: number;
  /** 0 on resources with no price. */
  cost: number;
}

export const USAGE_GROUPS = ['owner', 'application', 'resource', 'day', 'month'] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

/** An attempt counts at the time when it closed. */
export interface UsageFilter {
  owner?: string;
  application?: string;
  resource?: string;
  sinceS?: number;
  untilS?: number;
}

export interface UsageTotals extends Consumption {
  attempts: number;
  /** The saving of learnt limits against the requests, less the GiB-hours of the attempts that they killed. */
  savedGibHours: number;
}

export const USAGE_FIGURES = [
  'attempts',
  'coreHours',
  'gibHours',
  'requestedGibHours',
  'savedGibHours',
  'gpuHours',
  'cost',
] as const;

/** `day` is as `2027-01-04` and `month` as `2027-01`, in UTC. */
export type UsageRow = UsageTotals & Partial<Record<UsageGroup, string>>;

export interface UsageReport extends UsageTotals {
  /** One row for each combination of the values that `by` names, sorted by them. Empty without `by`. */
  groups: UsageRow[];
}
