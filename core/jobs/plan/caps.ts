import { z } from 'zod';
import { validate } from '../../../descriptors/index.js';
import { synchronous } from '../../concurrency.js';
import { formatDuration } from '../../format.js';
import type { Claim } from '../../knowledge/claim.js';
import { blame } from '../../plugin-error.js';

/** The most that rented machines may cost, all jobs together: for ever, or in any `days` days. */
export type SpendingCap = number | { cost: number; days?: number };

/** The limits on one owner's usage. */
export interface Quota {
  coreHours?: number;
  cost?: number;
  /** The rolling period of `coreHours` and `cost`. Default: for ever. */
  days?: number;
  /** Count only the usage on the resource of this name. */
  resource?: string;
  /** For the files of all the owner's jobs, and for uploads to a catalogue. */
  diskGib?: number;
}

/** The operator's limits on spending and usage. */
export interface CapOptions {
  spendingCap?: SpendingCap;
  /** How many jobs one owner may have in flight. The rest wait. */
  jobsPerOwner?: number;
  /** The same for every owner, or a function of the owner. */
  quotas?: Quota | Quota[] | ((owner: string) => Quota | Quota[] | undefined);
}

export type CapMeasure = NonNullable<Claim['measure']>;

/** The spending cap, or one limit of a quota. With an amount, it is a claim. */
export interface Cap extends Required<
  Pick<Claim, 'name' | 'label' | 'limit' | 'measure' | 'spentForS' | 'isPerOwner'>
> {
  /** For messages: `the spending cap`. */
  title: string;
  /** The rolling period; missing for a cap that never frees up. */
  days?: number;
  resource?: string;
}

export type CapBalance = Cap & { left: number };

/** The most that one attempt can have of a cap: all of a rolling one, which frees up, and the remainder of any other. */
export const attainable = ({ days, limit, left }: CapBalance): number => (days ? limit : left);

const FOR_EVER_DAYS = 1e6;
const amount = z.number().min(0).optional();
export const quotaSchema = z.strictObject({
  coreHours: amount,
  cost: amount,
  days: z.number().positive().optional(),
  resource: z.string().min(1).optional(),
  diskGib: amount,
});

export function spendingCapOf({ spendingCap }: CapOptions): Cap | undefined {
  if (spendingCap === undefined) return undefined;
  const { cost, days } = typeof spendingCap === 'number' ? { cost: spendingCap, days: undefined } : spendingCap;
  const title = 'the spending cap';
  const period = { days, spentForS: (days ?? FOR_EVER_DAYS) * 86_400 };
  return {
    name: 'spending',
    title,
    label: `funds under ${title}`,
    limit: cost,
    measure: 'cost',
    isPerOwner: false,
    ...period,
  };
}

export function quotasOf({ quotas }: CapOptions, owner: string): Quota[] {
  if (typeof quotas !== 'function') return [quotas ?? []].flat();
  try {
    return validate(z.array(quotaSchema), [synchronous(quotas(owner), 'quotas') ?? []].flat());
  } catch (error) {
    // The fault is the operator's, so it must not pass for an `InputError` of the job's.
    throw blame('the quotas function', new Error((error as Error).message));
  }
}

export const quotaClaimPrefix = (owner: string): string => `quota ${JSON.stringify(owner)} `;

export function quotaCapsOf(options: CapOptions, owner: string): Cap[] {
  const caps = quotasOf(options, owner).flatMap(({ days, resource, ...limits }) =>
    (['coreHours', 'cost'] as const).flatMap((measure): Cap[] => {
      const limit = limits[measure];
      if (limit === undefined) return [];
      const spentForS = (days ?? FOR_EVER_DAYS) * 86_400;
      const title = [
        'the quota',
        owner && `of ${owner}`,
        resource && `on ${resource}`,
        days && `for ${formatDuration(spentForS)}`,
      ]
        .filter(Boolean)
        .join(' ');
      const name = quotaClaimPrefix(owner) + JSON.stringify([measure, days, resource]);
      const label = `${measure === 'cost' ? 'funds' : 'core-hours'} under ${title}`;
      return [{ name, title, label, limit, measure, spentForS, days, resource, isPerOwner: true }];
    }),
  );
  // Of two quotas on the same thing, the smaller holds.
  return [...new Map(caps.sort((a, b) => b.limit - a.limit).map((cap) => [cap.name, cap])).values()];
}

export const slotClaim = (limit: number, owner: string): Claim => ({
  name: `job slots${owner && ` of ${owner}`}`,
  amount: 1,
  limit,
  queues: true,
  isPerOwner: true,
});
