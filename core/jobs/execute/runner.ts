import { errorMessage } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { Emit } from '../../events.js';
import type { Committed, JobStore, Lease } from '../../knowledge/job-store.js';
import type { Run } from '../../knowledge/run.js';
import type { Activity } from './activity.js';
import { Admission } from '../admission.js';
import { advance } from './advance.js';
import type { Backend } from './backend.js';
import { perform } from './calls.js';
import { Channel } from './backend-queue.js';
import type { Dispatcher } from '../cycle.js';
import type { Endings } from './completion-watcher.js';
import type { Call, Effect, JobEvent, SchedulingEvent } from './job-event.js';
import { hasEnded, openAttempt, withoutLastAttempt, type JobState } from '../../knowledge/job-state.js';
import { toJobView } from './job-view.js';
import { Journal, type Entry } from './commit-batcher.js';
import type { Reservations } from './reservations.js';
import { REPLAN_S } from './claim-queue.js';
import { Reminders } from './reminders.js';
import type { Workspace } from './workspace.js';

export interface ShiftParts {
  store: JobStore;
  backends: ReadonlyMap<string, Backend>;
  dispatcher: Dispatcher;
  workspace: Workspace;
  ledger: Reservations;
  endings: Endings;
  activity: Activity;
  clock: Clock;
  emit: Emit;
  /** Follows what runs, but starts nothing. */
  onlyWatches: boolean;
  /** Called when `nextAtS` may have come closer. */
  wake: () => void;
}

/**
 * The live jobs of one lease: feeds them facts, commits what they become, and then performs their effects.
 * After a failed commit it is over, and a new one adopts the jobs from what the store really holds.
 */
export class Shift {
  readonly jobs = new Map<string, JobState>();
  isOver = false;
  private isWindingDown = false;
  private kickedAtS = -Infinity;
  private readonly journal: Journal;
  private readonly admission: Admission;
  private readonly channels: Map<string, Channel>;
  private readonly reminders = new Reminders();
  private readonly planning = new Set<string>();
  private readonly failedCalls = new Map<string, number>();

  constructor(
    readonly lease: Lease,
    private readonly parts: ShiftParts,
  ) {
    this.journal = new Journal((entries) => this.commit(entries).catch((error) => this.giveUp(error)), parts.activity);
    this.admission = new Admission(parts);
    this.channels = new Map([...parts.backends].map(([name, backend]) => [name, new Channel(backend, parts.clock)]));
    parts.ledger.clear();
  }

  /** Plans and stores a new job. Gives it as stored, or nothing if another had its key. */
  async submit(job: JobState): Promise<JobState | undefined> {
    let stored: Promise<Committed> | undefined;
    let accepted: JobState | undefined;
    const accept = (fact: SchedulingEvent, isInLine = true): void => {
      if (this.isOver) throw new Error('the controller is closing or has lost its knowledge base; nothing was stored');
      this.jobs.set(job.id, job);
      stored = this.journal.note(job, undefined, [], []);
      this.settle(job.id, fact, isInLine);
      accepted = this.jobs.get(job.id);
    };
    if (job.after.length) accept({ type: 'resumed' });
    else await this.admission.consider(job, false, accept);
    const { duplicates, claimConflicts } = await stored!;
    return duplicates.includes(job.id) ? undefined : claimConflicts.includes(job.id) ? job : accepted;
  }

  /** A job that was `cancelled` while it had no controller must not be started first. */
  adopt(jobs: readonly JobState[], cancelled: readonly string[]): void {
    for (const job of jobs) this.track(job.id, job);
    for (const id of cancelled) this.apply(id, { type: 'cancel' });
    for (const { id } of jobs) this.apply(id, { type: 'resumed' });
  }

  /** Resolves when the request is stored. */
  async cancel(id: string): Promise<void> {
    const job = this.jobs.get(id);
    this.apply(id, { type: 'cancel' });
    // A watcher has left out the start whose answer would have carried the cancel on.
    const isLeftOut = this.parts.onlyWatches && !job?.isCancelling && job?.attempts.at(-1)?.phase === 'starting';
    if (isLeftOut) this.apply(id, { type: 'resumed' });
    await this.journal.settled(id);
  }

