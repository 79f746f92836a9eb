import type { Host, SiteView, Vm } from 'mapek/plugin';
import { BatchJob } from './batch-job.js';
import { guestOf } from './guest.js';
import { EPSILON } from './sharing.js';

/**
 * EASY backfilling's reservation for the first job in the queue: the earliest time at which that job fits, by the
 * estimates of the running jobs, and the room that each host will have then. It is not tied to particular hosts.
 */
export class Reservation {
  /** The shadow time. Infinite if the job would not fit even after every running job had ended. */
  readonly startS: number;
  /** By host index: the CPU, memory and disk that are free at `startS`. */
  readonly #cpu: number[];
  readonly #memoryGib: number[];
  readonly #diskGib: number[];
  /** All parts of a job are alike, except that the last may be smaller. */
  readonly #part: Vm;
  readonly #remainder: Vm | undefined;
  readonly #partsNeeded: number;
  /** Over all hosts at `startS`: how many parts fit, and on how many hosts the remainder fits beside those. */
  #partsFitting = 0;
  #remainderHosts = 0;

  constructor(
    private readonly site: SiteView,
    parts: readonly Vm[],
    nowS: number,
  ) {
    const { hosts } = site;
    this.#part = parts[0]!;
    this.#remainder = parts.at(-1)!.cores < this.#part.cores ? parts.at(-1) : undefined;
    this.#partsNeeded = parts.length - (this.#remainder ? 1 : 0);
    this.#cpu = hosts.map((host) => site.cpuRoom(host));
    this.#memoryGib = hosts.map((host) => site.memoryRoomGib(host));
    this.#diskGib = hosts.map((host) => host.diskGib - host.reservedDiskGib);
    const running: BatchJob[] = [];
    for (const host of hosts) {
      this.#count(host, 1);
      for (const vm of host.vms) if (guestOf(vm) instanceof BatchJob) running.push(guestOf(vm) as BatchJob);
    }

    let startS = nowS;
    // A job that has overrun its estimate is expected to end now.
    for (const { vm, expectedEndS } of running.sort((a, b) => a.expectedEndS! - b.expectedEndS!)) {
      if (this.#holds() && expectedEndS! > startS) break;
      startS = Math.max(startS, expectedEndS!);
      this.occupy(vm, vm.host!, -1);
    }
    this.startS = this.#holds() ? startS : Infinity;
  }

  /** The site with only the hosts on which `vm` may run past `startS` without delaying the reserved job. */
  viewFor(vm: Vm): SiteView {
    const accepts = (host: Host): boolean => {
      this.occupy(vm, host, 1);
      const holds = this.#holds();
      this.occupy(vm, host, -1);
      return holds;
    };
    return this.site.among({ accepts });
  }

  /** Takes the room for `vm` on `host` at `startS`, or with a `sign` of -1 frees it. */
  occupy(vm: Vm, host: Host, sign: 1 | -1): void {
    this.#count(host, -1);
    this.#cpu[host.index]! -= sign * this.site.cpuNeed(vm, host);
    this.#memoryGib[host.index]! -= sign * vm.memoryGib;
    this.#diskGib[host.index]! -= sign * vm.diskGib;
    this.#count(host, 1);
  }

  #holds(): boolean {
    const spare = this.#partsFitting - this.#partsNeeded;
    return spare > 0 || (spare === 0 && (!this.#remainder || this.#remainderHosts > 0));
  }

  /** Adds a host's room to the totals, or subtracts it. */
  #count(host: Host, sign: 1 | -1): void {
    const { site } = this;
    const { index, state } = host;
    const part = this.#part;
    if (state === 'failed' || (state === 'off' && !site.canSwitchHosts)) return;
    if (!part.needs.every((need) => host.features.includes(need))) return;
    const times = (room: number, need: number): number => (need > 0 ? (room + EPSILON) / need : this.#partsNeeded + 1);
    // In units of one part. The remainder has the same proportions.
    const room = Math.min(
      times(this.#cpu[index]!, site.cpuNeed(part, host)),
      part.memoryGib ? times(this.#memoryGib[index]!, part.memoryGib) : Infinity,
      part.diskGib ? times(this.#diskGib[index]!, part.diskGib) : Infinity,
    );
    const parts = part.cores <= host.cores ? Math.max(0, Math.floor(room)) : 0;
    this.#partsFitting += sign * parts;
    const remainderCores = this.#remainder?.cores ?? Infinity;
    if (remainderCores <= host.cores && (room - parts) * part.cores >= remainderCores) this.#remainderHosts += sign;
  }
}
