import { z } from 'zod';
import { NoCapacityError, RefusedError, type Order } from 'mapek/plugin';
import { sgeLimit, sgeMemory } from '../../readers/index.js';
import type { Submission } from '../../sdk/kit/index.js';

const word = z.union([z.string().min(1), z.number().transform(String)]).optional();

/** What a resource may give as its `options`. */
export const siteSchema = z.strictObject({
  queue: word,
  project: word,
  account: word,
  /** The parallel environment for several cores of one node. Default `smp`. */
  pe: word,
  /** The one for several nodes. Default `mpi`. Its allocation rule should be the `vcpus` of the resource. */
  mpiPe: word,
  /** The complex under which memory is requested. Default `h_vmem`. */
  memoryComplex: word,
  /** Default `gpu`. */
  gpuComplex: word,
  /** The shell words before an `mpi` command. Default `mpirun -np "$MAPEK_RANKS"`. */
  mpi: word,
  /** More arguments for `qsub`. */
  flags: z.array(z.string()).optional(),
});
export type Site = z.output<typeof siteSchema>;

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

export type Request = Pick<Order, 'nodes' | 'vcpus' | 'memoryGib' | 'gpus' | 'timeLimitS'>;

/** The arguments that say what a job needs, and where. */
export function requestFlags(request: Request, site: Site, complexes: ReadonlyMap<string, Complex>): string[] {
  const { queue, project, account, pe = 'smp', mpiPe = 'mpi', memoryComplex = 'h_vmem', gpuComplex = 'gpu' } = site;
  const { nodes, memoryGib, gpus, timeLimitS } = request;
  const cores = Math.ceil(request.vcpus ?? 1);
  const sharers = (complex: string): number => (complexes.get(complex)?.isPerSlot === false ? 1 : cores);
  const gpusEach = (gpus ?? 0) / sharers(gpuComplex);
  if (!Number.isInteger(gpusEach) && complexes.get(gpuComplex)?.isWhole) {
    throw new RefusedError(
      `the site counts "${gpuComplex}" in whole numbers for each slot, so ${cores} cores cannot have ${gpus}`,
    );
  }
  const limits = [
    timeLimitS !== undefined && `h_rt=${sgeLimit(timeLimitS)}`,
    memoryGib && `${memoryComplex}=${sgeMemory(memoryGib, sharers(memoryComplex))}`,
    gpus && `${gpuComplex}=${gpusEach}`,
  ].filter(Boolean);
  const values = { '-q': queue, '-P': project, '-A': account, '-l': limits.join() };
  return [
    ...Object.entries(values).flatMap(([flag, value]) => (value ? [flag, value] : [])),
    ...(nodes * cores > 1 ? ['-pe', nodes > 1 ? mpiPe : pe, String(nodes * cores)] : []),
    ...(site.flags ?? []),
  ];
}

/** What we need to follow the job comes last, where no flag of the site's can override it. */
export function qsubCommand(submission: Submission, request: readonly string[]): string[] {
  const { name, tasks } = submission;
  return [
    ...['qsub', ...request, '-terse', '-N', name, '-r', 'n', '-b', 'n', '-S', '/bin/sh', '-C', '', '-cwd'],
    ...['-j', 'y', '-o', submission.logOf(tasks > 1 ? '$TASK_ID' : '1')],
    ...(tasks > 1 ? ['-t', `1-${tasks}`] : []),
  ];
}

/** Reads `12`, or `12.1-3:1` for an array, after any banner. */
export function parseJobId(stdout: string): string | undefined {
  return [...stdout.matchAll(/^(\d+)(?:\.\d+-\d+:\d+)?\s*$/gm)].at(-1)?.[1];
}

const UNCLEAR = /commlib|unable to (contact|send)|gdi request|timeout|try again|prepare line/i;
const NO_ROOM = /no suitable queues|jobs are allowed|only \d+ jobs/i;

/** Tells from qsub's complaint whether the job may have arrived, another size might do, or it is wrong as it is. */
export function errorOf(complaint: string): Error {
  if (UNCLEAR.test(complaint)) return new Error(complaint);
  return NO_ROOM.test(complaint) ? new NoCapacityError(complaint) : new RefusedError(complaint);
}