  /** The jobs that may be live in the store, whatever has become of them here. */
  get charges(): string[] {
    return [...this.jobs.keys(), ...this.journal.unsettled];
  }

  /** From now on, plans nothing. */
  windDown(): void {
    this.isWindingDown = true;
  }

  get nextAtS(): number {
    const channels = [...this.channels.values()].map(({ nextAtS }) => nextAtS);
    return Math.min(this.reminders.nextAtS, this.planning.size ? Infinity : this.admission.lines.nextAtS, ...channels);
  }

  /** Sets going whatever is due. */
  kick(): void {
    const nowS = this.parts.clock.nowS();
    if (this.isOver) return;
    // Otherwise every pause would last longer by as much as the clock was set back.
    const isSetBack = nowS < this.kickedAtS;
    this.kickedAtS = nowS;
    const due = [...this.reminders.due(isSetBack ? Number.MAX_VALUE : nowS, this.jobs)];
    for (const id of due) this.apply(id, { type: 'resumed' });
    for (const channel of this.channels.values()) {
      if (isSetBack) channel.endPauses();
      if (channel.isPollDue) this.run(this.poll(channel));
      this.serve(channel);
    }
    this.callLines();
  }

  /** Plans the waiting jobs whose claims may fit now. */
  callLines(): void {
    for (const id of this.admission.lines.ready(this.parts.clock.nowS())) this.plan(id);
  }

  private run(work: Promise<void>): void {
    this.parts.activity.add(work.finally(() => this.parts.wake()));
  }

  private async poll(channel: Channel): Promise<void> {
    for (const [id, fact] of await channel.poll()) this.apply(id, fact);
  }

  private apply(id: string, fact: JobEvent): void {
    const before = this.jobs.get(id);
    if (!before || this.isOver) return;
    const { job, effects } = advance(before, fact, this.parts.clock.nowS());
    if (job === before && !this.journal.settled(id)) return this.perform(job, effects);
    if (job !== before) this.track(id, job);
    const runs = effects.flatMap((effect) => (effect.type === 'learn' ? this.appraised(effect.run, job) : []));
    void this.journal.note(job, before, effects, runs);
  }

  /** Keeps the ledger, the lines and the polls in step with a job's new state. */
  private track(id: string, job: JobState | undefined): void {
    const before = this.jobs.get(id);
    const [was, is] = [before && openAttempt(before), job && openAttempt(job)];
    if (was?.claims !== is?.claims) {
      this.parts.ledger.book(was?.claims ?? [], -1);
      this.parts.ledger.book(is?.claims ?? [], 1);
      const closed = was && job?.attempts.at(-1);
      if (closed?.order === was?.order && closed?.cost) this.parts.ledger.spend(closed.claims, closed.cost);
    }
    if (is?.phase === 'active') this.channels.get(is.backend)!.active.set(id, { order: is.order, handle: is.handle! });
    else if (was) this.channels.get(was.backend)!.active.delete(id);
    if (job && !hasEnded(job.status)) return void this.jobs.set(id, job);
    this.jobs.delete(id);
    this.admission.lines.leave(id);
    this.failedCalls.delete(id);
  }

  private appraised(run: Run, job: JobState): Run {
    try {
      return { ...run, utility: this.parts.dispatcher.utilityOf(run, job) };
    } catch {
      // The job's utility may be a plugin that this controller lacks. The run is worth learning all the same.
      return run;
    }
  }

  private async commit(entries: Entry[]): Promise<Committed> {
    const { store, wake } = this.parts;
    const runs = entries.flatMap((entry) => entry.runs);
    const committed = await store.commit(this.lease, entries, runs);
    for (const entry of entries) {
      const { id } = entry.job;
      if (committed.duplicates.includes(id)) this.rewind(id, undefined);
      else if (committed.claimConflicts.includes(id)) await this.startOver(entry);
      else this.publish(entry);
    }
    this.callLines();
    wake();
    return committed;
  }

  private giveUp(error: unknown): never {
    this.isOver = true;
    this.parts.emit(() => ({ phase: 'execute', type: 'trouble', message: `a commit failed: ${errorMessage(error)}` }));
    this.parts.wake();
    throw error;
  }

