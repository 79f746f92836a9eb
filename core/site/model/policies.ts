import { didYouMean, InputError, type PolicyChoice } from '../../../descriptors/index.js';
import { synchronous } from '../../concurrency.js';
import { blame, PluginError } from '../../plugin-error.js';
import { seededRandom, type Random } from '../../random.js';
import type { Control, MakeControl, SiteActions } from './control.js';
import type { Host, Vm } from './machines.js';
import { TrackedOptions } from './policy-options.js';
import type { MakeMigration, MakePlacement, Migration, Objective, Placement, Policy } from './policy.js';
import type { PolicyContext, SiteEvent } from './policy.js';
import { BUILT_IN_ORDERS, type MakeQueueOrder, type QueuedRequest, type QueueOrder } from './queue-order.js';
import type { Site } from './site.js';
import type { Move, SiteView } from './view.js';

/** Supplies policies by name. A later plugin's policy replaces an earlier one of the same name. */
export interface SitePlugin {
  name: string;
  placements?: Record<string, MakePlacement>;
  migrations?: Record<string, MakeMigration>;
  orders?: Record<string, MakeQueueOrder>;
  controls?: Record<string, MakeControl>;
}

type Role = 'placement' | 'migration' | 'order' | 'control';

const HOSTS_IN_USE: Objective = { name: 'hosts', lossOf: (host) => Math.sign(host.vms.length) };
const retainingNoVms = new WeakSet<Placement>();

/** Marks a placement that keeps no reference to a `Vm` after `place`, which lets the simulator reuse the objects. */
export function markRetainsNoVms(placement: Placement): Placement {
  retainingNoVms.add(placement);
  return placement;
}

/** The policies of one run. The loop and the simulator call them through this class, which enforces their contract. */
export class Policies {
  readonly placement: Placement;
  readonly migration: Migration | undefined;
  readonly order: QueueOrder;
  readonly #control: Control | undefined;
  /** Each policy object once, even if it has both roles. */
  readonly #distinct: [Role, Policy][];
  readonly #observers: [Role, Policy][];

  constructor(
    readonly choice: PolicyChoice,
    plugins: readonly SitePlugin[],
    context: PolicyContext,
  ) {
    const placement = (this.placement = this.#create<Placement>('placement', 'place', plugins, context));
    this.#distinct = [['placement', placement]];
    if (choice.migration !== undefined && choice.migration !== 'none') {
      this.migration = this.#create<Migration>('migration', 'propose', plugins, { ...context, placement });
      if ((this.migration as Policy) !== placement) this.#distinct.push(['migration', this.migration]);
    }
    const withOrders = [{ name: 'orders', orders: BUILT_IN_ORDERS }, ...plugins];
    this.order = choice.order
      ? this.#create<QueueOrder>('order', 'rank', withOrders, context)
      : BUILT_IN_ORDERS.arrival!(context);
    this.#distinct.push(['order', this.order]);
    if (choice.control !== undefined) {
      this.#control = this.#create<Control>('control', 'control', plugins, context);
      this.#distinct.push(['control', this.#control]);
    }
    this.#observers = this.#distinct.filter(([, policy]) => policy.observe !== undefined);
  }

  get isObserving(): boolean {
    return this.#observers.length > 0;
  }

  get isLearning(): boolean {
    return this.#distinct.some(([, policy]) => policy.save !== undefined);
  }

  get isControlling(): boolean {
    return this.#control !== undefined;
  }

  /** Whether a policy may keep a reference to a `Vm` that has left the site. */
  get retainsVms(): boolean {
    return (
      !retainingNoVms.has(this.placement) || this.migration !== undefined || this.isControlling || this.isObserving
    );
  }

  get objectiveName(): string {
    return (this.migration?.objective ?? HOSTS_IN_USE).name;
  }

  reactsTo(type: SiteEvent['type']): boolean {
    return this.migration !== undefined && (this.migration.triggers?.includes(type) ?? type === 'tick');
  }

  notify(event: SiteEvent, site: SiteView): void {
    for (const [role, policy] of this.#observers) this.#call(role, 'observe', () => policy.observe!(event, site));
  }

  /** Returns the host that the placement policy chooses, after checking that `vm` fits it on `whole`. */
  place(vm: Vm, site: SiteView, whole = site): Host | undefined {
    let host: Host | undefined;
    try {
      host = this.placement.place(vm, site);
    } catch (error) {
      throw this.#failure('placement', 'place', error);
    }
    if (!host) return undefined;
    if (site.hosts[host.index] !== host) {
      // Throws for a promise. It is checked only here, to keep it off the simulator's hot path.
      this.#call('placement', 'place', () => host);
      throw this.#breach('placement', `must return one of site.hosts, or undefined, for ${vm.name}`);
    }
    if (this.placement.overfills || whole.fits(vm, host)) return host;
    throw this.#breach('placement', `chose ${host.name}, where ${vm.name} does not fit`);
  }

  /** Returns moves that separate VMs which break their `spread`, then the migration policy's. The site is left unchanged. */
  propose(site: Site, cause: SiteEvent): Move[] {
    const { migration } = this;
    if (!migration) return [];
    return site.draft((draft) => {
      for (const vm of draft.spreadViolations()) {
        // An earlier move may have separated it already.
        const to = draft.breaksSpread(vm, vm.host!) && this.place(vm, draft);
        if (to) draft.tryMove(vm, to, `separates the VMs of ${vm.spread}`);
      }
      this.#call('migration', 'propose', () => migration.propose(draft, cause));
    });
  }

  /** The request's place in the queue. The lowest goes first. */
  rank(request: QueuedRequest, nowS: number): number {
    const rank = this.#call('order', 'rank', () => this.order.rank(request, nowS));
    if (Number.isFinite(rank)) return rank;
    throw this.#breach('order', `must return a finite number from rank, not ${rank}, for ${request.name}`);
  }

  control(actions: SiteActions): void {
    this.#call('control', 'control', () => this.#control?.control(actions));
  }

  /** The migration policy's objective, summed over the site's hosts and `moves`. */
  loss(site: SiteView, moves: readonly Move[]): number {
    const objective = this.migration?.objective ?? HOSTS_IN_USE;
    const total = this.#call('migration', 'objective', () => {
      const hostLoss = site.hosts.reduce((sum, host) => sum + objective.lossOf(host, site), 0);
      return moves.reduce((sum, move) => sum + (objective.moveLoss?.(move, site) ?? 0), hostLoss);
    });
    if (typeof total === 'number' && !Number.isNaN(total)) return total;
    throw this.#breach('migration', 'has an objective whose loss is not a number');
  }

