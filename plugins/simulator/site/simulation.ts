import { getHeapStatistics } from 'node:v8';
import { formatNumber, InputError, makePolicies, seededRandom } from 'mapek/plugin';
import type { Host, Place, PolicyChoice, Setup, SiteEvent, Plugin } from 'mapek/plugin';
import type { Arrival, TraceEntry } from '../../readers/index.js';
import { BatchJob, gangOf, type JobOwner } from './batch-job.js';
import { CapacityCheck } from './capacity-check.js';
import { startFailures, type FailureListener } from './failures.js';
import type { Guest } from './guest.js';
import { installVms } from './initial-vms.js';
import { LongRunningVm } from './long-running-vm.js';
import { Precedence } from './precedence.js';
import { VmScheduler } from './scheduler.js';
import type { Ending, Recorder } from './series.js';
import { Replica, Service, type ServiceArrival } from './service.js';
import { SimulationState } from './state.js';
import { startTicks } from './ticks.js';
import { hostTotals, type RunResult } from './totals.js';

const DEFAULT_RESTARTS = 100;
const DAY_S = 86_400;
/** A running or waiting job takes most of a kilobyte. Stopping here gives an error in place of a crash. */
const MAX_ALIVE = Math.floor(getHeapStatistics().heap_size_limit / 1200);
const NO_ROOM = 'the placement policy finds no host for it, and no running work or repair will free one';

export interface RunOptions {
  policy: PolicyChoice;
  plugins: readonly Plugin[];
  /** The labels of this run's random streams. */
  seed: (number | string)[];
  recorder?: Recorder;
}

/** One run of a site. Pass a workload's entries to `take` in order of time, and then call `finish`. */
export class Simulation implements JobOwner, FailureListener {
  readonly checkpointEveryS: number;
  readonly reusesVms: boolean;
  readonly #state: SimulationState;
  readonly #scheduler: VmScheduler;
  readonly #capacity: CapacityCheck;
  readonly #precedence = new Precedence();
  readonly #longRunningVms: Set<LongRunningVm>;
  readonly #services = new Set<Service>();
  /** The VMs that a `Stop` may name. */
  readonly #stoppable = new Map<Arrival['name'], LongRunningVm>();
  /** Jobs are pooled: they outlive V8's young generation, where each new one would be copied twice. */
  readonly #jobPool: BatchJob[] = [];
  readonly #warnings: string[] = [];
  /** The number of ends still to come: of jobs, of VMs and services with a lifetime, and of destructions. */
  #open = 0;
  /** The parts of unfinished jobs that span hosts. Each takes as much memory as a job. */
  #gangParts = 0;

