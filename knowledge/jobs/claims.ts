import { and, gt, inArray, isNull, lte, ne, or, sql, type SQL } from 'drizzle-orm';
import { fitsWithin, openAttempt, spentUnder } from '../../core/index.js';
import type { Attempt, JobUpdate, ClaimUsage, Lease } from '../../core/index.js';
import { batchesOf, insertAll } from '../bulk.js';
import type { Session } from '../database.js';
import { claims } from '../schema.js';

/** Spending is summed in this many steps of its period, so that a cap needs no row for each attempt. */
const STEPS_PER_PERIOD = 50;

/** All spending, and the claims held under any lease but `own`. */
export function foreignClaimUsage(session: Session, own: Lease | undefined, nowS: number): Promise<ClaimUsage> {
  return claimUsage(session, own === undefined ? undefined : or(isNull(claims.lease), ne(claims.lease, own)), nowS);
}

async function claimUsage({ db }: Session, which: SQL | undefined, nowS: number): Promise<ClaimUsage> {
  const rows = await db
    .select({
      name: claims.name,
      live: sql<number>`sum(case when ${claims.untilS} is null then ${claims.amount} else 0 end)`,
      spent: sql<number>`sum(case when ${claims.untilS} is null then 0 else ${claims.amount} end)`,
      untilS: sql<number | null>`min(${claims.untilS})`,
    })
    .from(claims)
    .where(and(which, or(isNull(claims.untilS), gt(claims.untilS, nowS))))
    .groupBy(claims.name);
  return new Map(
    rows.map(({ name, untilS, ...amounts }) => [name, untilS === null ? amounts : { ...amounts, expiresAtS: untilS }]),
  );
}

/** Frees the claims of attempts that close, then grants new ones in order. Returns the jobs whose claims do not fit. */
export async function settleClaims(
  session: Session,
  lease: Lease,
  changes: readonly JobUpdate[],
  nowS: number,
): Promise<string[]> {
  const closed: Attempt[] = [];
  const opened = new Map<string, Attempt>();
  for (const { job, before } of changes) {
    const [was, is] = [before && openAttempt(before), openAttempt(job)];
    if (was?.number === is?.number) continue;
    if (was?.claims.length) closed.push(job.attempts[was.number - 1]!);
    if (is?.claims.length) opened.set(job.id, is);
  }
  await free(session, closed, nowS);

  const limited = [...opened.values()].flatMap((attempt) =>
    attempt.claims.filter(({ limit }) => limit < Number.MAX_VALUE),
  );
  const names = [...new Set(limited.map(({ name }) => name))];
  const stored = names.length ? await claimUsage(session, inArray(claims.name, names), nowS) : [];
  const held = new Map([...stored].map(([name, { live, spent }]) => [name, live + spent]));
  const conflicts: string[] = [];
  const rows = [];
  for (const [id, { order, claims: wanted }] of opened) {
    if (!wanted.every((claim) => fitsWithin(held.get(claim.name) ?? 0, claim))) conflicts.push(id);
    else {
      for (const { name, amount } of wanted) {
        held.set(name, (held.get(name) ?? 0) + amount);
        rows.push({ token: order.token, name, amount, lease, untilS: null });
      }
    }
  }
  await insertAll(session, claims, rows, { key: ['token', 'name'] });
  return conflicts;
}

async function free(session: Session, closed: Attempt[], nowS: number): Promise<void> {
  const { db } = session;
  for (const tokens of batchesOf(closed.map(({ order }) => order.token))) {
    await db.delete(claims).where(inArray(claims.token, tokens));
  }
  const spent = new Map<string, { token: string; name: string; amount: number; untilS: number }>();
  for (const attempt of closed) {
    for (const claim of attempt.claims) {
      const { name, spentForS = 0 } = claim;
      const [amount, stepS] = [spentUnder(claim, attempt), spentForS / STEPS_PER_PERIOD];
      const untilS = Math.ceil((nowS + spentForS) / stepS) * stepS;
      const key = `${untilS} ${name}`;
      if (amount)
        spent.set(key, { token: `spent-${untilS}`, name, amount: amount + (spent.get(key)?.amount ?? 0), untilS });
    }
  }
  if (!spent.size) return;
  const rows = [...spent.values()].map((row) => ({ ...row, lease: null }));
  const names = rows.map(({ name }) => name);
  await db.delete(claims).where(and(inArray(claims.name, names), lte(claims.untilS, nowS)));
  await insertAll(session, claims, rows, { key: ['token', 'name'], add: ['amount'] });
}
