import { RefusedError } from 'mapek/plugin';
import { sgeLimit, sgeMemory } from '../../readers/index.js';
import type { SchedulerRequest, Submission } from '../../sdk/kit/index.js';
import type { SgeResourceOptions } from './options.js';

/** How to read qsub's error messages. */
export const QSUB_ERRORS = {
  unclear: /commlib|unable to (contact|send)|gdi request|timeout|try again/i,
  quota: /jobs are allowed|only \d+ jobs/i,
  noCapacity: /no suitable queues/i,
};

/** How the site counts a resource that jobs can request. */
export interface Complex {
  isWhole: boolean;
  isPerSlot: boolean;
}

/** Reads `qconf -sc`, by name and by shortcut. */
export function parseComplexes(text: string): Map<string, Complex> {
  const rows = text.split('\n').map((line) => line.trim().split(/\s+/));
  return new Map(
    rows.flatMap(([name = '', shortcut = '', type, , , consumable = '']) => {
      const complex = { isWhole: type !== 'DOUBLE', isPerSlot: !/^(JOB|HOST)$/.test(consumable) };
      return [name, shortcut].map((key) => [key, complex] as const);
    }),
  );
}

/** The flags for a job's resources, queue and account. */
export function requestFlags(
  request: SchedulerRequest,
  options: SgeResourceOptions,
  complexes: ReadonlyMap<string, Complex>,
): string[] {
  const { queue, project, account, pe = 'smp', mpiPe = 'mpi', memoryComplex = 'h_vmem', gpuComplex = 'gpu' } = options;
  const { nodes, memoryGib, gpus, timeLimitS } = request;
  const cores = Math.ceil(request.vcpus ?? 1);
  const slotsSharing = (complex: string): number => (complexes.get(complex)?.isPerSlot === false ? 1 : cores);
  const gpusEach = (gpus ?? 0) / slotsSharing(gpuComplex);
  if (!Number.isInteger(gpusEach) && complexes.get(gpuComplex)?.isWhole) {
    throw new RefusedError(
      `the site counts "${gpuComplex}" in whole numbers for each slot, so ${cores} cores cannot have ${gpus}`,
    );
  }
  const limits = [
    timeLimitS !== undefined && `h_rt=${sgeLimit(timeLimitS)}`,
    memoryGib && `${memoryComplex}=${sgeMemory(memoryGib, slotsSharing(memoryComplex))}`,
    gpus && `${gpuComplex}=${gpusEach}`,
  ].filter(Boolean);
  const values = { '-q': queue, '-P': project, '-A': account, '-l': limits.join() };
  return [
    ...Object.entries(values).flatMap(([flag, value]) => (value ? [flag, value] : [])),
    ...(nodes * cores > 1 ? ['-pe', nodes > 1 ? mpiPe : pe, String(nodes * cores)] : []),
    ...(options.flags ?? []),
  ];
}

/** The flags that polls depend on come last, where the resource's `flags` cannot override them. */
export function qsubCommand(submission: Submission, request: readonly string[]): string[] {
  const { name, tasks } = submission;
  return [
    ...['qsub', ...request, '-terse', '-N', name, '-r', 'n', '-b', 'n', '-S', '/bin/sh', '-C', '', '-cwd'],
    ...['-j', 'y', '-o', submission.logFile(tasks > 1 ? '$TASK_ID' : '1')],
    ...(tasks > 1 ? ['-t', `1-${tasks}`] : []),
  ];
}

/** Submits nothing. It checks the request against an empty cluster with `v`, and against the present load with `p`. */
export const verifyCommand = (request: readonly string[], level: 'v' | 'p'): string[] =>
  ['qsub', ...request].concat('-w', level, '-b', 'y', 'true');

/** Reads `12`, or `12.1-3:1` for an array, after any banner. */
export function parseJobId(stdout: string): string | undefined {
  return [...stdout.matchAll(/^(\d+)(?:\.\d+-\d+:\d+)?\s*$/gm)].at(-1)?.[1];
}
