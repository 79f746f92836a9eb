import { formatNumber, formatPercent, pluralize, TimeSlice, type History, type Run } from '../../core/index.js';
import { InputError, quoted } from '../../descriptors/index.js';
import { StreamModel } from '../../plugins/models/index.js';
import type { LogReadOptions } from '../history/index.js';
import type { Advice, ApplicationAdvice, SizingResult } from './advice.js';
import { groupNames } from './group-names.js';
import type { JobLog } from './job-log.js';
import { loadJobs, type LoadedLog } from './load.js';
import { MIN_RUNS, RECENT_RUNS, recommend, type RecentRuns } from './recommend.js';
import { replay, ReplayTotals } from './replay.js';

const HOUR_S = 3600;
const DEFAULT_SAMPLE = 200_000;
/** Reading takes about this share of the time. Its length is not known, so its progress slows as the jobs add up. */
const [READING_SHARE, READING_HALF_JOBS] = [0.4, 300_000];

export interface AdviseOptions extends LogReadOptions {
  /** Reads only this owner's jobs. */
  owner?: string;
  /** Whether to take job names that differ only in a number or a sample's id for one application. Default true. */
  group?: boolean;
  /** A log with more jobs is replayed on a sample of about this many. Default 200,000. */
  sample?: number;
  /** Called with the share of the work that is done, from 0 to 1. */
  onProgress?: (share: number) => void;
}

/**
 * Says what each application in these logs, or in a history, should request, and measures what such advice would have
 * saved. It stores nothing.
 */
export async function advise(
  source: string | readonly string[] | History,
  options: AdviseOptions = {},
): Promise<Advice> {
  const { group = true, sample = DEFAULT_SAMPLE, onProgress = () => {} } = options;
  if (!(sample >= 1)) throw new InputError(`sample must be a number of at least 1, not ${sample}`);
  const loaded = await loadJobs(typeof source === 'string' ? [source] : source, options, (jobs) =>
    onProgress((READING_SHARE * jobs) / (jobs + READING_HALF_JOBS)),
  );
  const { log, programs, hasTimes, files } = loaded;
  if (log.length === 0) throw new InputError(describeEmpty(loaded, options));
  if (!hasTimes) log.runInSequence();

  const { applications, indexes } = groupNames(log.names, (name) => group && !programs.has(name));
  const applicationOf = (job: number): number => indexes[log.nameIndex(job)]!;
  const runOf = (job: number): Run => log.run(job, applications[applicationOf(job)]!.name);
  const recent = recentJobs(log, applications.length, applicationOf);
  const applicationSums = applications.map(() => new ReplayTotals());
  const model = new StreamModel();
  await replay({
    log,
    model,
    applications: applications.length,
    sample,
    runOf,
    sumsOf: (job) => applicationSums[applicationOf(job)]!,
    isAdvised: (job) => recent[applicationOf(job)]!.succeeded.length >= MIN_RUNS,
    onProgress: (share) => onProgress(READING_SHARE + (0.99 - READING_SHARE) * share),
  });

  // A ratio estimator: the sample's error in the requests, which are known, is taken out of the saving.
  for (const sums of applicationSums) if (sums.sampledGib) sums.savedGib *= sums.sizableGib / sums.sampledGib;

  const slice = new TimeSlice();
  const advice: ApplicationAdvice[] = [];
  for (const [i, application] of applications.entries()) {
    const outcome = toSizingResult(applicationSums[i]!);
    const runs = { succeeded: recent[i]!.succeeded.map(runOf), stopped: recent[i]!.stopped.map(runOf) };
    const { requested, used, ...rest } = recommend(model, runs, outcome);
    const totals = toResourceHours(applicationSums[i]!);
    advice.push({
      ...application,
      ...outcome,
      requested: { ...requested, ...totals.requested },
      used: { ...used, ...totals.used },
      ...rest,
    });
    if (slice.isDue) await slice.yield();
  }
  advice.sort(bySaving);
  onProgress(1);

  const all = new ReplayTotals();
  for (const sums of applicationSums)
    for (const key in all) all[key as keyof ReplayTotals] += sums[key as keyof ReplayTotals];
  const { requested, used } = toResourceHours(all);
  return {
    ...toSizingResult(all),
    requested: { ...requested, reservedCoreHours: all.reservedCores / HOUR_S },
    used,
    applications: advice,
    files,
    warnings: listWarnings(all, loaded, sample),
  };
}

