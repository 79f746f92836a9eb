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

/** A policy is created for each run, so it may keep state in its closure. All its methods are synchronous. */
export interface Policy {
  /** Called for every event, before any decision that follows from it. The time is `site.nowS`. */
  observe?(event: SiteEvent, site: SiteView): void;
  /** Returns what the policy has learnt, as JSON data with VMs by name and times relative to now. The loop stores it each period. */
  save?(site: SiteView): unknown;
  /** Called with the last result of `save` when the loop restarts or is simulated, once the site has its VMs. */
  restore?(saved: unknown, site: SiteView): void;
}

export interface Placement extends Policy {
  /**
   * Chooses a host that fits `vm`. If it returns none, a VM is rejected and a batch job stays queued.
   * Migration policies may ask too, about a VM that has a host, and need not follow the answer.
   */
  place(vm: Vm, site: SiteView): Host | undefined;
  /** Lets `place` name a host that is too full. Only for replaying what a real site did. */
  readonly overfills?: boolean;
}

/** The function that a migration policy minimises: the sum of the losses of all hosts and moves. The unit is one host in use. */
export interface Objective {
  name: string;
  lossOf(host: Host, site: SiteView): number;
  /** By default moves are free. */
  moveLoss?(move: Move, site: SiteView): number;
}

export interface Migration extends Policy {
  /** Gives a plan its utility; by default, the number of hosts in use. */
  readonly objective?: Objective;
  /** The events after which `propose` is called; by default `tick` alone. The live loop uses only `tick`. */
  readonly triggers?: readonly SiteEvent['type'][];
  /** Makes its moves on `draft`. They are carried out in that order, and each is checked again first. */
  propose(draft: SiteDraft, cause: SiteEvent): void;
}

export interface PolicyContext {
  random: Random;
  /** The user's `options`, for all the policies alike. Read them at once: one that no policy has read is refused. */
  options: Readonly<Record<string, number | string | boolean>>;
}

export type MakePlacement = (context: PolicyContext) => Placement;
export type MakeMigration = (context: PolicyContext & { placement: Placement }) => Migration;
