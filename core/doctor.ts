import { messageOf, type Job } from '../descriptors/index.js';
import type { Backend, Finding } from './execution/backend.js';
import { obstacleOn, type Caps } from './execution/rules.js';

/** What each backend says of itself and of these jobs' resources, and what the controller lacks to use it. */
export async function examine(
  jobs: readonly Job[],
  { backends, caps }: { backends: ReadonlyMap<string, Backend>; caps: Caps },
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
  const found = await Promise.all(
    [...backends.values()].map(async (backend) =>
      (await findingsOf(backend)).map((finding) => ({ backend: backend.name, ...finding })),
    ),
  );
  const missing = resources.flatMap((resource) => {
    const [what, { backend }] = [obstacleOn(resource, backends), resource];
    return what && backend ? { backend, ok: false, what, fix: "add its plugin to the config's plugins" } : [];
  });
  return [...found.flat(), ...missing];
}
