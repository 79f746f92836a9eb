import type { SiteMetrics, SitePlan, Step } from './knowledge/plan.js';

/** A host's own figure has stopped following the sum over its VMs: something else is using the machine. */
export interface Alarm {
  host: string;
  metric: 'cpu' | 'disk' | 'network';
  sinceS: number;
  correlation: number;
}

/** The events of the data-centre loop, by phase. */
export type SiteEventPayload =
  | { phase: 'monitor'; type: 'monitored'; hosts: number; vms: number }
  | { phase: 'monitor'; type: 'unavailable' | 'recovered'; host: string }
  | { phase: 'monitor'; type: 'started' | 'stopped' | 'moved'; vm: string; host: string }
  | { phase: 'analyze'; type: 'alarm' | 'alarm-ended'; alarm: Alarm }
  | { phase: 'analyze'; type: 'analyzed'; metrics: SiteMetrics }
  | { phase: 'plan'; type: 'planned'; plan: SitePlan }
  | { phase: 'execute'; type: 'step'; planId: string; step: Step }
  | { phase: 'execute'; type: 'ended'; plan: SitePlan }
  /** A driver, monitor, policy or cycle has failed. The next cycle tries again. */
  | { phase: 'monitor' | 'analyze' | 'plan' | 'execute'; type: 'trouble'; message: string };

export type SiteLoopEvent = SiteEventPayload & { atS: number };

export type EmitSiteEvent = (event: SiteEventPayload) => void;
