import type { Analyzer, Verdict } from './analyzer.js';
import { coresOf, sizeOf, type Configuration } from '../../knowledge/configuration.js';
import type { Limits } from '../plan/limits.js';
import { isLastTry } from '../execute/finalize.js';
import type { Attempt, JobState } from '../../knowledge/job-state.js';

const GROWTH = { timeS: 2, memoryGib: 2 };
/** A limit that was only estimated must not be what fails a job. The resource's own limits and the budget still hold. */
const LAST_GROWTH = { timeS: 100, memoryGib: 8 };
const FIRST_PAUSE_S = 15;
const LONGEST_PAUSE_S = 900;

const ranOutOf = ({ parts }: Attempt, what: 'timeout' | 'out-of-memory'): boolean =>
  parts.some(({ status }) => status === what);

const mostOf = (values: (number | undefined)[]): number => values.reduce<number>((a, b) => Math.max(a, b ?? 0), 0);

const timeHadS = ({ order, parts }: Attempt): number => order.timeLimitS ?? mostOf(parts.map((part) => part.runtimeS));
const memoryHadGib = ({ order, parts }: Attempt): number =>
  order.memoryGib ?? mostOf(parts.map((part) => part.peakMemoryGib));

/** More of what earlier attempts ran out of. */
export function leastAfter(job: JobState): Limits {
  const growth = isLastTry(job) ? LAST_GROWTH : GROWTH;
  const most = (what: 'timeout' | 'out-of-memory', had: (attempt: Attempt) => number): number =>
    mostOf(job.attempts.filter((attempt) => ranOutOf(attempt, what)).map(had));
  return {
    timeS: growth.timeS * most('timeout', timeHadS) || undefined,
    memoryGib: growth.memoryGib * most('out-of-memory', memoryHadGib) || undefined,
  };
}

/** Keeps a job from going again where it would only meet the same end. */
export function setbacks(attempts: readonly Attempt[], nowS: number): Analyzer {
  const turnedAway = attempts.filter(({ end }) => end === 'no-capacity' || end === 'waited-too-long');
  const pauseS = Math.min(FIRST_PAUSE_S * 2 ** (turnedAway.length - 1), LONGEST_PAUSE_S);
  const isPaused = nowS < (turnedAway.at(-1)?.closedAtS ?? -Infinity) + pauseS;
  const timedOut = attempts.filter((attempt) => ranOutOf(attempt, 'timeout'));
  const killed = attempts.filter((attempt) => ranOutOf(attempt, 'out-of-memory'));

  return {
    name: 'attempts',
    check(configuration, { job, capacity }): Verdict | undefined {
      const [size, { resource }] = [sizeOf(configuration), configuration];
      const has = capacity(resource) ?? {};
      const isHere = (attempt: Attempt): boolean => attempt.configuration.resource === resource;
      const cores = ({ configuration }: { configuration: Configuration }): number => coresOf(sizeOf(configuration));

      const { maxRuntimeS = Infinity } = job.resources.find(({ name }) => name === resource)!;
      const coreSeconds = Math.min(maxRuntimeS, has.maxRuntimeS ?? Infinity) * coresOf(size);
      // A job that resumes gains from every further stint.
      const hadAsMuch = (attempt: Attempt): boolean =>
        isHere(attempt) && coreSeconds <= timeHadS(attempt) * cores(attempt);
      if (!job.application.resumeCommand && timedOut.some(hadAsMuch)) {
        return { reject: 'has no more time than the attempt that ran out of it' };
      }
      const memoryGib = size.nodes * (size.memoryGib ?? has.memoryGib ?? Infinity);
      if (killed.some((attempt) => memoryGib <= memoryHadGib(attempt) * attempt.order.nodes + 1 / 1024)) {
        return { reject: 'has no more memory than the attempt that ran out of it' };
      }
      const blocked = isPaused && turnedAway.find((attempt) => isHere(attempt) && coresOf(size) >= cores(attempt));
      return blocked ? { defer: `${resource} had no room: ${blocked.reason}` } : undefined;
    },
  };
}
