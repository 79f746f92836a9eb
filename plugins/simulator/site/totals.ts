import type { Site } from 'mapek/plugin';
import type { Machine } from './machine.js';

/** What one run of a site came to. */
export interface Totals {
  /** VMs, jobs and services. Each is finished, rejected, abandoned or, at the end, unfinished. */
  submitted: number;
  finished: number;
  rejected: number;
  abandoned: number;
  unfinished: number;
  /** Those that ran in the outside cloud. */
  outsourced: number;
  migrations: number;
  hostFailures: number;
  restarts: number;
  boots: number;
  durationS: number;
  /** From a job's being ready to its first start. */
  meanWaitS: number;
  longestWaitS: number;
  /** A host counts while it holds a VM. */
  hostHours: number;
  /** What perfect packing on the largest hosts would need for the same VMs. */
  boundHostHours: number;
  peakHosts: number;
  coreHours: number;
  /** The share of the cores of hosts in use that was busy. */
  utilisation: number;
  /** The share of host-hours in which a host was asked for more CPU than it has. */
  overloadedShare: number;
  energyKwh: number;
  /** Hosts, energy and the outside cloud together. */
  cost: number;
  cloudCost: number;
  requests: number;
  droppedRequests: number;
  meanResponseS: number;
}

export interface HostTotals {
  host: string;
  hours: number;
  utilisation: number;
  energyKwh: number;
}

const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);

/** The counts of a run so far. */
export class Tally {
  submitted = 0;
  finished = 0;
  rejected = 0;
  abandoned = 0;
  outsourced = 0;
  migrations = 0;
  hostFailures = 0;
  restarts = 0;
  peakHosts = 0;
  cloudCost = 0;
  readonly requests = { asked: 0, served: 0, responseS: 0 };
  #waits = 0;
  #waitedS = 0;
  #longestWaitS = 0;
  #need = 0;
  #needSinceS = 0;
  #boundHostS = 0;
  readonly #largest: number;

  constructor(site: Site) {
    this.#largest = site.hosts.reduce((most, host) => Math.max(most, site.cpuLimit(host)), 0);
  }

  waited(seconds: number): void {
    this.#waits++;
    this.#waitedS += seconds;
    this.#longestWaitS = Math.max(this.#longestWaitS, seconds);
  }

  needChanged(by: number, nowS: number): void {
    this.#boundHostS += (nowS - this.#needSinceS) * Math.ceil(this.#need / this.#largest - 1e-6);
    this.#needSinceS = nowS;
    this.#need += by;
  }

  totals(machines: Machine[], durationS: number, pricePerKwh: number): Totals {
    const sum = (of: (machine: Machine) => number): number => machines.reduce((all, machine) => all + of(machine), 0);
    const { submitted, finished, rejected, abandoned, cloudCost, requests } = this;
    const inUseS = sum((machine) => machine.integrals.inUseS);
    const givenCoreS = sum((machine) => machine.integrals.givenCoreS);
    const energyKwh = sum((machine) => machine.integrals.joules) / 3.6e6;
    this.needChanged(0, durationS);
    return {
      submitted,
      finished,
      rejected,
      abandoned,
      unfinished: submitted - finished - rejected - abandoned,
      outsourced: this.outsourced,
      migrations: this.migrations,
      hostFailures: this.hostFailures,
      restarts: this.restarts,
      boots: sum((machine) => machine.boots),
      durationS,
      meanWaitS: ratio(this.#waitedS, this.#waits),
      longestWaitS: this.#longestWaitS,
      hostHours: inUseS / 3600,
      boundHostHours: this.#boundHostS / 3600,
      peakHosts: this.peakHosts,
      coreHours: givenCoreS / 3600,
      utilisation: ratio(
        givenCoreS,
        sum((machine) => machine.integrals.inUseS * machine.host.cores),
      ),
      overloadedShare: ratio(
        sum((machine) => machine.integrals.overloadedS),
        inUseS,
      ),
      energyKwh,
      cost: sum((machine) => machine.integrals.cost) + energyKwh * pricePerKwh + cloudCost,
      cloudCost,
      requests: requests.asked,
      droppedRequests: requests.asked - requests.served,
      meanResponseS: ratio(requests.responseS, requests.served),
    };
  }
}

export function hostTotals({ host, integrals: { inUseS, givenCoreS, joules } }: Machine): HostTotals {
  const utilisation = ratio(givenCoreS, inUseS * host.cores);
  return { host: host.name, hours: inUseS / 3600, utilisation, energyKwh: joules / 3.6e6 };
}
