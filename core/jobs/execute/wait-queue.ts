import type { Claim, Demand } from '../../knowledge/claim.js';
import type { JobState } from '../../knowledge/job-state.js';
import { sum } from '../../statistics.js';
import { fitsWithin } from '../cost.js';

/** Smaller jobs may overtake a job for this long (backfilling). Then the claims that it lacks are reserved for it. */
const BACKFILL_S = 60;
/** A job that has led its subqueue for this long goes before all other subqueues, and all its claims are reserved. */
const STARVATION_S = 600;
/** How many jobs that do not fit are skipped in one subqueue, in search of one that does. */
const BACKFILL_DEPTH = 32;
/** Only a new plan finds out that a deferral is over or a limit has risen, so a few jobs are planned periodically. */
const RECHECK = { jobs: 8, minS: 10, maxS: 300 };

/** Why a job waits: an analyzer deferred it, or its claims do not fit. */
export type WaitCause = Partial<Pick<WaitingJob, 'claims' | 'runtimeS'> & Pick<Subqueue, 'deferral'>>;

interface WaitingJob {
  id: string;
  priority: number;
  submittedAtS: number;
  sinceS: number;
  claims: readonly Claim[];
  /** The expected runtime; 0 where there is only a guess. */
  runtimeS: number;
  subqueue: Subqueue;
}

/** One owner's jobs that wait for the same things, by priority and then in order of submission. */
interface Subqueue {
  key: string;
  owner: string;
  deferral?: string;
  entries: WaitingJob[];
  headSinceS: number;
  backlog: Map<string, Backlog>;
  /** The next deferred job to plan again. */
  cursor: number;
}

/** The waiting jobs' sums for one claim: of their amounts, of amount times expected runtime, and of the amounts with no estimate. */
export interface Backlog {
  amount: number;
  work: number;
  guessed: number;
}

export interface WaitQueueDeps {
  held(name: string): number;
  foreignDemands(): readonly Demand[];
  /** Rises each time an owner starts a job. Owners with lower turns go first. */
  turn(owner: string): number;
}

/** The jobs that cannot start yet, and the order in which they get freed claims. */
export class WaitQueue {
  recheckAtS = Infinity;
  private readonly subqueues = new Map<string, Subqueue>();
  private readonly entries = new Map<string, WaitingJob>();
  /** The latest limit that a plan gave for each claim. */
  private readonly limits = new Map<string, number>();
  private readonly woken = new Set<string>();
  private granted = new Set<string>();
  private changedAtS = 0;

  constructor(private readonly deps: WaitQueueDeps) {}

  /** A job that is already waiting keeps its place. */
  add({ id, owner, priority = 0, submittedAtS, descriptor }: JobState, cause: WaitCause, nowS: number): void {
    const { deferral: reason, claims = [], runtimeS = 0 } = cause;
    // Reasons that differ only in a figure, such as a count or a time, are one deferral.
    const deferral = reason?.replace(/\d+/g, '');
    const subject =
      deferral === undefined ? claims.map(({ name }) => name) : [descriptor.job.application.name, deferral];
    const key = [owner, ...subject].join('\0');
    const before = this.entries.get(id);
    for (const { name, limit } of claims) this.limits.set(name, limit);
    this.granted.delete(id);
    if (before?.subqueue.key === key) {
      addToBacklog(before, -1);
      return addToBacklog(Object.assign(before, { claims, runtimeS }), 1);
    }
    this.remove(id, nowS, deferral !== undefined);
    const subqueue = this.subqueues.get(key) ?? {
      key,
      owner,
      deferral,
      entries: [],
      headSinceS: 0,
      backlog: new Map(),
      cursor: 0,
    };
    const entry = { id, priority, submittedAtS, sinceS: before?.sinceS ?? nowS, claims, runtimeS, subqueue };
    const place = subqueue.entries.findLastIndex((other) => byPriority(other, entry) <= 0) + 1;
    subqueue.entries.splice(place, 0, entry);
    if (!place) subqueue.headSinceS = nowS;
    addToBacklog(entry, 1);
    this.subqueues.set(key, subqueue);
    this.entries.set(id, entry);
    [this.changedAtS, this.recheckAtS] = [nowS, Math.min(this.recheckAtS, nowS + RECHECK.minS)];
  }

