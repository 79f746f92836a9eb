import { isPipelineId } from '../../knowledge/job-state.js';
import type { JobStore } from '../../knowledge/job-store.js';
import type { JobLookup } from '../execute/job-lookup.js';
import { toJobView } from '../execute/job-view.js';
import { loadGraph } from './load-graph.js';
import { PipelineStore } from './pipeline-store.js';
import { finalOutputs } from './view.js';

export function jobLookup(store: JobStore, pipelines: PipelineStore): JobLookup {
  return {
    async statuses(ids) {
      const statuses = await store.statuses(ids);
      for (const id of ids.filter(isPipelineId)) {
        const record = await pipelines.get(id);
        if (record) statuses.set(id, record.end?.status ?? 'running');
      }
      return statuses;
    },

    async result(id) {
      if (!isPipelineId(id)) {
        const job = await store.get(id);
        return job && { ...job, outputs: toJobView(job).outputs.map((output) => ({ ...output, jobId: id })) };
      }
      const record = await pipelines.get(id);
      if (!record) return undefined;
      const outputs = record.end ? finalOutputs(await loadGraph(record, store)) : [];
      return { owner: record.owner, status: record.end?.status ?? 'running', outputs };
    },
  };
}
