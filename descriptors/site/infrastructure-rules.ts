import { readDescriptor } from '../descriptor.js';
import { didYouMean, InputError, located, type Locate, type Problem } from '../problem.js';
import { validate } from '../validation.js';
import { infrastructureKind, MAX_HOSTS, MAX_VMS, namesOf, type Infrastructure } from './infrastructure.js';

const MAX_PROBLEMS = 100;

/** Reads an infrastructure from a JSON or XML file. */
export async function readInfrastructure(file: string): Promise<Infrastructure> {
  const { value, locate } = await readDescriptor(file, infrastructureKind);
  return checkInfrastructure(value, locate);
}

/** Checks an infrastructure that was given as an object. */
export function parseInfrastructure(value: unknown): Infrastructure {
  return checkInfrastructure(validate(infrastructureKind.schema, value), () => ({}));
}

/** Checks what the schema cannot: that names are unique, and that each one used is defined. */
export function checkInfrastructure(infrastructure: Infrastructure, locate: Locate): Infrastructure {
  const problems: Problem[] = [];
  for (const problem of problemsOf(infrastructure)) if (problems.push(problem) === MAX_PROBLEMS) break;
  if (problems.length) throw new InputError(located(problems, locate));
  return infrastructure;
}

function* problemsOf({ hosts, vms = [], network }: Infrastructure): Generator<Problem> {
  const hostNames = yield* uniqueNames('hosts', hosts, MAX_HOSTS);
  yield* uniqueNames('vms', vms, MAX_VMS);
  if (!hostNames) return;
  for (const [i, { host }] of vms.entries()) {
    if (host === undefined || hostNames.has(host)) continue;
    yield { path: ['vms', i, 'host'], message: `there is no host "${host}"${didYouMean(host, hostNames)}` };
  }
  const places = new Set([...hostNames, ...hosts.flatMap(({ rack, location }) => [rack ?? [], location ?? []].flat())]);
  for (const [i, link] of (network?.links ?? []).entries()) {
    for (const end of ['from', 'to'] as const) {
      if (places.has(link[end])) continue;
      const message = `there is no host, rack or location "${link[end]}"${didYouMean(link[end], places)}`;
      yield { path: ['network', 'links', i, end], message };
    }
  }
}

function* uniqueNames(
  key: string,
  entries: { name: string; count?: number }[],
  most: number,
): Generator<Problem, Set<string> | undefined> {
  if (entries.reduce((sum, { count = 1 }) => sum + count, 0) > most) {
    yield { path: [key], message: `there are more than the limit of ${most.toLocaleString('en')}` };
    return undefined;
  }
  const names = new Set<string>();
  for (const [i, entry] of entries.entries()) {
    for (const name of namesOf(entry)) {
      if (names.has(name)) yield { path: [key, i, 'name'], message: `"${name}" is defined twice` };
      names.add(name);
    }
  }
  return names;
}