  constructor(setup: Setup, { policy, plugins, seed, recorder }: RunOptions) {
    const policies = makePolicies(policy, plugins, seededRandom(...seed, 'policy'));
    this.checkpointEveryS = setup.checkpointEveryS ?? Infinity;
    this.reusesVms = !policies.retainsVms;
    this.#state = new SimulationState(setup, policies, recorder);
    this.#scheduler = new VmScheduler(this.#state);
    this.#capacity = new CapacityCheck(setup.infrastructure);
    this.#longRunningVms = installVms(this.#state, this.#scheduler);
    if (setup.loop?.learnt) policies.restore(setup.loop.learnt, this.#state.site);
    startFailures(this.#state, seed, this);
    startTicks({ state: this.#state, scheduler: this.#scheduler, services: this.#services, scale: this.#scale });
  }

  get nowS(): number {
    return this.#state.engine.nowS();
  }

  runUntil(atS: number): void {
    this.#state.engine.run(atS);
  }

  /** Runs up to the time of `entry` and applies it. Returns false once the run's `durationS` has passed. */
  take(entry: TraceEntry): boolean {
    const { engine, setup, counters } = this.#state;
    if (entry.atS > (setup.durationS ?? Infinity)) return false;
    engine.run(entry.atS);
    if (entry.type === 'stop') {
      const guest = this.#stoppable.get(entry.name);
      if (guest) this.#stop(guest);
      return true;
    }
    if (counters.unfinished + this.#gangParts + this.#services.size >= MAX_ALIVE) throw tooManyAlive(entry);
    if (entry.durationS !== undefined) this.#open++;
    if (entry.type !== 'service') counters.submitted++;
    if (entry.type === 'service') this.#takeService(entry);
    else if (entry.type === 'vm') this.#takeVm(entry);
    else if (!entry.after || !this.#precedence.holds(entry)) this.#takeJob(entry);
    return true;
  }

  /** Runs to the end. */
  finish(): RunResult {
    const { engine, setup, counters, machines } = this.#state;
    if (setup.durationS === undefined) this.#runUntilDone();
    else engine.run(setup.durationS);
    for (const each of [...this.#longRunningVms, ...this.#services, ...machines]) each.close();
    this.#scheduler.cloud?.close();
    const totals = counters.totals(machines, engine.nowS(), setup.pricePerKwh ?? 0);
    const [hosts, queuedJobs] = [machines.map(hostTotals), this.#scheduler.queue.jobs];
    return { totals, hosts, queuedJobs, longestDown: counters.longestDown, warnings: this.#warnings };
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

  hostFailed(host: Host): void {
    const state = this.#state;
    const scheduler = this.#scheduler;
    for (const guest of state.guestsOn(host).filter(({ hasEnded }) => hasEnded)) {
      scheduler.halt(guest);
      scheduler.evict(guest);
      this.#open--;
    }
    const affected = state.guestsAt(host).map((guest) => gangOf(guest)[0]!);
    const guests = [...new Set(affected)].sort((a, b) => a.vm.serial - b.vm.serial);
    for (const part of guests.flatMap(gangOf)) {
      scheduler.halt(part);
      state.record(part, 'interrupted');
      scheduler.evict(part);
    }
    state.machineOf(host).fail();
    state.counters.hostFailures++;
    state.notify({ type: 'failed', host });
    for (const guest of guests) this.#restart(guest);
    this.#react({ type: 'failed', host });
  }

  hostRepaired(host: Host): void {
    this.#state.machineOf(host).repair();
    this.#state.notify({ type: 'repaired', host });
    this.#react({ type: 'repaired', host });
  }

  #takeVm(arrival: Arrival): void {
    const guest = new LongRunningVm(arrival, this.#state);
    if (arrival.durationS === undefined) this.#stoppable.set(arrival.name, guest);
    else guest.stopTimer = this.#state.engine.after(arrival.durationS, () => this.#stop(guest));
    this.#launch(guest);
  }

  #takeService(arrival: ServiceArrival): void {
    const service = new Service(arrival, this.#state);
    this.#services.add(service);
    this.#state.engine.after(arrival.durationS ?? Infinity, () => {
      this.#scale(service, 0);
      service.close();
      this.#services.delete(service);
      this.#open--;
    });
    for (let i = 0; i < (arrival.replicas ?? 1); i++) this.#addReplica(service);
  }

  /** Stops the newest replicas, or adds replicas until one is rejected. */
  readonly #scale = (service: Service, count: number): void => {
    while (service.replicas.length > count) this.#stop(service.replicas.at(-1)!);
    while (service.replicas.length < count && this.#addReplica(service));
  };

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
      if (this.#warnings.length === 0 && !this.#capacity.fitsAHost(guest.vm)) {
        this.#warnings.push(`${this.#capacity.neverFits(guest.arrival).message}; it and any like it are rejected`);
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
    const gang = gangOf(guest);
    this.#state.record(guest, 'finished');
    this.#state.counters.finished++;
    if (guest.durationS < Infinity) this.#open--;
    this.#open += gang.length;
    if (gang.length > 1) this.#gangParts -= gang.length;
    for (const part of gang) {
      part.hasEnded = true;
      this.#scheduler.halt(part);
    }
    if (this.#scheduler.queue.size > 0) this.#scheduler.queue.delete(guest);
    for (const part of gang) {
      if (part.vm.host) this.#state.operate(part, 'destroy', part.node!, this.#destroyed);
      else this.#destroyed(part);
    }
    if (!guest.traits.after) return;
    for (const child of this.#precedence.release(guest.vm.name)) {
      this.#takeJob({ ...child, atS: this.#state.engine.nowS() });
    }
  }

  readonly #destroyed = (guest: Guest): void => {
    this.#open--;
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
    if (guest.durationS < Infinity) this.#open--;
  }

  #restart(guest: Guest): void {
    const { counters, setup, engine } = this.#state;
    if (guest instanceof BatchJob) {
      if (guest.restarts >= (setup.failures?.restarts ?? DEFAULT_RESTARTS)) return this.#end(guest, 'abandoned');
      for (const part of guest.gang ?? [guest]) part.rollBack();
    } else if (guest instanceof LongRunningVm) guest.downSinceS ??= engine.nowS();
    if (guest instanceof Replica) guest.service.rebalance();
    counters.restarts++;
    this.#scheduler.enqueue(guest);
  }

  /** After a change, serves the queue and then asks the migration policy. */
  #react(event: SiteEvent): void {
    this.#scheduler.serve();
    this.#scheduler.migrations.consider(event);
  }

  /** Runs until every finite job and VM has finished. Ticks and failures never end, so the engine never runs empty. */
  #runUntilDone(): void {
    const { engine, setup, counters } = this.#state;
    const { queue } = this.#scheduler;
    const timeoutS = (setup.failures ? 365 : 1) * DAY_S + (Number(setup.cloud?.afterS) || 0);
    for (let progressS = engine.nowS(); this.#open > 0; engine.step()) {
      if (this.#open > queue.jobs + this.#precedence.size) progressS = engine.nextS;
      else if (queue.jobs === 0 && counters.abandoned > 0) return;
      else if (queue.jobs === 0) throw stuck(this.#precedence.anyBlocked!, 'the jobs that it comes after form a cycle');
      else if (engine.nowS() - progressS > timeoutS)
        throw stuck(queue.guests.find((guest) => guest instanceof BatchJob)!.vm, NO_ROOM);
    }
  }
}

function tooManyAlive({ file, line, atS }: Arrival): InputError {
  const alive = `more than ${formatNumber(MAX_ALIVE)} jobs and VMs are running or waiting at ${formatNumber(atS)} s`;
  return new InputError({
    file,
    line,
    message: `${alive}, which is the limit for Node's heap; lower the load, or raise --max-old-space-size`,
  });
}

function stuck({ name, file, line }: Place & Pick<Arrival, 'name'>, cause: string): InputError {
  return new InputError({ file, line, message: `job ${name} can never start: ${cause}` });
}
