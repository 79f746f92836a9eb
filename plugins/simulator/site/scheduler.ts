import { spareHostChanges, type Host, type SiteEvent } from 'mapek/plugin';
import { BatchJob, gangOf } from './batch-job.js';
import { Cloud } from './cloud.js';
import type { Guest } from './guest.js';
import { LongRunningVm } from './long-running-vm.js';
import { Migrations } from './migrations.js';
import { WaitingQueue } from './queue.js';
import { Reservation } from './reservation.js';
import { Replica } from './service.js';
import { EPSILON } from './sharing.js';
import type { SimulationState } from './state.js';

/** Places guests on hosts and removes them again, through the queue or the outside cloud where there is no room. */
export class VmScheduler {
  readonly queue: WaitingQueue;
  readonly migrations: Migrations;
  readonly cloud: Cloud | undefined;
  readonly #isEasy: boolean;
  /** An upper bound on how long a job holds a host beyond its runtime: a boot, its creation and its destruction. */
  readonly #maxOverheadS: number = 0;

  constructor(private readonly state: SimulationState) {
    const { policies, setup, machines } = state;
    this.queue = new WaitingQueue(policies);
    this.migrations = new Migrations(state, () => {
      this.serve();
      this.switchSpareHosts();
    });
    this.cloud = setup.cloud && new Cloud(setup.cloud, state.engine, state.counters);
    this.#isEasy = policies.choice.backfill === 'easy';
    for (const machine of this.#isEasy ? machines : []) {
      const [create, destroy] = [state.overhead('create', machine), state.overhead('destroy', machine)];
      const overheadS = machine.host.bootS + (create?.durationS ?? 0) + (destroy?.durationS ?? 0);
      this.#maxOverheadS = Math.max(this.#maxOverheadS, overheadS);
    }
  }

