import type { Observable } from 'rxjs';
import type { Infrastructure, PolicyChoice } from '../../descriptors/index.js';
import type { VmSpec } from './model/index.js';
import type { DocumentSummary } from '../knowledge/knowledge.js';
import type { SitePlan, Step } from './plan.js';
import type { Alarm, LoadProfile, SiteStatus } from './status.js';

/** What has happened in the data-centre loop, by its phase. */
export type SiteHappening =
  | { phase: 'monitor'; type: 'monitored'; hosts: number; vms: number }
  | { phase: 'monitor'; type: 'unavailable' | 'recovered'; host: string }
  | { phase: 'monitor'; type: 'started' | 'stopped' | 'moved'; vm: string; host: string }
  | { phase: 'analyze'; type: 'alarm' | 'alarm-ended'; alarm: Alarm }
  | { phase: 'plan'; type: 'planned'; plan: SitePlan }
  | { phase: 'execute'; type: 'step'; planId: string; step: Step }
  | { phase: 'execute'; type: 'ended'; plan: SitePlan }
  /** A monitor or a cycle failed. The next cycle tries again. */
  | { phase: 'monitor' | 'execute'; type: 'trouble'; message: string };

export type SiteLoopEvent = SiteHappening & { atS: number };

/** The data-centre loop. Whatever is wrong with an argument is thrown as an `InputError`. */
export interface SiteController {
  /** The site as it is. The monitors are read first, unless that was done in the last `maxAgeS` seconds (default 5). */
  show(options?: { vms?: boolean; maxAgeS?: number }): Promise<SiteStatus>;

  /** Plans for the site as it is, and changes nothing on it. The plan is stored if it has a step. */
  recommend(policy?: Partial<PolicyChoice>): Promise<SitePlan>;
  /** Like `recommend`, for new VMs alone. A reading of the last `maxAgeS` seconds will do (default 0). */
  place(vms: VmSpec | readonly VmSpec[], options?: { maxAgeS?: number }): Promise<SitePlan>;
  /** Takes a stored plan through a copy of the site as it is now, with every check that `apply` makes. */
  dryRun(id: string): Promise<SitePlan>;
  /** Carries out a stored plan, or resumes an interrupted one, and resolves when it has ended, however it did. */
  apply(id: string): Promise<SitePlan>;
  plan(id: string): Promise<SitePlan | undefined>;
  /** The newest first. Default limit 20. */
  plans(options?: { limit?: number }): Promise<SitePlan[]>;

  /** The site as a descriptor, which can be edited and simulated. With a name, it is also stored. */
  snapshot(name?: string): Promise<Infrastructure>;
  snapshots(): Promise<DocumentSummary[]>;
  storedSnapshot(name: string): Promise<Infrastructure | undefined>;
  profiles(): LoadProfile[];

  /** One turn of the loop: monitor, analyze, plan and, with the option `act`, execute. */
  cycle(): Promise<SitePlan>;
  /** Turns the loop now and then every `periodS`, until `close`. */
  start(): void;
  /** Completes on `close`. */
  readonly events$: Observable<SiteLoopEvent>;
  /** Waits for the steps that have begun, and begins no more. */
  close(): Promise<void>;
}
