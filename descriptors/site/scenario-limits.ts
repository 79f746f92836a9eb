import { InputError, type Path } from '../problem.js';
import type { Infrastructure } from './infrastructure.js';
import { MAX_LISTED, MAX_RUNS, type ProfileEntry, type SiteSettings, type Workload } from './scenario.js';

// These checks count what a scenario stands for without expanding it.

const MAX_ALL_REPLICAS = 100_000;
const MAX_DEPENDENCIES = 10_000_000;
const MAX_EVENTS_PER_RUN = 2e9;
const MAX_EVENTS_PER_STUDY = 1e11;
const MAX_OUTCOMES = 50_000;
/** Over all the distinct infrastructures of a sweep. */
export const MAX_HOSTS_AND_VMS = 10_000_000;

type CountedSetup = SiteSettings & { periodS: number; infrastructure: Infrastructure; workload: Workload };

const total = <T>(entries: readonly T[] = [], size: (entry: T) => number): number =>
  entries.reduce((sum, entry) => sum + size(entry), 0);
const countOf = ({ count = 1 }: { count?: number }): number => count;

export const overLimit = (what: string, size: number, limit: number): string =>
  `${what}: ${Math.round(size).toLocaleString('en')}, over the limit of ${limit.toLocaleString('en')}`;

export const countHostsAndVms = ({ hosts, vms }: Infrastructure): number => total(hosts, countOf) + total(vms, countOf);

/** A lower bound on the events of one run, by the key of the scenario that causes them. Traces are not counted. */
function eventsByKey(setup: CountedSetup): Record<string, number> {
  const { infrastructure, workload, periodS, checkpointEveryS = Infinity, failures } = setup;
  const { vms = [], jobs = [], services = [], synthetic } = workload;
  const listed = [...vms, ...jobs, ...services];
  const lastEndS = listed.reduce((max, { atS = 0, durationS }) => Math.max(max, atS + (durationS ?? 0)), 0);
  const runS = setup.durationS ?? lastEndS;
  const activeS = ({ durationS = runS }: { durationS?: number }): number => Math.min(runS, durationS);
  const steps = (entry: { count?: number; durationS?: number }, profile: ProfileEntry | undefined): number =>
    countOf(entry) * (typeof profile === 'object' ? activeS(entry) / profile.stepS : 1);
  return {
    infrastructure: total(infrastructure.hosts, countOf) + total(infrastructure.vms, (vm) => steps(vm, vm.loadHistory)),
    workload:
      total([...vms, ...jobs], (entry) => steps(entry, entry.load)) +
      total(services, (service) => (service.replicas ?? 1) * steps(service, service.requestsPerS)) +
      // A run with a `durationS` may end long before a synthetic source does.
      (setup.durationS === undefined ? total(synthetic, countOf) : 0),
    periodS: runS / periodS,
    checkpointEveryS: total(jobs, (job) => (countOf(job) * activeS(job)) / checkpointEveryS),
    failures: failures?.random
      ? (total(infrastructure.hosts, countOf) * runS) / (failures.random.meanBetweenS + failures.random.meanRepairS)
      : 0,
  };
}

const countEvents = (setup: CountedSetup): number => total(Object.values(eventsByKey(setup)), Number);

export function checkLimits(setup: CountedSetup, fail: (key: string, rest: Path, message: string) => never): void {
  const { vms, jobs, services } = setup.workload;
  const replicas = total(services, (service) => countOf(service) * (service.replicas ?? 1));
  if (replicas > MAX_ALL_REPLICAS) fail('workload', ['services'], overLimit('replicas', replicas, MAX_ALL_REPLICAS));
  const listed = total(vms, countOf) + total(jobs, countOf);
  if (listed > MAX_LISTED) {
    const advice = 'for more, use a synthetic source or a trace, which are streamed';
    fail('workload', [], `${overLimit('listed VMs and jobs', listed, MAX_LISTED)}; ${advice}`);
  }
  const dependencies = total(jobs, (job) => countOf(job) * (job.after?.length ?? 0));
  if (dependencies > MAX_DEPENDENCIES) {
    fail('workload', ['jobs'], overLimit('dependencies between jobs', dependencies, MAX_DEPENDENCIES));
  }
  const events = countEvents(setup);
  if (events <= MAX_EVENTS_PER_RUN) return;
  const [cause] = Object.entries(eventsByKey(setup)).reduce((a, b) => (b[1] > a[1] ? b : a));
  fail(cause, [], overLimit('events in one run', events, MAX_EVENTS_PER_RUN));
}

export function checkStudySize({
  setups,
  policies,
  runs,
}: {
  setups: CountedSetup[];
  policies: unknown[];
  runs: number;
}): void {
  const outcomes = setups.length * policies.length;
  const check = (what: string, size: number, limit: number): void => {
    if (size > limit) throw new InputError(overLimit(what, size, limit));
  };
  check('variants × policies × runs', outcomes * runs, MAX_RUNS);
  check('variants × policies', outcomes, MAX_OUTCOMES);
  check('events in all runs', total(setups, countEvents) * policies.length * runs, MAX_EVENTS_PER_STUDY);
}