/** Each application's latest successful jobs, and its latest other jobs since the first of those. The newest come first. */
function recentJobs(
  log: JobLog,
  applications: number,
  applicationOf: (job: number) => number,
): Record<keyof RecentRuns, number[]>[] {
  const recent = Array.from({ length: applications }, () => ({ succeeded: [] as number[], stopped: [] as number[] }));
  for (const job of log.sorted('endedAtS').jobs.reverse()) {
    const { succeeded, stopped } = recent[applicationOf(job)]!;
    const jobs = log.status(job) === 'succeeded' ? succeeded : stopped;
    if (succeeded.length < RECENT_RUNS && jobs.length < RECENT_RUNS) jobs.push(job);
  }
  return recent;
}

function toSizingResult({
  jobs,
  killed,
  killedForMemory,
  killedForTime,
  savedGib,
  savedReservedCores,
}: ReplayTotals): SizingResult {
  return {
    jobs,
    saved: { gibHours: savedGib / HOUR_S, reservedCoreHours: savedReservedCores / HOUR_S },
    killedShare: killed / jobs,
    killed: { memory: Math.round(killedForMemory), time: Math.round(killedForTime) },
  };
}

function toResourceHours(sums: ReplayTotals): Record<'requested' | 'used', Advice['used']> {
  return {
    requested: { gibHours: sums.requestedGib / HOUR_S, coreHours: sums.requestedCores / HOUR_S },
    used: { gibHours: sums.usedGib / HOUR_S, coreHours: sums.usedCores / HOUR_S },
  };
}

const bySaving = (a: ApplicationAdvice, b: ApplicationAdvice): number =>
  b.saved.gibHours - a.saved.gibHours ||
  b.saved.reservedCoreHours - a.saved.reservedCoreHours ||
  Number(!a.advised) - Number(!b.advised) ||
  b.used.gibHours - a.used.gibHours ||
  b.jobs - a.jobs;

function describeEmpty({ files }: LoadedLog, { owner }: AdviseOptions): string {
  if (owner !== undefined) return `there is no finished job of the owner ${quoted(owner)}`;
  if (!files.length) return 'the history has no runs; name a log, such as the output of sacct -P or a Nextflow trace';
  const reasons = Object.entries(files[0]!.leftOut).map(([reason, count]) => `${formatNumber(count)} ${reason}`);
  return `${files[0]!.file}: there is no finished job${reasons.length ? ` (${reasons.join(', ')})` : ''}`;
}

/** How to get each format to record the requests, and the peaks. */
const FIXES: Record<string, { request?: string; peak?: string }> = {
  sacct: {
    request: "add ReqMem and Timelimit to sacct's --format",
    peak: "add MaxRSS to sacct's --format, and do not pass -X",
  },
  nextflow: { request: 'add cpus, memory and time to trace.fields', peak: 'add peak_rss to trace.fields' },
  snakemake: { request: 'run Snakemake with --benchmark-extended' },
  csv: { request: 'add the columns requestedMemoryGib and requestedTimeS', peak: 'add the column peakMemoryGib' },
};

function listWarnings(all: ReplayTotals, { files, hasTimes }: LoadedLog, sample: number): string[] {
  const fixes = FIXES[files[0]?.format ?? ''] ?? {};
  const bad = files.reduce((count, file) => count + file.bad, 0);
  const sentence = (text: string, fix?: string): string => `${text}${fix ? `; ${fix}` : ''}.`;
  return [
    !all.requestedGib && sentence('No job has a memory request, so no saving of memory can be measured', fixes.request),
    !all.usedGib && sentence('No job has a measured peak of memory', fixes.peak),
    all.usedGib > 0 &&
      all.unmeasuredGib > all.requestedGib / 100 &&
      `Jobs with no measured peak requested ${formatPercent(all.unmeasuredGib / all.requestedGib)} of the GiB-hours; they count in neither the use nor the saving.`,
    all.requestedGib > 0 &&
      all.unrequestedGib > all.usedGib / 100 &&
      `Jobs with no memory request used ${formatPercent(all.unrequestedGib / all.usedGib)} of the GiB-hours; they count in neither the requests nor the saving.`,
    !hasTimes &&
      all.jobs > 1 &&
      'The jobs have no times, so they were replayed one after another, which may overstate the saving.',
    all.jobs > sample &&
      `The log has over ${formatNumber(sample)} jobs, so the saving and the kills are estimated from a sample of about that many; --sample raises it.`,
    bad > 0 && `${pluralize(bad, 'row')} could not be read.`,
  ].filter((warning) => typeof warning === 'string');
}
