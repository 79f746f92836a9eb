import type { Host } from 'mapek/plugin';
import type { ScheduledEvent } from '../engine.js';
import { BatchJob } from './batch-job.js';
import type { Machine } from './machine.js';
import type { Meters } from './meters.js';

/**
 * Loads the objects that these job completions will use into the CPU cache. On a large site, one completion otherwise
 * has two dozen dependent cache misses. Each loop here follows one pointer for all the jobs, so the misses overlap.
 *
 * It has no side effects. It reads a field from each cache line of an object, and sums them so that the compiler keeps
 * the reads.
 */
export function prefetch(events: readonly ScheduledEvent[], machines: readonly Machine[], meters: Meters): number {
  let sum = 0;
  const jobs = events.filter((event) => event instanceof BatchJob);
  for (const job of jobs) sum += job.slowdown + job.restarts + Number(job.isDone);
  const hosts: Host[] = [];
  for (const { vm } of jobs) {
    sum += vm.cores + vm.arrivedS + vm.serial;
    if (vm.host) hosts.push(vm.host);
  }
  for (const host of hosts) sum += host.reservedMemoryGib + host.watts.length + host.outsideLoad + host.vms.length;
  for (const host of hosts) {
    const machine = machines[host.index]!;
    sum += machine.weight + machine.cores + machine.host.index + machine.boots + meters.sinceS(host);
  }
  for (const { vm } of jobs)
    if (vm.host) sum += Number(vm === vm.host.vms[0]) + Number(vm === vm.host.vms[vm.host.vms.length - 1]);
  return sum;
}
