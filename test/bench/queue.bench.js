// What learnt time limits do to the waits of a real batch log under EASY backfilling.
import { createController } from 'mapek';
import { mean, quantile, seededRandom } from 'mapek/plugin';
import { simulate } from 'mapek/simulator';
import { hasData } from '../support/data.js';
import { readStream, replay } from '../support/streams.js';
import { report } from './measure.js';

/** The log does not give the machine's size. On 1,536 cores no job waits. */
const MACHINE_CORES = [1024, 1280];
/** A schedule is chaotic, so each figure is a mean over runs whose submissions are shifted by up to a minute. */
const RUNS = 10;
const JITTER_S = 60;

/** The limit of each attempt. After a kill it is doubled, and after a second it is the request. */
function attemptLimits({ runtimeS, requestedTimeS }, firstS) {
  const limits = [firstS];
  while (limits.at(-1) < runtimeS)
    limits.push(limits.length > 1 ? requestedTimeS : Math.min(2 * firstS, requestedTimeS));
  return limits;
}

/** A job's delay is all its time on the site but its runtime, so it includes killed attempts. */
async function simulateDelays(log, { limitS, estimateS, order }, cores, run) {
  const random = seededRandom('jitter', run);
  const chains = log.map((job, i) => {
    const atS = job.askedS + JITTER_S * random();
    return attemptLimits(job, limitS(job)).map((attemptS, attempt) => ({
      name: `${i}.${attempt}`,
      atS,
      cores: job.vcpus,
      estimateS: estimateS?.(job) ?? attemptS,
      durationS: Math.min(job.runtimeS, attemptS),
      after: attempt ? [`${i}.${attempt - 1}`] : [],
    }));
  });
  const scenario = {
    infrastructure: { hosts: [{ name: 'machine', cores }] },
    workload: { jobs: chains.flat() },
    policies: [{ placement: 'first-fit', backfill: 'easy', order }],
    periodS: 86_400,
  };
  const { series } = (await simulate(scenario, { series: true })).outcomes[0];
  const endsS = new Map(series.jobs.filter(({ event }) => event === 'finished').map(({ name, atS }) => [name, atS]));
  const jobs = chains.map((chain) => chain.at(-1));
  const delaysS = jobs.map(({ name, atS, durationS }) => endsS.get(name) - atS - durationS);
  const slowdowns = jobs.map(({ durationS }, i) => Math.max(1, (delaysS[i] + durationS) / Math.max(durationS, 10)));
  return { meanH: mean(delaysS) / 3600, p95H: quantile(delaysS, 0.95) / 3600, slowdown: mean(slowdowns) };
}

if (hasData('the MetaCentrum log')) {
  const controller = await createController({ knowledge: ':memory:' });
  const predicted = await replay(controller, readStream('metacentrum'));
  await controller.close();
  // A job that overran its request would be stopped there under every rule.
  const log = predicted.map((job) => ({ ...job, runtimeS: Math.min(job.runtimeS, job.requestedTimeS) }));
  const requested = (job) => job.requestedTimeS;
  const learnt = (job) => job.prediction?.limits?.timeS ?? job.requestedTimeS;
  const median = (job) => Math.min(job.prediction?.runtimeS.p50 ?? Infinity, job.requestedTimeS);
  const rules = {
    'requested limits': { limitS: requested },
    'learnt limits': { limitS: learnt },
    'exact limits': { limitS: (job) => job.runtimeS },
    'shortest request first': { limitS: requested, order: 'shortest' },
    'shortest predicted runtime first': { limitS: requested, estimateS: median, order: 'shortest' },
  };
  report(
    'Jobs with a shorter limit than they requested',
    100 * mean(log.map((job) => +(learnt(job) < job.requestedTimeS))),
    '%',
  );
  report('Jobs that a learnt limit kills', 100 * mean(log.map((job) => +(learnt(job) < job.runtimeS))), '%');
  for (const cores of MACHINE_CORES) {
    for (const [name, rule] of Object.entries(rules)) {
      const runs = [];
      for (let run = 0; run < RUNS; run++) runs.push(await simulateDelays(log, rule, cores, run));
      const average = (key) => mean(runs.map((run) => run[key]));
      report(`${cores} cores, ${name}: mean wait`, average('meanH'), 'h');
      report('its 95th percentile', average('p95H'), 'h');
      report('bounded slowdown', average('slowdown'), '');
    }
  }
}
