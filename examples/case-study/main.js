// Koehler's (2014) case study: a mass-spectrometry search, on a cluster or a private cloud, planned from three runs.
import { join } from 'node:path';
import { createController, readJob } from 'mapek';
import { runs } from './runs.js';

const job = await readJob(join(import.meta.dirname, process.argv[2] ?? 'job.xml'));
const controller = await createController({ knowledge: ':memory:' });
await controller.record(runs.map((run) => ({ job, ...run })));
const { ranked, best } = await controller.plan(job);
await controller.close();

console.table(
  ranked.slice(0, 10).map(({ configuration, runtimeS, utility }) => ({
    resource: configuration.resource,
    nodes: configuration.parameters.nodes,
    splits: configuration.parameters.splits,
    mapSlots: configuration.parameters.mapSlots,
    runtimeS: Math.round(runtimeS.p50),
    utility: Number(utility.toFixed(3)),
  })),
);
console.log(`Estimated ${Math.round(best.runtimeS.p50)} s, where the paper measured 7855 s.`);
