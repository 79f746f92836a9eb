import type { Host, Vm } from './machines.js';
import type { Policy, PolicyContext } from './policy.js';
import type { SiteView } from './view.js';

/** A simulated service at this moment. */
export interface ServiceStatus {
  name: string;
  /** Including those that are still starting, or are down. */
  replicas: readonly Vm[];
  requestsPerS: number;
  servedPerS: number;
  /** The mean over the requests that are served. */
  responseS: number;
  /** The cores that one replica may use, and the cores that all requests need. */
  replicaCores: number;
  neededCores: number;
}

/** The state that a control policy can read, and its actions. Each action takes effect at once. */
export interface SiteActions {
  readonly site: SiteView;
  /** The queue, oldest first. A job that spans hosts appears as its first part. */
  readonly waiting: readonly Vm[];
  readonly services: readonly ServiceStatus[];
  /** Boots a host. Returns false unless it was off. */
  switchOn(host: Host): boolean;
  /** Returns false unless the host was on and empty. */
  switchOff(host: Host): boolean;
  /** Sends a waiting job or VM to the scenario's `cloud`. Returns false if it is not waiting, or there is no cloud. */
  outsource(vm: Vm): boolean;
  setWeight(vm: Vm, weight: number): void;
  /** `undefined` removes the cap. */
  setCap(vm: Vm, cores: number | undefined): void;
  /** Stops the newest replicas, or adds replicas while there is room for them. */
  scale(service: string, replicas: number): void;
}

/** A policy for the decisions beyond placement and migration. Only the simulator runs it. */
export interface Control extends Policy {
  /** Called each period, after loads have been measured and before the migration policy. */
  control(actions: SiteActions): void;
}

export type MakeControl = (context: PolicyContext) => Control;
