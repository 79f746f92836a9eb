import type { Host, Move, SiteEvent } from 'mapek/plugin';
import { guestOf, type Guest } from './guest.js';
import { Operation } from './operation.js';
import type { SimulationState } from './state.js';

const DEFAULT_EXPIRY_S = 900;

/**
 * Asks the migration policy for moves and makes them in order. A move waits while earlier ones still hold the room that
 * it needs, and is dropped if it is no longer valid. The policy is not asked again while any of its moves are waiting.
 */
export class Migrations {
  /** The moves that have not begun, the next one last. */
  #planned: Move[] = [];
  #expiresS = Infinity;
  readonly #active = new Map<Guest, Operation>();

  constructor(
    private readonly state: SimulationState,
    /** Called when moves may have freed room, or the last of them has ended. */
    private readonly onProgress: () => void,
  ) {}

  get isIdle(): boolean {
    return this.#planned.length + this.#active.size === 0;
  }

  consider(cause: SiteEvent): void {
    if (this.#planned.length > 0) return this.#proceed();
    const { site, engine, policies, setup } = this.state;
    // The live loop plans once a period, whatever the policy's triggers, and not while a plan is being applied.
    if (setup.loop ? cause.type !== 'tick' || !this.isIdle : !policies.reactsTo(cause.type)) return;
    site.setTime(engine.nowS());
    this.#planned = policies.propose(site, cause).reverse();
    if (this.#planned.length === 0) return;
    if (setup.loop) this.#expiresS = engine.nowS() + (setup.loop.expiryS ?? DEFAULT_EXPIRY_S);
    this.#proceed();
    this.onProgress();
  }

  /** Cancels the migration of a guest that is leaving the site. */
  abort(guest: Guest): void {
    this.#active.get(guest)?.cancel();
    this.#active.delete(guest);
    if (this.state.migrating.delete(guest)) this.#correctNeed(guest, 1);
    guest.slowdown = 0;
  }

  #proceed(): void {
    const { site, setup, engine } = this.state;
    if (engine.nowS() > this.#expiresS) this.#planned = [];
    while (this.#planned.length > 0 && this.#active.size < (setup.concurrentMigrations ?? Infinity)) {
      const { vm, from, to } = this.#planned.at(-1)!;
      const isWanted = vm.host === from && guestOf(vm).isLive;
      const isPossible = isWanted && !vm.movingFrom && site.fits(vm, to);
      if (isWanted && !isPossible && (vm.movingFrom || to.departing > 0)) return;
      this.#planned.pop();
      if (isPossible) this.#begin(guestOf(vm), from, to);
    }
  }

  #begin(guest: Guest, from: Host, to: Host): void {
    const { state } = this;
    const { site, engine } = state;
    const [source, target] = [state.machineOf(from), state.machineOf(to)];
    const [sending, receiving] = [state.overhead('migrate', source), state.overhead('migrate', target)];
    const copyS = Math.max(sending?.durationS ?? 0, receiving?.durationS ?? 0) + site.migrationS(guest.vm, from, to);
    site.beginMove(guest.vm, to);
    state.migrating.add(guest);
    this.#correctNeed(guest, -1);
    target.occupancyChanged();

    const finish = (): void => {
      this.#complete(guest, from, to);
      this.#proceed();
      this.onProgress();
    };
    const copy = (): void => {
      guest.update(() => (guest.slowdown = site.migrationSlowdown));
      // The speed that the VM loses is spent on the target, which receives its pages.
      const spent = (guest.slowdown * guest.cores * from.frequencyGhz) / to.frequencyGhz;
      const loads: ConstructorParameters<typeof Operation>[2] = [
        [source, sending?.cores ?? 0],
        [target, (receiving?.cores ?? 0) + spent],
      ];
      this.#active.set(guest, new Operation(engine, copyS, loads, finish));
    };
    const bootS = target.readyS - engine.nowS();
    if (bootS > 0) this.#active.set(guest, new Operation(engine, bootS, [], copy));
    else if (copyS > 0) copy();
    else this.#complete(guest, from, to);
  }

  /** A migrating VM reserves cores on two hosts, but perfect packing needs them only once. */
  #correctNeed({ vm }: Guest, sign: 1 | -1): void {
    if (this.state.site.packBy === 'reserved') this.state.needChanged(sign * vm.cores);
  }

  #complete(guest: Guest, from: Host, to: Host): void {
    const { state } = this;
    guest.update(() => {
      this.abort(guest);
      guest.node = state.machineOf(to);
    });
    state.site.endMove(guest.vm);
    state.occupancyChanged(from);
    state.counters.migrations++;
    state.record(guest, 'migrated');
    state.notify({ type: 'moved', vm: guest.vm, host: to, from });
  }
}
