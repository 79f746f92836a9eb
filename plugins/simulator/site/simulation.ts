import { InputError, makePolicies, namesOf, seededRandom } from 'mapek/plugin';
import type { Host, Place, PolicyChoice, Setup, SiteEvent, SitePlugin } from 'mapek/plugin';
import type { Arrival, TraceEntry } from '../../readers/index.js';
import { Timer } from '../engine.js';
import { BatchJob, gangOf, type JobOwner } from './batch-job.js';
import { startFailures, type FailureListener } from './failures.js';
import type { Guest } from './guest.js';
import { Hall } from './hall.js';
import { Precedence } from './precedence.js';
import { Resident, Service } from './resident.js';
import type { Ending, Recorder } from './series.js';
import { Sizing } from './sizing.js';
import { Tenancy } from './tenancy.js';
import { hostTotals, type HostTotals, type Totals } from './totals.js';

const DEFAULT_PERIOD_S = 300;
const DEFAULT_RESTARTS = 100;
const DAY_S = 86_400;
const NO_ROOM = 'the placement policy finds it no host, and nothing that holds room or has failed will give any back';

export interface RunOptions {
  policy: PolicyChoice;
  plugins: readonly SitePlugin[];
  /** The labels of this run's random streams. */
  seed: (number | string)[];
  recorder?: Recorder;
}

/** One run of a site. Give it a workload's entries in order of time, and then ask it to `finish`. */
export class Simulation implements JobOwner, FailureListener {
  readonly checkpointEveryS: number;
  readonly forgetsVms: boolean;
  readonly #hall: Hall;
  readonly #tenancy: Tenancy;
  readonly #sizing: Sizing;
  readonly #precedence = new Precedence();
  readonly #residents = new Set<Resident>();
  /** The VMs that a `Stop` may name. */
  readonly #stoppable = new Map<Arrival['name'], Resident>();
  /** Jobs outlive the garbage collector's nursery, where new ones would each be copied twice. */
  readonly #spareJobs: BatchJob[] = [];
  readonly #remarks: string[] = [];
  /** How many ends are still to come: of jobs, of VMs with a lifetime, and of destructions. */
  #open = 0;

