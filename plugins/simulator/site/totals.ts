import { quantileSorted, seededRandom, type Host, type Site } from 'mapek/plugin';
import type { Machine } from './machine.js';
import type { Meters } from './meters.js';

/** The results of one run of a site. */
export interface Totals {
  /** VMs, jobs and services' replicas. Each is finished, rejected, abandoned or, at the end, unfinished. */
  submitted: number;
  finished: number;
  rejected: number;
  abandoned: number;
  unfinished: number;
  /** The VMs and jobs that ran in the outside cloud. */
  outsourced: number;
  migrations: number;
  hostFailures: number;
  restarts: number;
  boots: number;
  durationS: number;
  /** From a job's being ready to its first start. */
  meanWaitS: number;
  medianWaitS: number;
  p95WaitS: number;
  p99WaitS: number;
  longestWaitS: number;
  /** The mean over finished jobs of `max(1, time on the site / max(runtime, 10 s))`. */
  boundedSlowdown: number;
  /** The VMs that spent time without a host or restarting, and the sum of that time. */
  downVms: number;
  downVmHours: number;
  /** A host counts while it holds a VM. */
  hostHours: number;
  /** The lower bound on `hostHours`: the same VMs, perfectly packed on the largest hosts. */
  boundHostHours: number;
  peakHosts: number;
  coreHours: number;
  /** The share of the cores of hosts in use that was busy. */
  utilisation: number;
  /** The same share of all the site's cores, over the whole run. */
  siteUtilisation: number;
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

interface Downtime {
  vm: string;
  seconds: number;
}

export interface RunResult {
  totals: Totals;
  hosts: HostTotals[];
  /** The jobs that are in the queue at the end. */
  queuedJobs: number;
  longestDown?: Downtime;
  warnings: string[];
}

/** Percentiles are exact up to this many jobs, and from a uniform sample of this size beyond. */
const MAX_WAIT_SAMPLES = 2 ** 20;
/** The customary bound, which keeps very short jobs from dominating the mean slowdown. */
const SLOWDOWN_BOUND_S = 10;
const JOULES_PER_KWH = 3.6e6;

const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);

/** The counts of a run so far. */
export class Counters {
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
  longestDown: Downtime | undefined = undefined;
  #downVms = 0;
  #downS = 0;
  #slowdowns = 0;
  /** V8 stores -0 as a double. From an integer 0, the first fraction would deoptimise all the code that counts. */
  #slowdownSum = -0;
  #waitSamplesS: number[] | undefined = undefined;
  readonly #random = seededRandom('waits');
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

  get unfinished(): number {
    return this.submitted - this.finished - this.rejected - this.abandoned;
  }

  /** `totalS` is the VM's downtime so far, including these `seconds`. */
  addDowntime(vm: string, seconds: number, totalS: number): void {
    if (seconds === 0) return;
    if (seconds === totalS) this.#downVms++;
    this.#downS += seconds;
    if (totalS > (this.longestDown?.seconds ?? 0)) this.longestDown = { vm, seconds: totalS };
  }

  addSlowdown(responseS: number, runtimeS: number): void {
    this.#slowdowns++;
    this.#slowdownSum += Math.max(1, responseS / Math.max(runtimeS, SLOWDOWN_BOUND_S));
  }

  addWait(seconds: number): void {
    // Reservoir sampling. Until some job has waited, all samples are 0 and none is stored.
    if (seconds > 0) this.#waitSamplesS ??= new Array<number>(Math.min(this.#waits, MAX_WAIT_SAMPLES)).fill(0);
    const slot = this.#waits < MAX_WAIT_SAMPLES ? this.#waits : Math.floor(this.#random() * (this.#waits + 1));
    if (this.#waitSamplesS && slot < MAX_WAIT_SAMPLES) this.#waitSamplesS[slot] = seconds;
    this.#waits++;
    this.#waitedS += seconds;
    this.#longestWaitS = Math.max(this.#longestWaitS, seconds);
  }

  needChanged(by: number, nowS: number): void {
    this.#boundHostS += (nowS - this.#needSinceS) * Math.ceil(this.#need / this.#largest - 1e-6);
    this.#needSinceS = nowS;
    this.#need += by;
  }

  totals(machines: Machine[], meters: Meters, durationS: number, pricePerKwh: number): Totals {
    let [cores, boots, hostCost, joules, inUseS, inUseCoreS, givenCoreS, overloadedS] = [0, 0, 0, 0, 0, 0, 0, 0];
    for (const machine of machines) {
      const reading = meters.read(machine.host);
      cores += machine.cores;
      boots += machine.boots;
      hostCost += reading.cost;
      joules += reading.joules;
      inUseS += reading.inUseS;
      inUseCoreS += reading.inUseS * machine.cores;
      givenCoreS += reading.givenCoreS;
      overloadedS += reading.overloadedS;
    }
    const { submitted, finished, rejected, abandoned, cloudCost, requests } = this;
    const energyKwh = joules / JOULES_PER_KWH;
    const waitsS = Float64Array.from(this.#waitSamplesS ?? [0]).sort();
    this.needChanged(0, durationS);
    return {
      submitted,
      finished,
      rejected,
      abandoned,
      unfinished: this.unfinished,
      outsourced: this.outsourced,
      migrations: this.migrations,
      hostFailures: this.hostFailures,
      restarts: this.restarts,
      boots,
      durationS,
      meanWaitS: ratio(this.#waitedS, this.#waits),
      medianWaitS: quantileSorted(waitsS, 0.5),
      p95WaitS: quantileSorted(waitsS, 0.95),
      p99WaitS: quantileSorted(waitsS, 0.99),
      longestWaitS: this.#longestWaitS,
      boundedSlowdown: ratio(this.#slowdownSum, this.#slowdowns),
      downVms: this.#downVms,
      downVmHours: this.#downS / 3600,
      hostHours: inUseS / 3600,
      boundHostHours: this.#boundHostS / 3600,
      peakHosts: this.peakHosts,
      coreHours: givenCoreS / 3600,
      utilisation: ratio(givenCoreS, inUseCoreS),
      siteUtilisation: ratio(givenCoreS, durationS * cores),
      overloadedShare: ratio(overloadedS, inUseS),
      energyKwh,
      cost: hostCost + energyKwh * pricePerKwh + cloudCost,
      cloudCost,
      requests: requests.asked,
      droppedRequests: requests.asked - requests.served,
      meanResponseS: ratio(requests.responseS, requests.served),
    };
  }
}

export function hostTotals(host: Host, meters: Meters): HostTotals {
  const { inUseS, givenCoreS, joules } = meters.read(host);
  const utilisation = ratio(givenCoreS, inUseS * host.cores);
  return { host: host.name, hours: inUseS / 3600, utilisation, energyKwh: joules / JOULES_PER_KWH };
}
