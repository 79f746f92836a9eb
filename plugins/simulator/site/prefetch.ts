import type { ScheduledEvent } from '../engine.js';
import { BatchJob } from './batch-job.js';
import { Machine } from './machine.js';
import type { Meters } from './meters.js';

/**
 * Loads the objects that these job completions will use into the CPU cache. On a large site, one completion otherwise
 * has a dozen dependent cache misses. Each loop here follows one pointer for all the jobs, so the misses overlap.
 *
 * It has no side effects. The fields are picked to span their objects, and summed so that the compiler keeps the reads.
 */
export function prefetch(events: readonly ScheduledEvent[], meters: Meters): number {
  let sum = 0;
  const jobs = events.filter((event) => event instanceof BatchJob);
  for (const job of jobs) sum += job.restarts + Number(job.isDone);
  for (const { vm, cpu } of jobs) sum += vm.cores + vm.serial + cpu!.cores + (cpu instanceof Machine ? cpu.boots : 0);
  const placed = jobs.map(({ vm }) => vm).filter((vm) => vm.host !== undefined);
  for (const { host, arrivedS } of placed) sum += arrivedS + host!.index + host!.revision + host!.watts.length;
  for (const { host } of placed) sum += host!.vms.length + meters.sinceS(host!);
  for (const vm of placed) sum += Number(vm === vm.host!.vms[0]) + Number(vm === vm.host!.vms[vm.host!.vms.length - 1]);
  return sum;
}