  /** The policies' learnt state, by role and name, as JSON text. */
  save(site: SiteView): Record<string, string> {
    const saved: Record<string, string> = {};
    for (const [role, policy] of this.#distinct) {
      const state = this.#call(role, 'save', () => policy.save?.(site));
      if (state !== undefined) saved[this.#key(role)] = this.#call(role, 'save', () => JSON.stringify(state));
    }
    return saved;
  }

  restore(saved: Record<string, string>, site: SiteView): void {
    for (const [role, policy] of this.#distinct) {
      const text = saved[this.#key(role)];
      if (text !== undefined) this.#call(role, 'restore', () => policy.restore?.(JSON.parse(text), site));
    }
  }

  #key(role: Role): string {
    return `${role}:${this.choice[role]}`;
  }

  #create<T>(role: Role, method: keyof T & string, plugins: readonly SitePlugin[], context: object): T {
    const name = this.choice[role]!;
    const makers = new Map(plugins.flatMap((plugin) => Object.entries<unknown>(plugin[`${role}s`] ?? {})));
    if (!makers.has(name))
      throw new InputError(`there is no ${role} policy "${name}"${didYouMean(name, makers.keys())}`);
    const make = makers.get(name);
    const policy =
      typeof make === 'function' && this.#call(role, 'factory', () => (make as (context: object) => T)(context));
    if (policy && typeof policy[method] === 'function') return policy;
    throw this.#breach(role, `must be a function that returns a policy, such as () => ({ ${method}() {…} })`);
  }

  #call<T>(role: Role, method: string, call: () => T): T {
    try {
      return synchronous(call(), method);
    } catch (error) {
      throw this.#failure(role, method, error);
    }
  }

  #failure(role: Role, method: string, error: unknown): Error {
    return blame(`${method}() of ${this.#describe(role)}`, error);
  }

  #breach(role: Role, problem: string): Error {
    return new PluginError(`${this.#describe(role)} ${problem}`);
  }

  #describe(role: Role): string {
    return `the ${role} policy "${this.choice[role]}"`;
  }
}

/** Creates the policies that `choice` names, for one run. An option that none of them reads is an `InputError`. */
export function makePolicies(choice: PolicyChoice, plugins: readonly SitePlugin[], random: Random): Policies {
  const options = new TrackedOptions(choice.options);
  const policies = new Policies(choice, plugins, { random, options: options.view });
  const names = new Set([choice.placement, choice.migration, choice.order, choice.control]);
  options.refuseUnused([...names].filter((name) => name !== undefined && name !== 'none').join(' + '));
  return policies;
}

/** Those of the options of `choice` that its policies read. */
export function usedOptions(choice: PolicyChoice, plugins: readonly SitePlugin[]): PolicyContext['options'] {
  const options = new TrackedOptions(choice.options);
  new Policies(choice, plugins, { random: seededRandom('options'), options: options.view });
  return options.used;
}
