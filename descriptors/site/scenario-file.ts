import { dirname, resolve } from 'node:path';
import { readDescriptor } from '../descriptor.js';
import { didYouMean, InputError, type Path } from '../problem.js';
import { validate } from '../validation.js';
import { checkInfrastructure, readInfrastructure } from './infrastructure-rules.js';
import { namesOf, type Infrastructure } from './infrastructure.js';
import { checkLimits, countHostsAndVms, MAX_HOSTS_AND_VMS, overLimit } from './scenario-limits.js';
import { DEFAULT_PERIOD_S, scenarioKind } from './scenario.js';
import type { PolicyChoice, Scenario, SiteSettings, Workload } from './scenario.js';

/** One site with its workload: all that a run needs but a policy and a seed. Paths are absolute. */
export interface Setup extends SiteSettings {
  variant?: string;
  periodS: number;
  infrastructure: Infrastructure;
  workload: Workload;
}

/** A checked scenario, with its infrastructure files read and its variants expanded. */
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
  let hostsAndVms = 0;
  const count = (path: Path, infrastructure: Infrastructure): void => {
    hostsAndVms += countHostsAndVms(infrastructure);
    if (hostsAndVms <= MAX_HOSTS_AND_VMS || path.length === 1) return;
    fail(path, overLimit('hosts and VMs in the variants up to this one', hostsAndVms, MAX_HOSTS_AND_VMS));
  };
  // Inline infrastructures are counted before any is expanded for its checks.
  for (const [i, { infrastructure }] of (variants ?? []).entries()) {
    if (typeof infrastructure === 'object') count(['variants', i, 'infrastructure'], infrastructure);
  }
  const files = new Map<string, Infrastructure>();
  const infrastructureAt = async (path: Path, given: string | Infrastructure): Promise<Infrastructure> => {
    if (typeof given !== 'string') return checkInfrastructure(given, (rest) => locate([...path, ...rest]));
    const file = resolve(folder, given);
    if (!files.has(file)) count(path, files.set(file, await readInfrastructure(file)).get(file)!);
    return files.get(file)!;
  };

  const common = await infrastructureAt(['infrastructure'], base.infrastructure);
  const setups: Setup[] = [];
  const variantNames = new Set<string | undefined>();
  for (const [i, { name: variant, ...changes }] of (variants ?? [{ name: undefined }]).entries()) {
    const pathOf = (key: string): Path => (key in changes ? ['variants', i, key] : [key]);
    const { infrastructure: given, workload = {}, periodS = DEFAULT_PERIOD_S, ...settings } = { ...base, ...changes };
    const infrastructure =
      given === base.infrastructure ? common : await infrastructureAt(pathOf('infrastructure'), given);
    if (variantNames.has(variant)) fail(['variants', i, 'name'], 'is given twice');
    variantNames.add(variant);
    const traces = workload.traces?.map((trace) => ({ ...trace, file: resolve(folder, trace.file) }));
    const setup = { ...settings, variant, periodS, infrastructure, workload: { ...workload, traces } };
    checkSetup(setup, (key, rest, message) => fail([...pathOf(key), ...rest], message));
    setups.push(setup);
  }
  return { name, setups, policies, runs, seed };
}

/** Tests whether a name is one that `entries` stand for, without expanding their counts. */
function nameTest(entries: readonly { name: string; count?: number }[]): (name: string) => boolean {
  const plain = new Set<string>();
  const counts = new Map<string, number>();
  for (const { name, count } of entries) {
    if (count === undefined) plain.add(name);
    else counts.set(name, Math.max(count, counts.get(name) ?? 0));
  }
  return (name) => {
    const [, stem = '', index] = /^(.*)-(0|[1-9]\d*)$/.exec(name) ?? [];
    return plain.has(name) || Number(index) < (counts.get(stem) ?? 0);
  };
}

function checkSetup(setup: Setup, fail: (key: string, rest: Path, message: string) => never): void {
  checkLimits(setup, fail);
  const { infrastructure, workload, failures, overheads, durationS } = setup;
  const { traces = [], synthetic = [], jobs = [], vms = [], services = [] } = workload;
  const hasEnd = traces.length + synthetic.length + jobs.length > 0 || [...vms, ...services].some((vm) => vm.durationS);
  if (!hasEnd && durationS === undefined) fail('durationS', [], 'is needed, since nothing in the workload has an end');

  const isHost = nameTest((failures?.planned ?? overheads?.byHost) ? infrastructure.hosts : []);
  const checkHost = (key: string, rest: Path, host: string): void => {
    if (!isHost(host))
      fail(key, rest, `there is no host "${host}"${didYouMean(host, infrastructure.hosts.flatMap(namesOf))}`);
  };
  for (const [i, { host }] of (failures?.planned ?? []).entries()) checkHost('failures', ['planned', i, 'host'], host);
  for (const [i, { host }] of (overheads?.byHost ?? []).entries()) {
    if (!infrastructure.hosts.some(({ name }) => name === host)) checkHost('overheads', ['byHost', i, 'host'], host);
  }
  if (setup.loop && setup.idleOffS !== undefined)
    fail('idleOffS', [], 'cannot be used with loop, which switches the hosts');
  for (const [i, source] of synthetic.entries()) {
    if (source.generator) continue;
    const hasDurations = source.durationS !== undefined || source.sizes?.every((size) => size.durationS !== undefined);
    const missing = source.interarrivalS === undefined ? 'interarrivalS' : hasDurations ? undefined : 'durationS';
    if (missing) fail('workload', ['synthetic', i, missing], 'is missing, and no generator is named to supply it');
  }
  const isJob = nameTest(jobs.some((job) => job.after) ? jobs : []);
  for (const [i, { after = [] }] of jobs.entries()) {
    const unknown = after.find((name) => !isJob(name));
    if (unknown)
      fail(
        'workload',
        ['jobs', i, 'after'],
        `there is no job "${unknown}"${didYouMean(unknown, jobs.flatMap(namesOf))}`,
      );
  }
}
