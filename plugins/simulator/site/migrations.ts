import type { Host, Move, SiteEvent } from 'mapek/plugin';
import { guestOf, type Guest } from './guest.js';
import { blame, type Hall } from './hall.js';
import { Operation } from './operation.js';

/**
 * Asks the migration policy for moves and makes them in order. A move waits while earlier ones still hold the room that
 * it needs, and is dropped if the site has changed under it. The policy is not asked while moves of its own are waiting.
 */
export class Migrations {
  /** The next is last. */
  #planned: Move[] = [];
  readonly #flights = new Map<Guest, Operation>();
  readonly #triggers: readonly SiteEvent['type'][];

  constructor(
    private readonly hall: Hall,
    private readonly onRoom: () => void,
  ) {
    const { migration } = hall.policies;
    this.#triggers = migration ? (migration.triggers ?? ['tick']) : [];
  }

  consider(cause: SiteEvent): void {
    if (this.#planned.length > 0) return this.#proceed();
    if (!this.#triggers.includes(cause.type)) return;
    const { site, engine, policies } = this.hall;
    site.setTime(engine.nowS());
    try {
      this.#planned = site.draft((draft) => policies.migration!.propose(draft, cause)).reverse();
    } catch (error) {
      throw blame('migration', error);
    }
    if (this.#planned.length === 0) return;
    this.#proceed();
    this.onRoom();
  }

  /** Calls off the migration of a guest that is leaving the site. */
  abort(guest: Guest): void {
    this.#flights.get(guest)?.cancel();
    this.#flights.delete(guest);
    this.hall.migrants.delete(guest);
    guest.slowdown = 0;
  }

  #proceed(): void {
    const { site, setup } = this.hall;
    while (this.#planned.length > 0 && this.#flights.size < (setup.concurrentMigrations ?? Infinity)) {
      const { vm, from, to } = this.#planned.at(-1)!;
      const isWanted = vm.host === from && guestOf(vm).isLive;
      const isPossible = isWanted && !vm.movingFrom && site.fits(vm, to);
      if (isWanted && !isPossible && (vm.movingFrom || to.departing > 0)) return;
      this.#planned.pop();
      if (isPossible) this.#begin(guestOf(vm), from, to);
    }
  }

  #begin(guest: Guest, from: Host, to: Host): void {
    const { hall } = this;
    const { site, engine, setup } = hall;
    const [source, target] = [hall.machineOf(from), hall.machineOf(to)];
    const { durationS = 0, cores = 0 } = setup.overheads?.migrate ?? {};
    const copyS = durationS + site.migrationS(guest.vm, from, to);
    site.beginMove(guest.vm, to);
    hall.migrants.add(guest);
    target.occupancyChanged();

    const land = (): void => {
      this.#land(guest, from, to);
      this.#proceed();
      this.onRoom();
    };
    const copy = (): void => {
      change(guest, () => (guest.slowdown = site.migrationSlowdown));
      // The speed that the VM loses is spent on the target, which receives its pages.
      const spent = (guest.slowdown * guest.cores * from.frequencyGhz) / to.frequencyGhz;
      const loads: ConstructorParameters<typeof Operation>[2] = [
        [source, cores],
        [target, cores + spent],
      ];
      this.#flights.set(guest, new Operation(engine, copyS, loads, land));
    };
    const bootS = target.readyS - engine.nowS();
    if (bootS > 0) this.#flights.set(guest, new Operation(engine, bootS, [], copy));
    else if (copyS > 0) copy();
    else this.#land(guest, from, to);
  }

  #land(guest: Guest, from: Host, to: Host): void {
    const { hall } = this;
    change(guest, () => {
      this.abort(guest);
      guest.venue = hall.machineOf(to);
    });
    hall.site.endMove(guest.vm);
    hall.occupancyChanged(from);
    hall.tally.migrations++;
    hall.record(guest, 'migrated');
    hall.announce({ type: 'moved', vm: guest.vm, host: to, from });
  }
}

/** Changes what a guest's speed depends on, and keeps the work that it has done. */
function change(guest: Guest, how: () => void): void {
  const wasRunning = guest.pause();
  how();
  if (wasRunning) guest.resume();
}
