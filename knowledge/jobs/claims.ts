import { and, gt, inArray, isNull, ne, or, sql, type SQL } from 'drizzle-orm';
import { fitsWithin, openAttempt, type Attempt, type Change, type ClaimUsage, type Lease } from '../../core/index.js';
import { batchesOf, insertAll } from '../bulk.js';
import type { Dialect, Session } from '../database.js';
import { claims } from '../schema.js';

/** What is spent, and what is held under any lease but `own`. */
export function holdingsBeside(session: Session, dialect: Dialect, own: Lease | undefined): Promise<ClaimUsage> {
  return holdings(session, dialect, own === undefined ? undefined : or(isNull(claims.lease), ne(claims.lease, own)));
}

async function holdings({ db }: Session, { nowS }: Dialect, which: SQL | undefined): Promise<ClaimUsage> {
  const rows = await db
    .select({
      name: claims.name,
      live: sql<number>`sum(case when ${claims.untilS} is null then ${claims.amount} else 0 end)`,
      spent: sql<number>`sum(case when ${claims.untilS} is null then 0 else ${claims.amount} end)`,
    })
    .from(claims)
    .where(and(which, or(isNull(claims.untilS), gt(claims.untilS, nowS))))
    .groupBy(claims.name);
  return new Map(rows.map(({ name, ...amounts }) => [name, amounts]));
}

/** Frees the claims of attempts that close, then grants new ones in order. Gives the jobs whose claims do not fit. */
export async function settleClaims(
  session: Session,
  dialect: Dialect,
  lease: Lease,
  changes: readonly Change[],
): Promise<string[]> {
  const closed: Attempt[] = [];
  const opened = new Map<string, Attempt>();
  for (const { job, before } of changes) {
    const [was, is] = [before && openAttempt(before), openAttempt(job)];
    if (was?.number === is?.number) continue;
    if (was?.claims.length) closed.push(job.attempts[was.number - 1]!);
    if (is?.claims.length) opened.set(job.id, is);
  }
  await free(session, dialect, closed);

  const limited = [...opened.values()].flatMap((attempt) =>
    attempt.claims.filter(({ limit }) => limit < Number.MAX_VALUE),
  );
  const names = [...new Set(limited.map(({ name }) => name))];
  const stored = names.length ? await holdings(session, dialect, inArray(claims.name, names)) : [];
  const held = new Map([...stored].map(([name, { live, spent }]) => [name, live + spent]));
  const outbid: string[] = [];
  const rows = [];
  for (const [id, { order, claims: wanted }] of opened) {
    if (!wanted.every((claim) => fitsWithin(held.get(claim.name) ?? 0, claim))) outbid.push(id);
    else {
      for (const { name, amount } of wanted) {
        held.set(name, (held.get(name) ?? 0) + amount);
        rows.push({ token: order.token, name, amount, lease, untilS: null });
      }
    }
  }
  await insertAll(session, claims, rows, { key: ['token', 'name'] });
  return outbid;
}

async function free({ db }: Session, { nowS }: Dialect, closed: Attempt[]): Promise<void> {
  for (const tokens of batchesOf(closed.map(({ order }) => order.token))) {
    await db.delete(claims).where(inArray(claims.token, tokens));
  }
  const spent = closed.flatMap(({ order: { token }, cost: amount, claims: held }) =>
    held.flatMap(({ name, spentForS }) =>
      spentForS && amount ? { token, name, amount, untilS: sql`${nowS} + ${spentForS}` } : [],
    ),
  );
  for (const rows of batchesOf(spent)) await db.insert(claims).values(rows);
}