  remove(id: string, nowS: number, isStillDeferred = false): void {
    const entry = this.entries.get(id);
    if (!entry) return;
    const { subqueue } = entry;
    const place = subqueue.entries.indexOf(entry);
    subqueue.entries.splice(place, 1);
    if (!place) subqueue.headSinceS = nowS;
    addToBacklog(entry, -1);
    for (const ids of [this.entries, this.granted, this.woken]) ids.delete(id);
    if (!subqueue.entries.length) this.subqueues.delete(subqueue.key);
    if (subqueue.deferral !== undefined && !isStillDeferred) this.wakeAfter(subqueue);
    this.changedAtS = nowS;
    if (this.entries.size) return;
    this.recheckAtS = Infinity;
    this.limits.clear();
  }

  /** Whether a job whose claims fit may take them now, or must leave them to jobs ahead of it. */
  mayStart(job: JobState, cause: WaitCause, nowS: number): boolean {
    const isWanted = ({ name }: Claim): boolean =>
      this.limits.has(name) || this.deps.foreignDemands().some((demand) => demand.name === name);
    if (this.granted.has(job.id) || !cause.claims?.some(isWanted)) return true;
    this.add(job, cause, nowS);
    return this.grant(nowS).has(job.id);
  }

  /** The jobs to plan now: those whose claims fit, and those due for a recheck. */
  due(nowS: number): string[] {
    if (!this.entries.size) return [];
    const isClockSetBack = this.recheckAtS - nowS > RECHECK.maxS;
    if (nowS >= this.recheckAtS || isClockSetBack) {
      for (let i = 0; i < RECHECK.jobs; i++) this.wakeNext(this.subqueues.values().next().value!);
      this.recheckAtS = nowS + Math.min(Math.max((nowS - this.changedAtS) / 60, RECHECK.minS), RECHECK.maxS);
    }
    const ids = [...this.grant(nowS), ...this.woken];
    this.woken.clear();
    return ids;
  }

  /** For each shared claim, the demand of the longest-waiting first job of a subqueue, unless its owner's limit holds it back. */
  demands(): Demand[] {
    const byName = new Map<string, Demand>();
    for (const { entries, headSinceS: sinceS } of this.subqueues.values()) {
      const { claims } = entries[0]!;
      if (claims.some((claim) => isOwnerLimit(claim) && !fitsWithin(this.deps.held(claim.name), claim))) continue;
      for (const { name, amount } of claims.filter((claim) => !isOwnerLimit(claim))) {
        if (sinceS < (byName.get(name)?.sinceS ?? Infinity)) byName.set(name, { name, amount, sinceS });
      }
    }
    return [...byName.values()];
  }

  /** The backlog of one claim that would start before a new job of `owner`. */
  backlogAhead(name: string, owner: string): Backlog {
    const queued = [...this.subqueues.values()].flatMap((subqueue) => {
      const backlog = subqueue.backlog.get(name);
      return backlog ? { ...backlog, isOwn: subqueue.owner === owner } : [];
    });
    // Owners take turns, so each other owner starts about as much as this one has waiting.
    const by = queued.some(({ guessed }) => guessed > 1e-9) ? 'amount' : 'work';
    const ownTotal = sum(queued.map((one) => (one.isOwn ? one[by] : 0)));
    const ahead = (key: keyof Backlog): number =>
      sum(queued.map((one) => one[key] * (Math.min(1, ownTotal / one[by]) || 0)));
    return { amount: ahead('amount'), work: ahead('work'), guessed: ahead('guessed') };
  }

