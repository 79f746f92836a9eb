import type { Host, Vm } from 'mapek/plugin';
import type { Alarm } from '../engine.js';
import { BatchJob } from './batch-job.js';
import { Machine, METERS } from './machine.js';

/**
 * Draws what the ends of these jobs will touch into the processor's cache. On a large site, an end that finds nothing
 * there waits for memory a dozen times in a row. Here each loop follows one link for all the jobs, so the waits overlap.
 *
 * It changes nothing. The fields are picked to span their objects, and summed so that the compiler keeps the reads.
 */
export function prefetch(alarms: readonly Alarm[], meters: Float64Array): number {
  let sum = 0;
  const jobs = alarms.filter((alarm) => alarm instanceof BatchJob);
  for (const job of jobs) sum += job.restarts + Number(job.isDone);
  for (const { vm, cpu } of jobs) sum += vm.cores + vm.serial + cpu!.cores + (cpu instanceof Machine ? cpu.boots : 0);
  const placed = jobs.map(({ vm }) => vm).filter((vm): vm is Vm & { host: Host } => vm.host !== undefined);
  for (const { host, arrivedS } of placed) sum += arrivedS + host.index + host.revision + host.watts.length;
  for (const { host } of placed) sum += host.vms.length + meters[host.index * METERS]!;
  for (const vm of placed) sum += Number(vm === vm.host.vms[0]) + Number(vm === vm.host.vms[vm.host.vms.length - 1]);
  return sum;
}
