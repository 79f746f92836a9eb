import { LRUCache } from 'lru-cache';
import type { Clock } from '../../clock.js';
import type { Interval } from '../../distributions.js';
import { formatNumber } from '../../format.js';
import type { Claim, ClaimUsage, Demand } from '../../knowledge/claim.js';
import { openAttempt, type Assignment, type JobState } from '../../knowledge/job-state.js';
import { fitsWithin, spentUnder } from '../cost.js';
import { waitEstimator, type ClaimHolder } from './wait-estimate.js';
import { WaitQueue } from './wait-queue.js';

/** Which claims are held and which jobs wait, as far as this controller knows. The store checks again at commit. */
export class Reservations {
  /** From the last poll of the store: other controllers' claims, and all spending. */
  stored: ClaimUsage = new Map();
  /** The demands of other controllers' waiting jobs. */
  foreignDemands: readonly Demand[] = [];
  private readonly own = new Map<string, number>();
  private readonly holders = new Map<string, ClaimHolder>();
  private readonly byApplication = new Map<string, Map<string, ClaimHolder>>();
  private readonly turns = new LRUCache<string, number>({ max: 10_000 });
  private lastTurn = 0;
  /** Made when the first job has to wait. */
  private queue?: WaitQueue;

  constructor(private readonly clock: Clock) {}

  held(name: string): number {
    const others = this.stored.get(name);
    return (this.own.get(name) ?? 0) + (others ? others.live + others.spent : 0);
  }

  spent(name: string): number {
    return this.stored.get(name)?.spent ?? 0;
  }

  fits(claim: Claim): boolean {
    return fitsWithin(this.held(claim.name), claim);
  }

  /** Takes an assignment's claims. If they are not free, or are due to other jobs, queues the job and says why. */
  reserve(job: JobState, assignment: Assignment): string | undefined {
    const nowS = this.clock.nowS();
    const claims = assignment.claims.filter(({ limit }) => limit < Number.MAX_VALUE);
    const cause = { claims, runtimeS: assignment.estimate?.runs ? assignment.estimate.runtimeS.p50 : 0 };
    const short = claims.filter((claim) => !this.fits(claim));
    if (short.length) {
      this.waitQueue().add(job, cause, nowS);
      return this.describeShortage(short.find(({ spentForS }) => spentForS) ?? short[0]!);
    }
    const queue = this.foreignDemands.length ? this.waitQueue() : this.queue;
    if (queue?.mayStart(job, cause, nowS) === false) {
      return `the free ${claims.map(({ name, label = name }) => label).join(' or ')} are reserved for jobs ahead of it`;
    }
    this.queue?.remove(job.id, nowS);
    this.turns.set(job.owner, ++this.lastTurn);
    this.hold(job.id, assignment);
    return undefined;
  }

  defer(job: JobState, deferral: string): void {
    this.waitQueue().add(job, { deferral }, this.clock.nowS());
  }

  /** Applies a job's new state. A closed attempt's spending counts at once; the store confirms it at the next poll. */
  update(job: JobState): void {
    const [before, last] = [this.holders.get(job.id), job.attempts.at(-1)];
    if (before && last?.phase === 'closed' && last.order === before.order) {
      for (const claim of last.claims.filter(({ spentForS }) => spentForS)) {
        const { live = 0, spent = 0, expiresAtS } = this.stored.get(claim.name) ?? {};
        this.stored = new Map(this.stored).set(claim.name, {
          live,
          spent: spent + spentUnder(claim, last),
          expiresAtS,
        });
      }
    }
    this.hold(job.id, openAttempt(job));
  }

  /** Frees a job's claims, and takes it out of the queue. */
  remove(id: string): void {
    this.hold(id, undefined);
    this.queue?.remove(id, this.clock.nowS());
  }

  clear(): void {
    for (const map of [this.own, this.holders, this.byApplication]) map.clear();
    this.queue = undefined;
  }

  /** The waiting jobs that are worth planning now. */
  due(): string[] {
    return this.queue?.due(this.clock.nowS()) ?? [];
  }

  demands(): Demand[] {
    return this.queue?.demands() ?? [];
  }

  get nextAtS(): number {
    return this.queue?.recheckAtS ?? Infinity;
  }

  /** The open attempts of one application. */
  attemptsOf(application: string): Iterable<ClaimHolder> {
    return this.byApplication.get(application)?.values() ?? [];
  }

  /** How long a job would wait for an amount of a claim. A new job of `owner` also waits for those queued before it. */
  expectedWait(name: string, limit: number, owner?: string): (amount: number) => Interval | undefined {
    const backlog = owner === undefined ? undefined : this.queue?.backlogAhead(name, owner);
    const holders = (): Iterable<ClaimHolder> => this.holders.values();
    return waitEstimator({ name, limit, held: this.held(name), holders, backlog, nowS: this.clock.nowS() });
  }

  describeShortage({ name, label = name, amount, limit, spentForS }: Claim): string {
    if (!spentForS) return `not enough ${label} are free`;
    const { spent = 0, expiresAtS = Infinity } = this.stored.get(name) ?? {};
    const [used, reserved, needed] = [spent, this.held(name) - spent, amount].map(formatNumber);
    const isSoon = expiresAtS - this.clock.nowS() < 1000 * 86_400;
    const when = isSoon ? `; more frees up at ${new Date(1000 * expiresAtS).toISOString().slice(0, 16)}Z` : '';
    return `not enough ${label} are free: of ${formatNumber(limit)}, ${used} are used and ${reserved} reserved, and the job needs up to ${needed}${when}`;
  }

  private waitQueue(): WaitQueue {
    return (this.queue ??= new WaitQueue({
      held: (name) => this.held(name),
      foreignDemands: () => this.foreignDemands,
      turn: (owner) => this.turns.peek(owner) ?? 0,
    }));
  }

  private hold(id: string, holder: ClaimHolder | undefined): void {
    const before = this.holders.get(id);
    if (before?.claims !== holder?.claims) {
      for (const { name, amount } of before?.claims ?? []) this.add(name, -amount);
      for (const { name, amount } of holder?.claims ?? []) this.add(name, amount);
    }
    const application = (holder ?? before)?.order.name;
    if (application === undefined) return;
    const siblings = this.byApplication.get(application) ?? new Map<string, ClaimHolder>();
    for (const byJob of [this.holders, siblings]) void (holder ? byJob.set(id, holder) : byJob.delete(id));
    if (siblings.size) this.byApplication.set(application, siblings);
    else this.byApplication.delete(application);
  }

  private add(name: string, amount: number): void {
    const held = (this.own.get(name) ?? 0) + amount;
    if (held > 1e-9) this.own.set(name, held);
    else this.own.delete(name);
  }
}
