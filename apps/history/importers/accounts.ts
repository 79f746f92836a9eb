import { accountingReader, qacctReader, sacctReader } from '../../../plugins/readers/index.js';
import type { AccountsReader, ScheduledJob } from '../../../plugins/readers/index.js';
import { quoted, readLines, type Problem, type Value } from '../../../descriptors/index.js';
import { isRunStatus, NO_RUN } from './row.js';
import { AS_LOGGED, type Entry, type Reading, type Source } from './source.js';

/** The backends name their jobs so, and the controller has already stored those runs. */
const OUR_JOB = /^(mapek-)+[a-z\d-]{8,}-\d+$/;

export const readSacct = accounts('slurm', ({ fields, timeZone, dateOrder }) =>
  sacctReader({ fields, timeZone, dateOrder, expand: false }),
);
export const readQacct = accounts('sge', qacctReader);
export const readAccounting = accounts('sge', accountingReader);

function accounts(scheduler: string, readerFor: (reading: Reading) => AccountsReader): Source {
  const toEntry = (job: ScheduledJob | Problem): Entry => ('message' in job ? job : entryOf(scheduler, job));
  return async function* (reading) {
    const reader = readerFor(reading);
    for await (const lines of readLines(reading.file, AS_LOGGED)) yield reader.read(lines).map(toEntry);
    yield reader.end().map(toEntry);
  };
}

function entryOf(scheduler: string, job: ScheduledJob): Entry {
  const { line, state, startedAtS, submittedAtS, endedAtS, nodes = 1 } = job;
  if (state === 'unknown') return { line, message: `the state ${quoted(job.reason ?? '')} is unknown` };
  if (!isRunStatus(state)) return { leftOut: NO_RUN[state] };
  if (OUR_JOB.test(job.name ?? '')) return { leftOut: 'run by mapek itself' };
  const runtimeS = job.runtimeS ?? (endedAtS ?? NaN) - (startedAtS ?? NaN);
  if (!(runtimeS >= 0)) return { line, message: "the job has no runtime; add Elapsed to sacct's --format" };
  if (runtimeS === 0 && startedAtS === undefined && state !== 'succeeded') return { leftOut: 'never started' };

  const parameters: Record<string, Value> = { nodes };
  if (job.cpus) parameters.vcpus = job.cpus / nodes;
  if (job.memoryGib) parameters.memoryGib = job.memoryGib;
  if (job.gpus) parameters.gpus = job.gpus / nodes;
  const waitS = (startedAtS ?? NaN) - (submittedAtS ?? NaN);
  return {
    line,
    draft: {
      key: keyOf(scheduler, job, runtimeS),
      application: job.name,
      resource: job.queue ?? job.field('cluster') ?? scheduler,
      parameters,
      status: state,
      runtimeS,
      endedAtS: endedAtS ?? (startedAtS === undefined ? undefined : startedAtS + runtimeS),
      peakMemoryGib: job.peakMemoryGib,
      cpuS: job.cpuS,
      waitS: waitS >= 0 ? waitS : undefined,
      owner: job.owner,
    },
  };
}

/** Ids come round again, so the time is part of the key. It is taken in a way that `--time-zone` cannot change. */
function keyOf(scheduler: string, { id, task, stamp }: ScheduledJob, runtimeS: number): string {
  return `${scheduler}:${id}${task === undefined ? '' : `_${task}`}:${stamp}:${Math.floor(runtimeS)}`;
}