  private rewind(id: string, job: JobState | undefined): void {
    this.journal.discard(id);
    this.track(id, job);
  }

  /** Another controller took what this job's new attempt claimed. The store has the job without that attempt. */
  private async startOver(entry: Entry): Promise<void> {
    const { store, ledger } = this.parts;
    const job = withoutLastAttempt(entry.job);
    const isCancelling = this.jobs.get(job.id)?.isCancelling;
    this.rewind(job.id, job);
    this.publish({ ...entry, job, effects: [] });
    if (isCancelling) return this.apply(job.id, { type: 'cancel' });
    ledger.others = (await store.pollChanges(this.lease, []).catch(() => undefined))?.usage ?? ledger.others;
    this.apply(job.id, { type: 'resumed' });
  }

  private publish({ job, before, effects, runs }: Entry): void {
    const { emit, endings } = this.parts;
    for (const run of runs) emit(() => ({ phase: 'knowledge', type: 'learnt', run }), job);
    const isNews = job.status !== before?.status || job.reason !== before.reason || staleOf(job) !== staleOf(before);
    const type = hasEnded(job.status) ? 'ended' : before ? 'changed' : 'submitted';
    if (isNews) emit(() => ({ phase: 'execute', type, job: toJobView(job) }), job);
    if (type === 'ended') endings.announce(job);
    this.perform(job, effects);
  }

  private perform(job: JobState, effects: readonly Effect[]): void {
    for (const effect of this.isOver ? [] : effects) {
      if (effect.type === 'plan') this.plan(job.id);
      else if (effect.type === 'remind') this.reminders.set(job, effect.atS);
      else if (effect.type === 'start' && this.parts.onlyWatches) continue;
      else if (effect.type !== 'learn') {
        const channel = this.channels.get(job.attempts.at(-1)!.backend)!;
        channel.enqueue(effect.type, job);
        this.serve(channel);
      }
    }
  }

  private serve(channel: Channel): void {
    for (const [call, job] of this.isOver ? [] : channel.turns()) this.run(this.call(channel, call, job));
  }

  private async call(channel: Channel, wanted: Call, job: JobState): Promise<void> {
    const { workspace, clock } = this.parts;
    // It was cancelled while it waited for its turn.
    const call = wanted === 'start' && this.jobs.get(job.id)?.isCancelling ? 'find' : wanted;
    const fact = await perform(call, job.attempts.at(-1)!, channel.backend, workspace);
    channel.finished(call, job.id, fact?.type === 'unreachable');
    if (fact) this.apply(job.id, fact);
    this.serve(channel);
    if (fact?.type !== 'unreachable') return void (call !== 'find' && this.failedCalls.delete(job.id));
    const failures = (this.failedCalls.get(job.id) ?? 0) + 1;
    if (this.jobs.has(job.id)) this.failedCalls.set(job.id, failures);
    this.reminders.set(job, clock.nowS() + channel.pauseS(failures));
  }

  private plan(id: string): void {
    const job = this.jobs.get(id);
    if (!job || openAttempt(job) || this.planning.has(id)) return;
    const { endings, onlyWatches } = this.parts;
    if (onlyWatches || this.isWindingDown || this.isOver) return;
    const obstacle = job.attempts.length
      ? undefined
      : endings.obstacleTo(job, () => this.apply(id, { type: 'resumed' }));
    if (obstacle) return this.apply(id, obstacle);
    this.planning.add(id);
    const considered = this.admission.consider(job, true, (fact, isInLine) => this.settle(id, fact, isInLine));
    this.run(considered.finally(() => this.planning.delete(id)));
  }

  private settle(id: string, fact: SchedulingEvent, isInLine: boolean): void {
    const job = this.jobs.get(id);
    // It was cancelled while it was being planned.
    if (!job) return this.admission.lines.leave(id);
    if (fact.type === 'deferred' && !isInLine) this.reminders.set(job, this.parts.clock.nowS() + REPLAN_S);
    this.apply(id, fact);
  }
}

const staleOf = ({ attempts }: JobState): string | undefined => attempts.at(-1)?.stale?.reason;
