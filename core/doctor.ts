import { messageOf, type Job } from '../descriptors/index.js';
import type { Backend, Finding } from './execution/backend.js';
import { obstacleOn, type Caps } from './execution/rules.js';
import type { Monitor } from './monitoring/monitor.js';

/** One check of `mapek doctor`. It is good unless `check` throws. Text that `check` returns is shown with it. */
export async function finding(what: string, fix: string, check: () => unknown): Promise<Finding> {
  try {
    const found = await check();
    return { ok: true, what: found && typeof found === 'string' ? `${what}: ${found}` : what };
  } catch (error) {
    return { ok: false, what: `${what}: ${messageOf(error)}`, fix };
  }
}

/** What each backend and monitor says of itself and of these jobs, and what the controller lacks to use it. */
export async function examine(
  jobs: readonly Job[],
  { backends, monitors, caps }: { backends: ReadonlyMap<string, Backend>; monitors: readonly Monitor[]; caps: Caps },
): Promise<(Finding & { backend: string })[]> {
  const resources = jobs.flatMap((job) => job.resources);
  const findingsOf = async (backend: Backend): Promise<Finding[]> => {
    const own = resources.filter((resource) => resource.backend === backend.name);
    const findings = await (backend.doctor?.(own) ?? Promise.resolve([{ ok: true, what: 'it has no checks' }])).catch(
      (error: unknown) => [{ ok: false, what: messageOf(error) }],
    );
    const uncapped = { ok: false, what: 'there is no spending cap', fix: 'set spendingCap in the config' };
    return backend.rents && caps.spendingCap === undefined ? [...findings, uncapped] : findings;
  };
  const named = async (name: string, findings: Promise<Finding[]> | undefined): ReturnType<typeof examine> =>
    ((await findings) ?? []).map((one) => ({ backend: name, ...one }));
  const found = await Promise.all([
    ...[...backends.values()].map((backend) => named(backend.name, findingsOf(backend))),
    ...monitors.map((monitor) => named(monitor.name, monitor.doctor?.(jobs))),
  ]);
  const missing = resources.flatMap((resource) => {
    const [what, { backend }] = [obstacleOn(resource, backends), resource];
    return what && backend ? { backend, ok: false, what, fix: "add its plugin to the config's plugins" } : [];
  });
  return [...found.flat(), ...missing];
}
