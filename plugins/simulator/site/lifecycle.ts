import type { Host } from 'mapek/plugin';
import type { Arrival } from '../../readers/index.js';
import { BatchJob, forEachPart, gangOf, type JobOwner } from './batch-job.js';
import { CapacityCheck } from './capacity-check.js';
import type { Guest } from './guest.js';
import { installVms } from './initial-vms.js';
import { LongRunningVm } from './long-running-vm.js';
import { Precedence } from './precedence.js';
import type { VmScheduler } from './scheduler.js';
import type { Ending } from './series.js';
import { Replica, Service, type ServiceArrival } from './service.js';
import type { SimulationState } from './state.js';

const DEFAULT_RESTARTS = 100;

/** Takes each job, VM and service from its arrival, through any restarts, to its end. */
export class Lifecycle implements JobOwner {
  readonly checkpointEveryS: number;
  readonly reusesVms: boolean;
  readonly precedence = new Precedence();
  readonly services = new Set<Service>();
  readonly warnings: string[] = [];
  /** The ends still to come: of jobs, of VMs and services with a lifetime, and of destructions. */
  pendingEnds = 0;
  readonly #state: SimulationState;
  readonly #scheduler: VmScheduler;
  readonly #capacity: CapacityCheck;
  readonly #longRunningVms: Set<LongRunningVm>;
  /** The VMs that a `Stop` may name. */
  readonly #stoppable = new Map<Arrival['name'], LongRunningVm>();
  /** Jobs are pooled: they outlive V8's young generation, where each new one would be copied twice. */
  readonly #jobPool: BatchJob[] = [];
  /** The parts of unfinished jobs that span hosts. */
  #gangParts = 0;

  constructor(state: SimulationState, scheduler: VmScheduler) {
    this.checkpointEveryS = state.setup.checkpointEveryS ?? Infinity;
    this.reusesVms = !state.policies.retainsVms;
    this.#state = state;
    this.#scheduler = scheduler;
    this.#capacity = new CapacityCheck(state.setup.infrastructure);
    this.#longRunningVms = installVms(state, scheduler);
  }

  /** How many jobs, parts of jobs, VMs and services are running or waiting. */
  get size(): number {
    return this.#state.counters.unfinished + this.#gangParts + this.services.size;
  }

  arrive(arrival: Arrival): void {
    if (arrival.durationS !== undefined) this.pendingEnds++;
    if (arrival.type === 'service') return this.#takeService(arrival);
    this.#state.counters.submitted++;
    if (arrival.type === 'vm') this.#takeVm(arrival);
    else if (!arrival.after || !this.precedence.holds(arrival)) this.#takeJob(arrival);
  }

  stopVm(name: Arrival['name']): void {
    const guest = this.#stoppable.get(name);
    if (guest) this.#stop(guest);
  }

