import { errorMessage, type Job, type Resource } from '../../descriptors/index.js';
import { withTimeout } from '../concurrency.js';
import type { Knowledge } from '../knowledge/knowledge.js';
import { missingBackendMessage } from './analyze/rules.js';
import type { Backend, Finding, Machine } from './execute/backend.js';
import { unaccountedMachines } from './execute/sweep.js';
import type { Monitor } from './monitor/monitor.js';

const TIMEOUT_S = 120;

export interface DoctorDeps {
  backends: ReadonlyMap<string, Backend>;
  monitors: readonly Monitor[];
  hasSpendingCap: boolean;
  /** The parts of the host's plugins that later ones replace. */
  replaced: readonly string[];
  knowledge: Knowledge;
}

/** Runs the checks of every backend and monitor on these jobs, and reports missing backends and replaced plugins. */
export async function diagnose(jobs: readonly Job[], deps: DoctorDeps): Promise<(Finding & { backend: string })[]> {
  const resources = jobs.flatMap((job) => job.resources);
  const named = (name: string, check: () => Promise<Finding[]> | undefined): ReturnType<typeof diagnose> =>
    withTimeout(async () => ((await check()) ?? []).map((one) => ({ backend: name, ...one })), TIMEOUT_S).catch(
      (error) => [{ backend: name, ok: false, what: errorMessage(error) }],
    );
  const on = ({ name }: Backend): Resource[] => resources.filter(({ backend }) => backend === name);
  const found = await Promise.all([
    ...[...deps.backends.values()].map((backend) => named(backend.name, () => findingsOn(backend, on(backend), deps))),
    ...deps.monitors.map((monitor) => named(monitor.name, () => monitor.doctor?.(jobs))),
  ]);
  const missing = resources.flatMap((resource) => {
    const [what, { backend }] = [
      missingBackendMessage(resource, ({ backend = '' }) => deps.backends.get(backend)),
      resource,
    ];
    return what && backend ? { backend, ok: false, what, fix: "add its plugin to the config's plugins" } : [];
  });
  return [...found.flat(), ...missing, ...deps.replaced.map((what) => ({ backend: 'plugins', ok: true, what }))];
}

async function findingsOn(
  backend: Backend,
  resources: Resource[],
  { hasSpendingCap, knowledge }: DoctorDeps,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const idsOf = (machines: Machine[]): string => machines.map(({ id }) => id).join(', ');
  try {
    findings.push(...((await backend.doctor?.(resources)) ?? [{ ok: true, what: 'it has no checks' }]));
    // A backend that has just failed a check would only say the same again.
    const { leftOver = [], strays = [] } = findings.every(({ ok }) => ok)
      ? await unaccountedMachines(backend, knowledge.jobs)
      : {};
    const fix = 'start a controller, such as mapek serve, which removes them';
    if (leftOver.length) findings.push({ ok: false, what: `machines outlive their jobs: ${idsOf(leftOver)}`, fix });
    if (strays.length) findings.push({ ok: true, what: `machines of another knowledge base: ${idsOf(strays)}` });
  } catch (error) {
    findings.push({ ok: false, what: errorMessage(error) });
  }
  if (backend.rents && !hasSpendingCap) {
    findings.push({ ok: false, what: 'there is no spending cap', fix: 'set spendingCap in the config' });
  }
  return findings;
}

/** One check of `mapek doctor`. It is good unless `check` throws. Text that `check` returns is shown with it. */
export async function finding(what: string, fix: string, check: () => unknown): Promise<Finding> {
  try {
    const found = await check();
    return { ok: true, what: found && typeof found === 'string' ? `${what}: ${found}` : what };
  } catch (error) {
    return { ok: false, what: `${what}: ${errorMessage(error)}`, fix };
  }
}
