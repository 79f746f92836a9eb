import { formatDuration, formatNumber, mean, pluralize } from '../../../core/index.js';
import type { RunDetails, SiteRun } from '../../../plugins/simulator/site/run.js';
import type { Totals } from '../../../plugins/simulator/site/totals.js';
import { summarise, type Summary } from '../summary.js';
import type { Comparison, Winner } from './comparison.js';

/** Briefer downtime and rarer drops, such as a restart causes, show only in the totals. */
const NOTABLE = { downS: 600, downShare: 0.01, droppedShare: 0.001 };

/** One policy on one variant. Its details are those of its first run. */
export interface PolicyOutcome extends RunDetails {
  variant?: string;
  policy: string;
  /** The means over its runs. */
  totals: Totals;
  /** With more than one run. */
  spread?: Record<keyof Totals, Summary>;
  /** The totals of each run. Left out if the study has more than 100,000 runs in all. */
  runs?: Totals[];
}

export interface SimulationResult {
  name?: string;
  runs: number;
  seed: number;
  outcomes: PolicyOutcome[];
  /** Each policy against the first on the same variant; or, with one policy, each variant against the first. */
  comparisons: Comparison[];
  winners: Winner[];
  warnings: string[];
}

export function combineRuns(draws: readonly SiteRun[]): Omit<PolicyOutcome, 'policy'> & { runs: Totals[] } {
  const { totals, hosts, timeline, series } = draws[0]!;
  const runs = draws.map((draw) => draw.totals);
  if (runs.length === 1) return { totals, runs, hosts, timeline, series };
  const keys = Object.keys(totals) as (keyof Totals)[];
  const spreads = keys.map((key) => [key, summarise(runs.map((run) => run[key]))] as const);
  return {
    totals: { ...totals, ...Object.fromEntries(spreads.map(([key, summary]) => [key, summary.mean])) },
    spread: Object.fromEntries(spreads) as PolicyOutcome['spread'],
    runs,
    hosts,
    timeline,
    series,
  };
}

/** Warnings about VMs that were down or rejected, jobs that did not start or finish, and dropped requests. */
export function serviceWarnings(means: Totals, draws: readonly SiteRun[]): string[] {
  const { downVms, downVmHours, rejected, abandoned, requests, droppedRequests } = means;
  const average = draws.length > 1 ? ' in an average run' : '';
  const were = (count: number): string => `${pluralize(count, 'VM')} ${count === 1 ? 'was' : 'were'}`;
  const warnings: string[] = [];
  const downtimes = draws.flatMap(({ longestDown, totals }) =>
    longestDown && longestDown.seconds >= Math.min(NOTABLE.downS, NOTABLE.downShare * totals.durationS)
      ? longestDown
      : [],
  );
  if (downtimes.length > 0) {
    const { vm, seconds } = downtimes.reduce((a, b) => (b.seconds > a.seconds ? b : a));
    const total = `${were(downVms)} down${average}, for ${formatDuration(3600 * downVmHours)} in total`;
    warnings.push(`${total}; the longest was ${vm}, for ${formatDuration(seconds)}`);
  }
  const queued = mean(draws.map(({ queuedJobs }) => queuedJobs));
  if (queued > 0) {
    warnings.push(
      `the run ended with ${pluralize(queued, 'job')} queued${average}; waits count only jobs that started`,
    );
  }
  if (abandoned > 0) warnings.push(`${pluralize(abandoned, 'job')} did not finish after too many restarts${average}`);
  if (rejected > 0) warnings.push(`${were(rejected)} rejected for lack of room${average}`);
  if (droppedRequests > NOTABLE.droppedShare * requests) {
    const share = `${formatNumber((100 * droppedRequests) / requests)}% of all`;
    warnings.push(`services dropped ${pluralize(droppedRequests, 'request')}${average}, ${share}`);
  }
  return warnings;
}
