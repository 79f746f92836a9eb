import type { Host, PolicyChoice, Random, SiteEvent } from 'mapek/plugin';
import { BatchJob, gangOf } from './batch-job.js';
import { Cloud } from './cloud.js';
import type { Guest } from './guest.js';
import type { Hall } from './hall.js';
import { Migrations } from './migrations.js';
import { WaitingQueue } from './queue.js';

/** Gets guests onto hosts and off them again: placement, the waiting queue, overflow, and the moves in between. */
export class Tenancy {
  readonly queue: WaitingQueue;
  readonly migrations: Migrations;
  readonly cloud: Cloud | undefined;

  constructor(
    private readonly hall: Hall,
    policy: PolicyChoice,
    random: Random,
  ) {
    this.queue = new WaitingQueue(policy, random);
    this.migrations = new Migrations(hall, () => this.serve());
    this.cloud = hall.setup.cloud && new Cloud(hall.setup.cloud, hall.engine, hall.tally);
  }

  /** Places all the parts of `guest` or none, and says which. */
  readonly admit = (guest: Guest): boolean => {
    const { hall } = this;
    const gang = gangOf(guest);
    for (let i = 0; i < gang.length; i++) {
      const host = hall.hostFor(gang[i]!.vm);
      if (!host) {
        while (i-- > 0) hall.site.remove(gang[i]!.vm);
        return false;
      }
      hall.site.add(gang[i]!.vm, host);
    }
    guest.operation?.cancel();
    guest.operation = undefined;
    // The parts of a job begin together, when the last of their hosts is up.
    let readyS = 0;
    for (const { vm } of gang) {
      hall.occupancyChanged(vm.host!);
      readyS = Math.max(readyS, hall.machineOf(vm.host!).readyS);
    }
    for (const part of gang) {
      this.#enter(part);
      if (readyS > hall.engine.nowS()) hall.delay(part, readyS - hall.engine.nowS(), this.#create);
      else this.#create(part);
    }
    return true;
  };

  /** Puts a guest that was running before the run began on its host. */
  install(guest: Guest, host: Host): void {
    this.hall.site.add(guest.vm, host);
    this.hall.occupancyChanged(host);
    this.#enter(guest);
    this.#start(guest);
  }

  /** Makes `guest` wait its turn. With a cloud, it goes there when it has waited long enough. */
  enqueue(guest: Guest): void {
    const { cloud, queue, hall } = this;
    if (queue.add(guest) && this.admit(guest)) return void queue.delete(guest);
    if (!cloud) return;
    hall.delay(guest, cloud.terms.afterS ?? 0, () => {
      queue.delete(guest);
      this.outsource(guest);
      this.serve();
    });
  }

  outsource(guest: Guest): void {
    this.hall.tally.outsourced++;
    for (const part of gangOf(guest)) {
      part.venue = this.cloud!.rent(part);
      this.hall.record(part, 'placed');
      this.hall.delay(part, this.cloud!.terms.bootS ?? 0, this.#start);
    }
  }

  serve(): void {
    if (this.queue.size > 0) this.queue.serve(this.admit);
  }

  /** Stops what `guest` is doing. It keeps its room until `evict`. */
  halt(guest: Guest): void {
    guest.pause();
    guest.isLive = false;
    guest.operation?.cancel();
    guest.operation = undefined;
    if (guest.vm.movingFrom) this.migrations.abort(guest);
  }

  /** Frees the room of a halted guest, and returns the event for the policies if it had any. */
  evict(guest: Guest): SiteEvent | undefined {
    const { hall } = this;
    const { vm } = guest;
    const { host, movingFrom } = vm;
    guest.venue = undefined;
    if (!host) return void this.cloud?.release(guest);
    hall.site.remove(vm);
    hall.occupancyChanged(host);
    if (movingFrom) hall.occupancyChanged(movingFrom);
    const event: SiteEvent = { type: 'stopped', vm, host };
    hall.announce(event);
    return event;
  }

  #enter(guest: Guest): void {
    const { hall } = this;
    const { vm } = guest;
    guest.venue = hall.machineOf(vm.host!);
    if (guest.load !== vm.load) hall.loadChanged(guest);
    hall.record(guest, 'placed');
    hall.announce({ type: 'started', vm, host: vm.host! });
  }

  readonly #create = (guest: Guest): void => this.hall.operate(guest, 'create', guest.venue!, this.#start);

  readonly #start = (guest: Guest): void => {
    const { hall } = this;
    if (guest instanceof BatchJob && guest.restarts === 0 && (guest.gang?.[0] ?? guest) === guest) {
      hall.tally.waited(hall.engine.nowS() - guest.vm.arrivedS);
    }
    guest.isLive = true;
    hall.record(guest, 'started');
    guest.resume();
  };
}
