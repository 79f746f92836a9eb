import { didYouMean, InputError, type PolicyChoice } from '../../../descriptors/index.js';
import type { Random } from '../../random.js';
import type { Host, Vm } from './machines.js';
import type { Move, SiteDraft, SiteView } from './view.js';

/** Something that has just happened; the site already shows it. `tick` follows each periodic measurement of loads. */
export type SiteEvent =
  | { type: 'started' | 'stopped'; vm: Vm; host: Host }
  | { type: 'moved'; vm: Vm; host: Host; from: Host }
  | { type: 'rejected'; vm: Vm }
  | { type: 'failed' | 'repaired'; host: Host }
  | { type: 'tick' };

/** A policy is made anew for each run, so it may keep what it learns in its closure. It is synchronous. */
export interface Policy {
  /** Hears every event, before any decision that follows from it. The time is `site.nowS`. */
  observe?(event: SiteEvent, site: SiteView): void;
}

export interface Placement extends Policy {
  /**
   * Chooses a host that fits `vm`. With none, a VM is rejected and a batch job waits to be asked about again.
   * Migration policies may ask too, about a VM that has a host, and need not follow the answer.
   */
  place(vm: Vm, site: SiteView): Host | undefined;
  /** Lets `place` name a host that is too full. Only for replaying what a real site did. */
  readonly overfills?: boolean;
  /** Promises to hold on to no `Vm` after `place`, even as a key. A simulation may then use the object for a later job. */
  readonly keepsNoVms?: boolean;
}

/** What a migration policy lowers: the sum of the hosts' losses and of its moves'. The unit is one host in use. */
export interface Objective {
  name: string;
  lossOf(host: Host, site: SiteView): number;
  /** By default moves are free. */
  moveLoss?(move: Move, site: SiteView): number;
}

export interface Migration extends Policy {
  /** What its plans are judged by; by default, the number of hosts in use. */
  readonly objective?: Objective;
  /** The events after which `propose` is called; by default `tick` alone. */
  readonly triggers?: readonly SiteEvent['type'][];
  /** Leaves the moves that it wants on `draft`. They are made in that order, and each is checked again first. */
  propose(draft: SiteDraft, cause: SiteEvent): void;
}

export interface PolicyContext {
  random: Random;
  /** The user's `options`, for the placement and the migration policy alike. */
  options: Readonly<Record<string, number | string | boolean>>;
}

export type MakePlacement = (context: PolicyContext) => Placement;
export type MakeMigration = (context: PolicyContext & { placement: Placement }) => Migration;

/** Supplies policies by name. A later plugin's policy replaces an earlier one of the same name. */
export interface SitePlugin {
  name: string;
  placements?: Record<string, MakePlacement>;
  migrations?: Record<string, MakeMigration>;
}

export interface Policies {
  placement: Placement;
  migration?: Migration;
}

/** Makes the policies that `choice` names, for one run. */
export function makePolicies(choice: PolicyChoice, plugins: readonly SitePlugin[], random: Random): Policies {
  const context = { random, options: choice.options ?? {} };
  const placements = new Map(plugins.flatMap((plugin) => Object.entries(plugin.placements ?? {})));
  const migrations = new Map(plugins.flatMap((plugin) => Object.entries(plugin.migrations ?? {})));
  const placement = named('placement', choice.placement, placements)(context);
  if (choice.migration === undefined || choice.migration === 'none') return { placement };
  return { placement, migration: named('migration', choice.migration, migrations)({ ...context, placement }) };
}

function named<T>(role: string, name: string, makers: Map<string, T>): T {
  const make = makers.get(name);
  if (make) return make;
  throw new InputError(`there is no ${role} policy "${name}"${didYouMean(name, makers.keys())}`);
}