  /** Places all the parts of `guest`, or none and returns false. With a `reservation`, it takes only room outside that. */
  readonly admit = (guest: Guest, reservation?: Reservation): boolean => {
    if (guest instanceof BatchJob && guest.gang) return this.#admitGang(guest.gang, reservation);
    if (!this.#allocate(guest, reservation)) return false;
    this.#launch(guest, this.#wake(guest));
    return true;
  };

  /** Puts a guest that predates the run on its host. */
  install(guest: Guest, host: Host): void {
    this.state.site.add(guest.vm, host);
    this.state.occupancyChanged(host);
    this.#attach(guest);
    this.#start(guest);
  }

  /** Queues `guest`, and starts it at once if the queue's rules allow. With a cloud, it goes there after `afterS`. */
  enqueue(guest: Guest): void {
    const { cloud, queue, state } = this;
    const isHead = queue.add(guest, state.engine.nowS());
    const afterS = cloud?.terms.afterS ?? 0;
    if (cloud && afterS !== 'never') state.delay(guest, afterS, () => this.outsourceWaiting(guest));
    if (this.#isEasy || state.policies.order.isDynamic) this.serve();
    else if (isHead && this.admit(guest)) queue.delete(guest);
  }

  /** Moves `guest` from the queue to the cloud. Returns false if it is not waiting, or there is no cloud. */
  outsourceWaiting(guest: Guest): boolean {
    if (!this.cloud || !this.queue.delete(guest)) return false;
    guest.cancelOperation();
    this.outsource(guest);
    this.serve();
    return true;
  }

  outsource(guest: Guest): void {
    this.state.counters.outsourced++;
    for (const part of gangOf(guest)) {
      part.node = this.cloud!.rent(part);
      this.state.record(part, 'placed');
      this.state.delay(part, this.cloud!.terms.bootS ?? 0, this.#start);
    }
  }

  /** Starts the waiting guests that can start now. */
  serve(): void {
    const { queue } = this;
    if (queue.size === 0) return;
    queue.serve(this.admit, this.state.engine.nowS());
    if (this.#isEasy && queue.jobs > 1) this.#backfill();
  }

  /** Under `loop`, takes the last steps of a plan: it switches hosts until the wanted number of empty ones is on. */
  switchSpareHosts(): void {
    const { state } = this;
    const { powerSwitch, spareHosts = 1 } = state.setup.loop ?? {};
    if (!powerSwitch || !this.migrations.isIdle) return;
    const changes = spareHostChanges(state.site, spareHosts);
    for (const to of ['on', 'off'] as const) for (const host of changes[to]) state.machineOf(host).switch(to);
  }

  /** Stops whatever `guest` is doing. It keeps its room until `evict`. */
  halt(guest: Guest): void {
    guest.pause();
    guest.isLive = false;
    guest.cancelOperation();
    if (guest.vm.movingFrom) this.migrations.abort(guest);
  }

  /** Frees the room of a halted guest. If it was on a host and a policy wants to know, returns the event for the policies. */
  evict(guest: Guest): SiteEvent | undefined {
    const { state } = this;
    const { vm } = guest;
    const { host, movingFrom } = vm;
    guest.node = undefined;
    if (!host) return void this.cloud?.release(guest);
    state.site.remove(vm);
    state.occupancyChanged(host);
    if (movingFrom) state.occupancyChanged(movingFrom);
    if (!state.policies.isObserving && !state.policies.migration) return undefined;
    const event: SiteEvent = { type: 'stopped', vm, host };
    state.notify(event);
    return event;
  }

  /** The parts of a job start together, when the last of their hosts has booted. */
  #admitGang(gang: readonly BatchJob[], reservation: Reservation | undefined): boolean {
    const refused = gang.findIndex((part) => !this.#allocate(part, reservation));
    if (refused >= 0) {
      for (const { vm } of gang.slice(0, refused)) {
        reservation?.occupy(vm, vm.host!, -1);
        this.state.site.remove(vm);
      }
      return false;
    }
    const readyS = gang.reduce((latestS, part) => Math.max(latestS, this.#wake(part)), 0);
    for (const part of gang) this.#launch(part, readyS);
    return true;
  }

  /** Puts the guest's VM on the host that the placement policy chooses. Returns false if there is none. */
  #allocate({ vm }: Guest, reservation: Reservation | undefined): boolean {
    const { site } = this.state;
    const host = this.state.place(vm, reservation?.viewFor(vm) ?? site);
    if (!host) return false;
    site.add(vm, host);
    reservation?.occupy(vm, host, 1);
    return true;
  }

  /** Boots the guest's new host if it is off, and returns when it is ready. */
  #wake({ vm }: Guest): number {
    this.state.occupancyChanged(vm.host!);
    return this.state.machineOf(vm.host!).readyS;
  }

  /** Ends the guest's wait, and creates its VM at `readyS`. */
  #launch(guest: Guest, readyS: number): void {
    const bootS = readyS - this.state.engine.nowS();
    guest.cancelOperation();
    this.#attach(guest);
    if (bootS > 0) this.state.delay(guest, bootS, this.#create);
    else this.#create(guest);
  }

  /** EASY: starts later jobs that end before the first one's reservation, or that use only room outside it. */
  #backfill(): void {
    const { queue } = this;
    const { site, engine } = this.state;
    const freeCpu = site.hosts.reduce((total, host) => total + Math.max(0, site.cpuRoom(host)), 0);
    let freeCores = site.packBy === 'reserved' ? freeCpu + EPSILON : Infinity;
    const candidates = freeCpu > 0 ? queue.behindHead(freeCores) : [];
    if (candidates.length === 0) return;
    const parts = gangOf(queue.head!).map(({ vm }) => vm);
    const reservation = new Reservation(site, parts, engine.nowS());
    // Where a guest did not fit, neither will another of the same size and under the same restriction.
    const refused = new Set<string>();
    for (const guest of candidates) {
      const { cores, memoryGib, diskGib, needs, spread } = guest.vm;
      const totalCores = gangOf(guest).reduce((total, { vm }) => total + vm.cores, 0);
      if (totalCores > freeCores) continue;
      const endsInTime = this.#expectedEndS(guest) <= reservation.startS;
      const size = [endsInTime, totalCores, cores, memoryGib, diskGib, spread, needs].join();
      if (refused.has(size)) continue;
      if (this.admit(guest, endsInTime ? undefined : reservation)) {
        queue.delete(guest);
        freeCores -= totalCores;
      } else refused.add(size);
    }
  }

  #expectedEndS(guest: Guest): number {
    return guest instanceof BatchJob ? this.state.engine.nowS() + this.#maxOverheadS + guest.estimateS : Infinity;
  }

  #attach(guest: Guest): void {
    const { state } = this;
    const { vm } = guest;
    guest.node = state.machineOf(vm.host!);
    if (this.#isEasy && guest instanceof BatchJob) guest.expectedEndS = this.#expectedEndS(guest);
    if (guest.load !== vm.load) state.loadChanged(guest);
    state.record(guest, 'placed');
    state.notify({ type: 'started', vm, host: vm.host! });
  }

  readonly #create = (guest: Guest): void => this.state.operate(guest, 'create', guest.node!, this.#start);

  readonly #start = (guest: Guest): void => {
    const { state } = this;
    guest.isLive = true;
    state.record(guest, 'started');
    guest.resume();
    if (guest instanceof BatchJob) {
      const isFirstStart = guest.restarts === 0 && (guest.gang?.[0] ?? guest) === guest;
      if (isFirstStart) state.counters.addWait(state.engine.nowS() - guest.vm.arrivedS);
    } else if (guest instanceof LongRunningVm) guest.endDowntime();
    if (guest instanceof Replica) guest.service.rebalance();
  };
}