  constructor(setup: Setup, { policy, plugins, seed, recorder }: RunOptions) {
    const policies = makePolicies(policy, plugins, seededRandom(...seed, 'policy'));
    this.checkpointEveryS = setup.checkpointEveryS ?? Infinity;
    this.forgetsVms = !!policies.placement.keepsNoVms && !policies.placement.observe && !policies.migration;
    this.#hall = new Hall(setup, policies, recorder);
    this.#tenancy = new Tenancy(this.#hall, policy, seededRandom(...seed, 'queue'));
    this.#sizing = new Sizing(setup.infrastructure);
    this.#installVms();
    startFailures(this.#hall, seed, this);
    this.#startTicks(setup.periodS ?? DEFAULT_PERIOD_S);
  }

  /** Runs up to `entry` and takes it in. Says false once the run's `durationS` has passed. */
  take(entry: TraceEntry): boolean {
    const { engine, setup, tally } = this.#hall;
    if (entry.atS > (setup.durationS ?? Infinity)) return false;
    engine.run(entry.atS);
    if (entry.type === 'stop') {
      const resident = this.#stoppable.get(entry.name);
      if (resident) this.#stop(resident);
      return true;
    }
    tally.submitted++;
    if (entry.durationS !== undefined) this.#open++;
    if (entry.type !== 'job') this.#takeResident(entry);
    else if (!entry.after || !this.#precedence.holds(entry)) this.#takeJob(entry);
    return true;
  }

  /** Runs to the end. */
  finish(): { totals: Totals; hosts: HostTotals[]; remarks: string[] } {
    const { engine, setup, tally, machines } = this.#hall;
    if (setup.durationS === undefined) this.#runOut();
    else engine.run(setup.durationS);
    for (const resident of this.#residents) resident.close();
    for (const machine of machines) machine.close();
    this.#tenancy.cloud?.close();
    const totals = tally.totals(machines, engine.nowS(), setup.pricePerKwh ?? 0);
    return { totals, hosts: machines.map(hostTotals), remarks: this.#remarks };
  }

  loadChanged(job: BatchJob): void {
    this.#hall.loadChanged(job);
  }

  checkpointDue(job: BatchJob): void {
    this.#hall.operate(job, 'checkpoint', job.venue!, () => {
      job.save();
      this.#hall.record(job, 'checkpointed');
      job.resume();
    });
  }

  /** A job's parts keep their hosts until the last is done. */
  workEnded(job: BatchJob): void {
    job.isLive = false;
    if (!job.gang?.findLast((part) => !part.isDone)) this.#retire(job.gang?.[0] ?? job);
  }

  hostFailed(host: Host): void {
    const hall = this.#hall;
    const tenancy = this.#tenancy;
    for (const guest of hall.guestsOn(host).filter(({ hasEnded }) => hasEnded)) {
      tenancy.halt(guest);
      tenancy.evict(guest);
      this.#open--;
    }
    const struck = hall.guestsAt(host).map((guest) => gangOf(guest)[0]!);
    const guests = [...new Set(struck)].sort((a, b) => a.vm.serial - b.vm.serial);
    for (const part of guests.flatMap(gangOf)) {
      tenancy.halt(part);
      hall.record(part, 'interrupted');
      tenancy.evict(part);
    }
    hall.machineOf(host).fail();
    hall.tally.hostFailures++;
    hall.announce({ type: 'failed', host });
    for (const guest of guests) this.#restart(guest);
    this.#react({ type: 'failed', host });
  }

  hostRepaired(host: Host): void {
    this.#hall.machineOf(host).repair();
    this.#hall.announce({ type: 'repaired', host });
    this.#react({ type: 'repaired', host });
  }

  #installVms(): void {
    const hall = this.#hall;
    const waiting: Resident[] = [];
    for (const { host: hostName, ageS = 0, load = 1, ...entry } of hall.setup.infrastructure.vms ?? []) {
      const host = hostName === undefined ? undefined : hall.site.hostNamed(hostName);
      for (const name of namesOf(entry)) {
        const resident = new Resident({ ...entry, type: 'vm', name, atS: 0, load }, hall, { ageS, load });
        hall.tally.submitted++;
        hall.record(resident, 'arrived');
        this.#residents.add(resident);
        if (host && host.state !== 'failed') this.#tenancy.install(resident, host);
        else waiting.push(resident);
      }
    }
    for (const resident of waiting) this.#tenancy.queue.add(resident);
    this.#tenancy.serve();
  }

  #startTicks(periodS: number): void {
    const { engine } = this.#hall;
    let ticks = 1;
    const decide = new Timer(() => {
      engine.set(tick, ++ticks * periodS);
      this.#hall.measure();
      this.#hall.announce({ type: 'tick' });
      this.#react({ type: 'tick' });
    });
    // Going to the back of the instant lets the loads that change in it change first.
    const tick = engine.at(periodS, () => engine.set(decide, engine.nowS()));
  }

  #takeResident(arrival: Arrival): void {
    const hall = this.#hall;
    const resident = arrival.type === 'service' ? new Service(arrival, hall) : new Resident(arrival, hall);
    hall.record(resident, 'arrived');
    this.#residents.add(resident);
    if (arrival.durationS === undefined) this.#stoppable.set(arrival.name, resident);
    else resident.stopTimer = hall.engine.after(arrival.durationS, () => this.#stop(resident));
    if (this.#tenancy.admit(resident)) return this.#placed(resident);
    if (this.#tenancy.cloud) return this.#tenancy.outsource(resident);
    if (this.#remarks.length === 0 && !this.#sizing.fitsAHost(resident.vm)) {
      this.#remarks.push(`${this.#sizing.neverFits(arrival).message}; it and any like it are rejected`);
    }
    this.#forget(resident);
    this.#end(resident, 'rejected');
    hall.announce({ type: 'rejected', vm: resident.vm });
    this.#tenancy.migrations.consider({ type: 'rejected', vm: resident.vm });
  }

  #takeJob(arrival: Arrival): void {
    const tenancy = this.#tenancy;
    let job = (this.#spareJobs.pop() ?? new BatchJob(this)).takeOn(arrival, arrival.cores);
    this.#hall.record(job, 'arrived');
    if (tenancy.queue.size === 0 && tenancy.admit(job)) return this.#placed(job);
    const parts = this.#sizing.partsOf(arrival);
    if (!parts && tenancy.cloud) return tenancy.outsource(job);
    if (!parts) throw this.#sizing.neverFits(arrival);
    if (parts.length > 1) {
      const gang = parts.map((cores) => new BatchJob(this).takeOn(arrival, cores));
      for (const part of gang) part.gang = gang;
      job = gang[0]!;
    }
    tenancy.enqueue(job);
  }

  #placed({ vm }: Guest): void {
    if (this.#hall.policies.migration) this.#tenancy.migrations.consider({ type: 'started', vm, host: vm.host! });
  }

  #stop(resident: Resident): void {
    this.#forget(resident);
    this.#retire(resident);
  }

  #forget(resident: Resident): void {
    resident.pause();
    resident.close();
    this.#residents.delete(resident);
    if (resident.arrival.durationS === undefined) this.#stoppable.delete(resident.arrival.name);
  }

