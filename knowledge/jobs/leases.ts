import { randomUUID } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { eq, inArray, sql } from 'drizzle-orm';
import { LeaseLostError, type Lease } from '../../core/index.js';
import { increment } from '../counters.js';
import type { SqlDialect, Session } from '../database.js';
import { claims, controllers, demands, jobs, ORPHANED } from '../schema.js';

let host: string | undefined;

/** The scope in which a process id is unique. Two machines, or two containers, may have one host name. */
function hostIdentity(): string {
  if (host) return host;
  if (process.platform !== 'linux') return (host = hostname());
  try {
    const bootId = readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim();
    return (host = [hostname(), bootId, readlinkSync('/proc/self/ns/pid')].join(' '));
  } catch {
    // Without /proc no other controller is known to be on this host, so its lease has to expire.
    return (host = `${hostname()} ${randomUUID()}`);
  }
}

export async function acquireLease(session: Session, { nowS }: SqlDialect, ttlS: number): Promise<Lease> {
  await retire(session, (await otherLeases(session, nowS, undefined)).dead);
  const lease = await increment(session, 'lease');
  await session.db
    .insert(controllers)
    .values({ lease, host: hostIdentity(), pid: process.pid, expiresAtS: sql`${nowS} + ${ttlS}` });
  return lease;
}

/** An expired lease stays valid until another controller retires it. */
export async function renewLease(session: Session, { nowS }: SqlDialect, lease: Lease, ttlS: number): Promise<void> {
  await checkLease(session, lease);
  await session.db
    .update(controllers)
    .set({ expiresAtS: sql`${nowS} + ${ttlS}` })
    .where(eq(controllers.lease, lease));
}

/** The fence: under the write lock, nobody can retire the lease between this and the commit. */
export async function checkLease({ query }: Session, lease: Lease): Promise<void> {
  const held = await query('select pid from mapek_controllers where lease = ?', [lease]);
  if (!held.length) throw new LeaseLostError();
}

/** The leases other than `own`: the `dead`, which have run out or whose process on this host is gone, and the `others`. */
export async function otherLeases(
  { db }: Session,
  nowS: SqlDialect['nowS'],
  own: Lease | undefined,
): Promise<Record<'dead' | 'others', Lease[]>> {
  const { lease, host, pid } = controllers;
  const all = await db
    .select({ lease, host, pid, leftS: sql<number>`${controllers.expiresAtS} - ${nowS}` })
    .from(controllers);
  const isDead = (row: (typeof all)[number]): boolean =>
    row.leftS < 0 || (row.host === hostIdentity() && !isAlive(row.pid));
  const leases = (dead: boolean): Lease[] =>
    all.filter((row) => row.lease !== own && isDead(row) === dead).map((row) => row.lease);
  return { dead: leases(true), others: leases(false) };
}

/** Ends leases, and leaves their jobs for adoption. Their claims stay held. */
export async function retire({ db }: Session, leases: Lease[]): Promise<void> {
  if (!leases.length) return;
  await db.delete(controllers).where(inArray(controllers.lease, leases));
  await db.delete(demands).where(inArray(demands.lease, leases));
  await db.update(jobs).set({ lease: ORPHANED }).where(inArray(jobs.lease, leases));
  await db.update(claims).set({ lease: ORPHANED }).where(inArray(claims.lease, leases));
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
