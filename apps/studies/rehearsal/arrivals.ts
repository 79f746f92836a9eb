import { randomNormal } from 'd3-random';
import { coreHours, priceOf, seededRandom, sizeOf } from '../../../core/index.js';
import type { Behaviour, Configuration, Controller, Random, StoredRun } from '../../../core/index.js';
import { InputError, parseFormula, type Job, type JobStream, type StreamedJobs } from '../../../descriptors/index.js';
import { RESOURCE_PARAMETERS } from '../resource-parameters.js';

/** How a job turned out, in reality or in simulation. */
export interface JobOutcome {
  configuration?: Configuration;
  waitS?: number;
  runtimeS?: number;
  /** In core-hours where the resources have no prices. */
  cost?: number;
}

/** A job's submission, with its true behaviour on any configuration. */
export interface Submission {
  atS: number;
  job: Job;
  owner?: string;
  behave(configuration: Configuration): Behaviour | Promise<Behaviour>;
  real?: JobOutcome;
}

const MAX_JOBS = 1_000_000;
const RUNS_REPLAYED = 1000;

export function declaredArrivals(entries: readonly StreamedJobs[], seed: number, startS: number): Submission[] {
  if (entries.reduce((sum, { count = 1 }) => sum + count, 0) > MAX_JOBS) {
    throw new InputError({ path: ['jobs'], message: `a stream has at most ${MAX_JOBS} jobs` });
  }
  return entries.flatMap((entry, i) => {
    const { job, owner, count = 1, everyS = 0 } = entry;
    const random = seededRandom(seed, 'stream', i);
    const behave = (configuration: Configuration): Behaviour => groundTruth(entry, configuration, random, i);
    return Array.from({ length: count }, (_, n) => ({
      atS: startS + (entry.startS ?? 0) + n * everyS,
      job,
      owner,
      behave,
    }));
  });
}

function groundTruth(
  entry: StreamedJobs,
  { resource, parameters }: Configuration,
  random: Random,
  index: number,
): Behaviour {
  const valueOf = (key: 'runtimeS' | 'memoryGib' | 'failure'): number | undefined => {
    const truth = entry[key];
    if (typeof truth !== 'string') return truth;
    const { names, evaluate } = parseFormula(truth);
    const value = Number(evaluate({ ...parameters, resource }));
    if (value >= 0 && value < Infinity) return value;
    const unknown = names.find((name) => name !== 'resource' && !(name in parameters));
    const message = unknown ? `unknown name "${unknown}" on ${resource}` : `the formula gives ${value} on ${resource}`;
    throw new InputError({ path: ['jobs', index, key], message });
  };
  const noise = Math.exp(randomNormal.source(random)(0, entry.noise ?? 0)());
  return {
    runtimeS: valueOf('runtimeS')! * noise,
    memoryGib: valueOf('memoryGib'),
    fails: random() < (valueOf('failure') ?? 0),
  };
}

/**
 * The latest runs that succeeded, as they were submitted. What one would have taken elsewhere is its real runtime,
 * scaled by how the site's own controller, which knows the whole history, rates the two configurations.
 */
export async function historicalArrivals(
  { job: template, application, limit = RUNS_REPLAYED }: NonNullable<JobStream['history']>,
  site: Pick<Controller, 'history' | 'predict'>,
): Promise<Submission[]> {
  const runs = await site.history.list({ application, status: 'succeeded', limit });
  if (!runs.length) throw new InputError({ path: ['history'], message: 'there are no runs to submit again' });
  return runs.map((run) => {
    const job = jobOf(run, template);
    const { runtimeS, waitS, peakMemoryGib: memoryGib, owner } = run;
    const size = { nodes: 1, ...run.parameters };
    const asRun = { ...job, resources: [{ name: run.resource, parameters: ownParametersOf(run, job) }] };
    const medianS = async (of: Job, configuration: Configuration): Promise<number> =>
      (await site.predict(of, configuration)).runtimeS.p50;
    const tuned = Object.entries(run.parameters).filter(([name]) => name in job.application.parameters!);
    const real = { resource: run.resource, parameters: Object.fromEntries(tuned) };
    return {
      atS: run.endedAtS - runtimeS - (waitS ?? 0),
      job,
      owner,
      behave: async (chosen) => ({
        memoryGib,
        runtimeS: (runtimeS * (await medianS(job, chosen))) / (await medianS(asRun, real)),
      }),
      real: {
        configuration: { resource: run.resource, parameters: size },
        runtimeS,
        waitS,
        cost: realCostOf(run, template),
      },
    };
  });
}

/** The template's resources, utility, deadline and so on, with the run's application and inputs. */
function jobOf({ application: name, version, parameters }: StoredRun, template: Job): Job {
  const { application, environments, storage, resources, ...rest } = template;
  const isOfResource = (key: string): boolean =>
    RESOURCE_PARAMETERS.has(key) || resources.some((r) => key in (r.parameters ?? {}));
  const inputs = Object.fromEntries(Object.entries(parameters).filter(([key]) => !isOfResource(key)));
  // The template's own application keeps its choices.
  const own = name === template.application.name ? Object.entries(template.application.parameters ?? {}) : [];
  const choices = Object.fromEntries(own.filter(([key, value]) => typeof value === 'object' && key in inputs));
  return { ...rest, application: { name, version, parameters: { ...inputs, ...choices } }, resources };
}

function ownParametersOf({ parameters }: StoredRun, { application }: Job): Configuration['parameters'] {
  return Object.fromEntries(Object.entries(parameters).filter(([name]) => !(name in application.parameters!)));
}

/** In the template's terms, so that the two sides can be compared. */
function realCostOf(run: StoredRun, { resources }: Job): number | undefined {
  const size = { ...sizeOf(run), nodes: sizeOf(run).nodes ?? 1 };
  const { splits = 1 } = size;
  if (!resources.some(({ parameters = {} }) => 'pricePerHour' in parameters))
    return splits * coreHours(size, run.runtimeS);
  const listed = resources.find(({ name }) => name === run.resource)?.parameters?.pricePerHour;
  const price = priceOf(
    { ...size, pricePerHour: size.pricePerHour ?? (typeof listed === 'number' ? listed : undefined) },
    run.runtimeS,
  );
  return run.cost ?? (price && price * splits);
}