  /** The jobs that could start now. Subqueues take turns, with backfilling inside each. Nothing is reserved yet. */
  private grant(nowS: number): Set<string> {
    const used = new Map<string, number>();
    const held = (name: string): number => used.get(name) ?? used.set(name, this.deps.held(name)).get(name)!;
    const take = (claims: readonly Claim[]): void =>
      claims.forEach(({ name, amount }) => used.set(name, held(name) + amount));
    const limitOf = ({ name, limit }: Claim): number => Math.max(limit, this.limits.get(name)!);
    // The amount that is left for other controllers' jobs that have waited longer.
    const owed = (name: string, sinceS: number): number =>
      this.deps
        .foreignDemands()
        .reduce((total, demand) => total + (demand.name === name && demand.sinceS < sinceS ? demand.amount : 0), 0);
    const isShort = (claim: Claim, sinceS: number): boolean =>
      !fitsWithin(held(claim.name) + owed(claim.name, sinceS), { amount: claim.amount, limit: limitOf(claim) });
    const starvingSinceS = ({ headSinceS }: Subqueue): number => Math.min(headSinceS, nowS - STARVATION_S);
    const reserved = new Set<string>();
    this.granted = new Set();

    const grantNext = (cursor: { subqueue: Subqueue; next: number; skipped: number }): boolean => {
      const { entries, headSinceS } = cursor.subqueue;
      while (cursor.next < entries.length && cursor.skipped < BACKFILL_DEPTH) {
        const { id, claims, sinceS } = entries[cursor.next++]!;
        const short = claims.filter((claim) => isShort(claim, headSinceS));
        if (!short.length) return (take(claims), this.granted.add(id), true);
        const own = short.filter(isOwnerLimit);
        const lacking = (own.length ? own : short).filter(({ name }) => !reserved.has(name));
        if (nowS - sinceS > BACKFILL_S && lacking.length) {
          for (const { name } of lacking) reserved.add(name);
          take(!own.length && cursor.next === 1 && nowS - headSinceS > STARVATION_S ? claims : lacking);
        }
        cursor.skipped += short.some((claim) => held(claim.name) >= limitOf(claim)) ? BACKFILL_DEPTH : 1;
      }
      return false;
    };
    let cursors = [...this.subqueues.values()]
      .filter(({ deferral }) => deferral === undefined)
      .map((subqueue) => ({
        subqueue,
        next: 0,
        skipped: 0,
        sinceS: starvingSinceS(subqueue),
        turn: this.deps.turn(subqueue.owner),
      }))
      .sort(
        (a, b) => a.sinceS - b.sinceS || a.turn - b.turn || byPriority(a.subqueue.entries[0]!, b.subqueue.entries[0]!),
      );
    while (cursors.length) cursors = cursors.filter(grantNext);
    return this.granted;
  }

  /** A deferral that is over for one job is probably over for more, so each job that leaves wakes others. */
  private wakeAfter(subqueue: Subqueue): void {
    for (let i = 0; i < 2 && subqueue.entries.length; i++) this.wakeNext(subqueue);
    const others = [...this.subqueues.values()].filter((other) => other !== subqueue && other.deferral !== undefined);
    const alike = others.filter(({ deferral }) => deferral === subqueue.deferral);
    for (const other of (alike.length ? alike : others).slice(0, 2)) this.wakeNext(other);
  }

  /** Wakes one job of a subqueue, and moves the subqueue to the back, so that all subqueues get their rechecks in turn. */
  private wakeNext(subqueue: Subqueue): void {
    const place = subqueue.deferral === undefined ? 0 : subqueue.cursor++ % subqueue.entries.length;
    this.woken.add(subqueue.entries[place]!.id);
    this.subqueues.delete(subqueue.key);
    this.subqueues.set(subqueue.key, subqueue);
  }
}

/** A job that waits for its owner's limit, or for a cap to roll over, must not reserve shared claims. */
const isOwnerLimit = ({ isPerOwner, spentForS }: Claim): boolean => !!isPerOwner || !!spentForS;

const byPriority = (a: WaitingJob, b: WaitingJob): number => b.priority - a.priority || a.submittedAtS - b.submittedAtS;

function addToBacklog({ subqueue: { backlog }, claims, runtimeS }: WaitingJob, sign: 1 | -1): void {
  for (const { name, amount } of claims) {
    const sums = backlog.get(name) ?? backlog.set(name, { amount: 0, work: 0, guessed: 0 }).get(name)!;
    sums.amount += sign * amount;
    if (runtimeS) sums.work += sign * amount * runtimeS;
    else sums.guessed += sign * amount;
  }
}
