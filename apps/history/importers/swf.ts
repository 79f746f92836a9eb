import type { RunStatus } from '../../../core/index.js';
import { orProblem, swfHeader, swfJob, type SwfJob } from '../../../plugins/readers/index.js';
import { readLines, type Value } from '../../../descriptors/index.js';
import { NO_RUN } from './row.js';
import { AS_LOGGED, type Entry, type Reading } from './source.js';

const FAILED = 0;
const COMPLETED = 1;
const CANCELLED = 5;

export async function* readSwf({ file }: Reading): AsyncGenerator<Entry[]> {
  const header = new Map<string, string>();
  let line = 0;
  const read = (text: string): Entry | [] => {
    const job = swfJob(text);
    if (job) return entryOf(line, job, header);
    const [name, value] = swfHeader(text) ?? [];
    if (name && header.size < 100 && !header.has(name)) header.set(name, value!);
    return [];
  };
  for await (const lines of readLines(file, AS_LOGGED))
    yield lines.flatMap((text) => orProblem(++line, () => read(text)));
}

function entryOf(line: number, job: SwfJob, header: ReadonlyMap<string, string>): Entry {
  const { runtimeS, status = COMPLETED, submitS, waitS, executable, user, partition } = job;
  if (status === CANCELLED) return { leftOut: NO_RUN.cancelled };
  if (status !== COMPLETED && status !== FAILED) return { leftOut: 'a piece of another job' };
  if (runtimeS === undefined) return { leftOut: 'with no runtime' };

  const number = (name: string): number => parseInt(header.get(name) ?? '');
  const processors = job.processors || job.requestedProcessors || 1;
  const nodes = Math.ceil(processors / (number('maxprocs') / number('maxnodes') || Infinity)) || 1;
  const vcpus = processors / nodes;
  const gibANode = (kib?: number): number | undefined => (kib ? (kib * vcpus) / 2 ** 20 : undefined);
  const parameters: Record<string, Value> = { nodes, vcpus };
  if (job.requestedKib) parameters.memoryGib = gibANode(job.requestedKib)!;

  const failure: RunStatus = runtimeS >= (job.limitS || Infinity) ? 'timeout' : 'failed';
  const computer = header.get('computer')?.replace(/\s+/g, ' ') || 'swf';
  return {
    line,
    draft: {
      id: String(job.number),
      // A user mostly runs the same few programs, so where the log names none the user is the best stand-in.
      application: executable === undefined ? `user-${user ?? 'unknown'}` : `executable-${executable}`,
      resource: partition === undefined ? computer : `${computer} partition ${partition}`,
      parameters,
      status: status === COMPLETED ? 'succeeded' : failure,
      runtimeS,
      endedAtS: (number('unixstarttime') || 0) + (submitS ?? 0) + (waitS ?? 0) + runtimeS,
      peakMemoryGib: gibANode(job.usedKib),
      cpuS: job.cpuS && job.cpuS * processors,
      waitS,
      owner: user === undefined ? undefined : `user-${user}`,
    },
  };
}
