import { priceOf, RUN_STATUSES, sizeOf } from '../../core/index.js';
import type { LoggedJob, LogRecord, NewRun, Run } from '../../core/index.js';
import { quoted, type ImportRules, type Problem, type Value } from '../../descriptors/index.js';
import { ContentKeys } from './keys.js';
import { renamer } from './renaming.js';

const MAX_NAME_LENGTH = 200;
/** The name of a job that a backend submitted. The controller has already stored its run. */
const OWN_JOB = /^(mapek-)+[a-z\d-]{8,}-\d+(\.|$)/;

export type LoggedRun = NewRun & {
  /** Missing where the log does not say. */
  submittedAtS?: number;
  /** Whether `endedAtS` comes from the log, and is not the time of reading. */
  hasTime: boolean;
};

interface Overrides {
  rules: ImportRules;
  application?: string;
  resource?: string;
}

/** Returns a function that makes runs of one file's jobs: it applies the rules, and fills in key, time and cost. */
export function runConverter(
  { rules, application, resource }: Overrides,
  nowS: number,
): (record: LogRecord) => LoggedRun | { leftOut: string } | Problem {
  const keys = new ContentKeys();
  const [renameApplication, renameResource] = [renamer(rules.applications), renamer(rules.resources)];

  return (record) => {
    if ('message' in record) return record;
    if (record.leftOut !== undefined) return { leftOut: record.leftOut };
    const job = record as LoggedJob;
    const { line, key: ownKey, requestedMemoryGib, requestedTimeS } = job;
    // A job in a JSON document has no line, so its id says which it is.
    const problem = (message: string): Problem => ({
      line,
      message: line || !job.id ? message : `job ${job.id}: ${message}`,
    });
    job.application ??= application;
    job.resource ??= resource ?? 'unknown';
    if (!job.application) return problem('the application is missing');
    if (!RUN_STATUSES.includes(job.status) || !Number.isFinite(job.runtimeS) || job.runtimeS < 0 || !job.parameters) {
      return problem('the reader gave a job with no valid status, runtimeS or parameters');
    }
    if (job.aliases && OWN_JOB.test(job.application)) return { leftOut: 'run by mapek itself' };
    // The key is computed before the rules and the request, so that it is the same under other rules.
    const key = ownKey ?? keys.next(job);
    const renamedApplication = renameApplication(job.application);
    const renamedResource = renameResource(job.resource);
    if (renamedApplication.skip || renamedResource.skip) return { leftOut: 'skipped by a rule' };

    const parameters = job.parameters as Record<string, Value>;
    if (requestedMemoryGib) parameters.requestedMemoryGib = requestedMemoryGib;
    if (requestedTimeS) parameters.requestedTimeS = requestedTimeS;
    const hasRuleParameters = renamedApplication.parameters ?? renamedResource.parameters;
    const endedAtS = job.endedAtS ?? job.fallbackEndS;
    const run: LoggedRun = {
      key,
      aliases: job.aliases,
      application: application ?? renamedApplication.name,
      version: job.version,
      resource: resource ?? renamedResource.name,
      parameters: hasRuleParameters
        ? { ...renamedResource.parameters, ...renamedApplication.parameters, ...parameters }
        : parameters,
      status: job.status,
      runtimeS: job.runtimeS,
      submittedAtS: job.submittedAtS,
      endedAtS: endedAtS ?? nowS,
      hasTime: endedAtS !== undefined,
      peakMemoryGib: job.peakMemoryGib,
      peakIsLowerBound: job.peakIsLowerBound,
      cpuS: job.cpuS,
      waitS: job.waitS,
      bootS: job.bootS,
      transferS: job.transferS,
      mergeS: job.mergeS,
      maxRuntimeS: job.maxRuntimeS,
      cost: job.cost,
      owner: job.owner,
      jobId: job.jobId,
      descriptor: job.descriptor,
      estimate: job.estimate,
      utility: job.utility,
    };
    const message = nameProblem('application', run.application) ?? nameProblem('resource', run.resource);
    if (message) return problem(message);
    // A run that has its own key and price is an exported one, and keeps its cost.
    if (!ownKey || parameters.pricePerHour === undefined) run.cost ??= runCost(run);
    return run;
  };
}

/** A job could not have such a name, so nothing would ever be learnt from the run. */
function nameProblem(what: string, name: string): string | undefined {
  if (/\p{Cc}/u.test(name)) return `the ${what} ${quoted(name)} holds a control character`;
  if (name.includes('\uFFFD')) return `the ${what} ${quoted(name)} is not UTF-8 text`;
  const fits = name.length > 0 && name.length <= MAX_NAME_LENGTH;
  return fits ? undefined : `the ${what} ${quoted(name)} must have 1 to ${MAX_NAME_LENGTH} characters`;
}

function runCost(run: Run): number | undefined {
  const { nodes = 1, splits = 1, pricePerHour, billingUnitS } = sizeOf(run);
  return priceOf({ nodes: nodes * splits, pricePerHour, billingUnitS }, run.runtimeS);
}
