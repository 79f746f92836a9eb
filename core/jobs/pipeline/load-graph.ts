import { hasEnded } from '../../knowledge/job-state.js';
import type { JobStore } from '../../knowledge/job-store.js';
import { toJobView, type JobView } from '../execute/job-view.js';
import { PipelineGraph } from './graph.js';
import type { PipelineRecord } from './pipeline-store.js';

/** A pipeline's graph with the current state of its jobs. `jobs` is a cache: only jobs that have changed are read again. */
export async function loadGraph(
  record: PipelineRecord,
  store: JobStore,
  jobs = new Map<string, JobView>(),
): Promise<PipelineGraph> {
  for (const [key, task] of Object.entries(record.tasks)) {
    // A controller may have died between submitting a job and storing its id.
    if (!task.id && !task.problem)
      task.id = (await store.list({ owner: record.owner, key: `${record.id}/${key}` }))[0]?.id;
  }
  const open = Object.values(record.tasks).flatMap(({ id }) =>
    id && !hasEnded(jobs.get(id)?.status ?? 'waiting') ? id : [],
  );
  const statuses = await store.statuses(open);
  const changed = open.filter((id) => statuses.get(id) !== jobs.get(id)?.status);
  for (const id of changed) {
    const job = await store.get(id);
    if (job) jobs.set(id, toJobView(job));
    else jobs.delete(id);
  }
  return new PipelineGraph(record, jobs);
}
