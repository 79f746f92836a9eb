import { dirname, resolve } from 'node:path';
import { readDescriptor } from '../descriptor.js';
import { didYouMean, InputError, type Path } from '../problem.js';
import { validate } from '../validation.js';
import { checkInfrastructure, readInfrastructure } from './infrastructure-rules.js';
import { namesOf, type Infrastructure } from './infrastructure.js';
import { scenarioKind, type PolicyChoice, type Scenario, type SiteSettings, type Workload } from './scenario.js';

/** One site with its workload: all that a run needs but a policy and a seed. Paths are absolute. */
export interface Setup extends SiteSettings {
  variant?: string;
  infrastructure: Infrastructure;
  workload: Workload;
}

/** A checked scenario, with its infrastructure files read and its variants spelt out. */
export interface LoadedScenario {
  name?: string;
  setups: Setup[];
  policies: PolicyChoice[];
  runs: number;
  seed: number;
}

/** Loads a scenario from a JSON or XML file, where relative paths start, or from an object. */
export async function loadScenario(source: string | Scenario): Promise<LoadedScenario> {
  const isFile = typeof source === 'string';
  const { value, locate } = isFile
    ? await readDescriptor(source, scenarioKind)
    : { value: validate(scenarioKind.schema, source), locate: () => ({}) };
  const { $schema, name, policies = [{ placement: 'best-fit' }], variants, runs = 1, seed = 1, ...base } = value;
  const folder = isFile ? dirname(source) : '.';
  const fail = (path: Path, message: string): never => {
    throw new InputError({ ...locate(path), path, message });
  };
  const infrastructureAt = async (path: Path, given: string | Infrastructure): Promise<Infrastructure> =>
    typeof given === 'string'
      ? readInfrastructure(resolve(folder, given))
      : checkInfrastructure(given, (rest) => locate([...path, ...rest]));

  const common = await infrastructureAt(['infrastructure'], base.infrastructure);
  const setups: Setup[] = [];
  for (const [i, { name: variant, ...changes }] of (variants ?? [{ name: undefined }]).entries()) {
    const pathOf = (key: string): Path => (key in changes ? ['variants', i, key] : [key]);
    const { infrastructure: given, workload = {}, ...settings } = { ...base, ...changes };
    const infrastructure =
      given === base.infrastructure ? common : await infrastructureAt(pathOf('infrastructure'), given);
    if (setups.some((setup) => setup.variant === variant)) fail(['variants', i, 'name'], 'is given twice');
    const traces = workload.traces?.map((trace) => ({ ...trace, file: resolve(folder, trace.file) }));
    const setup = { ...settings, variant, infrastructure, workload: { ...workload, traces } };
    checkSetup(setup, (key, rest, message) => fail([...pathOf(key), ...rest], message));
    setups.push(setup);
  }
  return { name, setups, policies, runs, seed };
}

function checkSetup(setup: Setup, fail: (key: string, rest: Path, message: string) => never): void {
  const { infrastructure, workload, failures, durationS } = setup;
  const { traces = [], synthetic = [], jobs = [], vms = [], services = [] } = workload;
  const hasEnd = traces.length + synthetic.length + jobs.length > 0 || [...vms, ...services].some((vm) => vm.durationS);
  if (!hasEnd && durationS === undefined) fail('durationS', [], 'is needed, since nothing in the workload has an end');

  const hosts = new Set(failures?.planned && infrastructure.hosts.flatMap(namesOf));
  for (const [i, { host }] of (failures?.planned ?? []).entries()) {
    if (!hosts.has(host))
      fail('failures', ['planned', i, 'host'], `there is no host "${host}"${didYouMean(host, hosts)}`);
  }
  for (const [i, source] of synthetic.entries()) {
    if (source.generator) continue;
    const hasDurations = source.durationS !== undefined || source.sizes?.every((size) => size.durationS !== undefined);
    const missing = source.interarrivalS === undefined ? 'interarrivalS' : hasDurations ? undefined : 'durationS';
    if (missing) fail('workload', ['synthetic', i, missing], 'is missing, and no generator is named to supply it');
  }
  const jobNames = new Set(jobs.some((job) => job.after) ? jobs.flatMap(namesOf) : []);
  for (const [i, { after = [] }] of jobs.entries()) {
    const unknown = after.find((name) => !jobNames.has(name));
    if (unknown) fail('workload', ['jobs', i, 'after'], `there is no job "${unknown}"${didYouMean(unknown, jobNames)}`);
  }
}