  /** Ends a guest whose work or time is over, and destroys its VMs. */
  #retire(guest: Guest): void {
    const gang = gangOf(guest);
    this.#hall.record(guest, 'finished');
    this.#hall.tally.finished++;
    if (guest.durationS < Infinity) this.#open--;
    this.#open += gang.length;
    for (const part of gang) {
      part.hasEnded = true;
      this.#tenancy.halt(part);
    }
    if (this.#tenancy.queue.size > 0) this.#tenancy.queue.delete(guest);
    for (const part of gang) {
      if (part.vm.host) this.#hall.operate(part, 'destroy', part.venue!, this.#destroyed);
      else this.#destroyed(part);
    }
    if (!guest.traits.after) return;
    for (const child of this.#precedence.release(guest.vm.name)) {
      this.#takeJob({ ...child, atS: this.#hall.engine.nowS() });
    }
  }

  readonly #destroyed = (guest: Guest): void => {
    this.#open--;
    this.#react(this.#tenancy.evict(guest));
    if (guest instanceof BatchJob && !guest.gang) this.#spareJobs.push(guest);
  };

  #end(guest: Guest, ending: Ending): void {
    this.#hall.record(guest, ending);
    this.#hall.tally[ending]++;
    if (guest.durationS < Infinity) this.#open--;
  }

  #restart(guest: Guest): void {
    const { tally, setup } = this.#hall;
    if (guest instanceof BatchJob) {
      if (guest.restarts >= (setup.failures?.restarts ?? DEFAULT_RESTARTS)) return this.#end(guest, 'abandoned');
      for (const part of guest.gang ?? [guest]) part.rollBack();
    }
    tally.restarts++;
    this.#tenancy.enqueue(guest);
  }

  /** Gives waiting guests, and then the migration policy, their turn after a change. */
  #react(event: SiteEvent | undefined): void {
    this.#tenancy.serve();
    if (event) this.#tenancy.migrations.consider(event);
  }

  /** Runs until all that has an end has reached it. Ticks and failures would go on for ever. */
  #runOut(): void {
    const { engine, setup, tally } = this.#hall;
    const { queue } = this.#tenancy;
    const patienceS = (setup.failures ? 365 : 1) * DAY_S + (setup.cloud?.afterS ?? 0);
    for (let movedS = engine.nowS(); this.#open > 0; engine.step()) {
      if (this.#open > queue.jobs + this.#precedence.size) movedS = engine.nextS;
      else if (queue.jobs === 0 && tally.abandoned > 0) return;
      else if (queue.jobs === 0) throw stuck(this.#precedence.anyBlocked!, 'the jobs that it comes after form a cycle');
      else if (engine.nowS() - movedS > patienceS) throw stuck(queue.oldestJob!.vm, NO_ROOM);
    }
  }
}

function stuck({ name, file, line }: Place & Pick<Arrival, 'name'>, cause: string): InputError {
  return new InputError({ file, line, message: `job ${name} can never start: ${cause}` });
}