  /** Stops the newest replicas, or adds replicas until one is rejected. */
  scale(service: Service, count: number): void {
    while (service.replicas.length > count) this.#stop(service.replicas.at(-1)!);
    while (service.replicas.length < count && this.#addReplica(service));
  }

  /** Evicts the guests of a failing host, and returns those to `restart`. A job loses its parts on other hosts too. */
  interrupt(host: Host): Guest[] {
    const state = this.#state;
    const scheduler = this.#scheduler;
    for (const guest of state.guestsOn(host).filter(({ hasEnded }) => hasEnded)) {
      scheduler.halt(guest);
      scheduler.evict(guest);
      this.pendingEnds--;
    }
    const affected = state.guestsAt(host).map((guest) => gangOf(guest)[0]!);
    const guests = [...new Set(affected)].sort((a, b) => a.vm.serial - b.vm.serial);
    for (const part of guests.flatMap(gangOf)) {
      scheduler.halt(part);
      state.record(part, 'interrupted');
      scheduler.evict(part);
    }
    return guests;
  }

  restart(guest: Guest): void {
    const { counters, setup, engine } = this.#state;
    if (guest instanceof BatchJob) {
      if (guest.restarts >= (setup.failures?.restarts ?? DEFAULT_RESTARTS)) return this.#end(guest, 'abandoned');
      for (const part of guest.gang ?? [guest]) part.rollBack();
    } else if (guest instanceof LongRunningVm) guest.downSinceS ??= engine.nowS();
    if (guest instanceof Replica) guest.service.rebalance();
    counters.restarts++;
    this.#scheduler.enqueue(guest);
  }

  /** Brings the counts of VMs and services up to now, at the end of a run. */
  close(): void {
    for (const each of [...this.#longRunningVms, ...this.services]) each.close();
  }

  loadChanged(job: BatchJob): void {
    this.#state.loadChanged(job);
  }

  checkpointDue(job: BatchJob): void {
    this.#state.operate(job, 'checkpoint', job.node!, () => {
      job.save();
      this.#state.record(job, 'checkpointed');
      job.resume();
    });
  }

  /** A job's parts keep their hosts until the last is done. */
  workEnded(job: BatchJob): void {
    job.isLive = false;
    if (job.gang?.findLast((part) => !part.isDone)) return;
    this.#state.counters.addSlowdown(this.#state.engine.nowS() - job.vm.arrivedS, job.durationS);
    this.#retire(job.gang?.[0] ?? job);
  }

  #takeVm(arrival: Arrival): void {
    const guest = new LongRunningVm(arrival, this.#state);
    if (arrival.durationS === undefined) this.#stoppable.set(arrival.name, guest);
    else guest.stopTimer = this.#state.engine.after(arrival.durationS, () => this.#stop(guest));
    this.#launch(guest);
  }

  #takeService(arrival: ServiceArrival): void {
    const service = new Service(arrival, this.#state);
    this.services.add(service);
    this.#state.engine.after(arrival.durationS ?? Infinity, () => {
      this.scale(service, 0);
      service.close();
      this.services.delete(service);
      this.pendingEnds--;
    });
    for (let i = 0; i < (arrival.replicas ?? 1); i++) this.#addReplica(service);
  }

  #addReplica(service: Service): boolean {
    this.#state.counters.submitted++;
    return this.#launch(service.addReplica());
  }

  /** Places a new VM on the site or in the cloud. Returns false if it is rejected. */
  #launch(guest: LongRunningVm): boolean {
    const [state, scheduler] = [this.#state, this.#scheduler];
    state.record(guest, 'arrived');
    this.#longRunningVms.add(guest);
    if (scheduler.admit(guest)) this.#placed(guest);
    else if (scheduler.cloud) scheduler.outsource(guest);
    else {
      if (this.warnings.length === 0 && !this.#capacity.fitsAHost(guest.vm)) {
        this.warnings.push(`${this.#capacity.neverFits(guest.arrival).message}; it and any like it are rejected`);
      }
      this.#forget(guest);
      this.#end(guest, 'rejected');
      state.notify({ type: 'rejected', vm: guest.vm });
      scheduler.migrations.consider({ type: 'rejected', vm: guest.vm });
      return false;
    }
    return true;
  }

  #takeJob(arrival: Arrival): void {
    const scheduler = this.#scheduler;
    let job = (this.#jobPool.pop() ?? new BatchJob(this)).assign(arrival, arrival.cores);
    this.#state.record(job, 'arrived');
    if (scheduler.queue.size === 0 && scheduler.admit(job)) return this.#placed(job);
    const parts = this.#capacity.split(arrival);
    if (parts.length === 0 && scheduler.cloud) return scheduler.outsource(job);
    if (parts.length === 0) throw this.#capacity.neverFits(arrival);
    if (parts.length > 1) {
      const gang = parts.map((cores) => new BatchJob(this).assign(arrival, cores));
      for (const part of gang) part.gang = gang;
      job = gang[0]!;
      this.#gangParts += gang.length;
    }
    scheduler.enqueue(job);
  }

  #placed({ vm }: Guest): void {
    if (this.#state.policies.migration) this.#scheduler.migrations.consider({ type: 'started', vm, host: vm.host! });
  }

  #stop(guest: LongRunningVm): void {
    this.#forget(guest);
    this.#retire(guest);
  }

  #forget(guest: LongRunningVm): void {
    guest.pause();
    guest.close();
    this.#longRunningVms.delete(guest);
    if (guest instanceof Replica) guest.service.removeReplica(guest);
    else if (guest.arrival.durationS === undefined) this.#stoppable.delete(guest.arrival.name);
  }

  /** Ends a guest whose work or time is over, and destroys its VMs. */
  #retire(guest: Guest): void {
    this.#end(guest, 'finished');
    forEachPart(guest, this.#halt);
    if (this.#scheduler.queue.size > 0) this.#scheduler.queue.delete(guest);
    forEachPart(guest, this.#destroy);
    if (!guest.traits.after) return;
    for (const child of this.precedence.release(guest.vm.name)) {
      this.#takeJob({ ...child, atS: this.#state.engine.nowS() });
    }
  }

  readonly #halt = (guest: Guest): void => {
    this.pendingEnds++;
    guest.hasEnded = true;
    this.#scheduler.halt(guest);
  };

  readonly #destroy = (guest: Guest): void => {
    if (guest.vm.host) this.#state.operate(guest, 'destroy', guest.node!, this.#destroyed);
    else this.#destroyed(guest);
  };

  readonly #destroyed = (guest: Guest): void => {
    this.pendingEnds--;
    const event = this.#scheduler.evict(guest);
    // The queue is served when all of a job's hosts are free. Otherwise small jobs would take them one by one.
    if (!(guest instanceof BatchJob && guest.gang?.findLast(({ vm }) => vm.host))) this.#scheduler.serve();
    if (event) this.#scheduler.migrations.consider(event);
    if (guest instanceof BatchJob && !guest.gang) this.#jobPool.push(guest);
  };

  #end(guest: Guest, ending: Ending): void {
    this.#state.record(guest, ending);
    this.#state.counters[ending]++;
    if (guest instanceof BatchJob) this.#gangParts -= guest.gang?.length ?? 0;
    if (guest.durationS < Infinity) this.pendingEnds--;
  }
}
