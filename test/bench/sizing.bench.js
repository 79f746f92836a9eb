// Limits and predictions on streams of real jobs, against published methods, and their speed. See docs/sizing.md.
import { crc32 } from 'node:zlib';
import { backtest, createController } from 'mapek';
import { mean, sum } from 'mapek/plugin';
import { hasData } from '../support/data.js';
import { inOrder, readStream, replay, wasteOf } from '../support/streams.js';
import { report } from './measure.js';
import { MEMORY_PEERS, RUNTIME_PEERS } from './model/stream-peers.js';

const isHeldOut = ({ application }) => crc32(application) % 2 === 1;
const STREAMS = {
  'eager (held out)': () => readStream('eager'),
  'metacentrum (held-out users)': () => readStream('metacentrum').filter(isHeldOut),
  iwd: () => readStream('iwd'),
  rnaseq: () => readStream('rnaseq'),
  sarek: () => readStream('sarek'),
  'metacentrum (other users)': () => readStream('metacentrum').filter((job) => !isHeldOut(job)),
};
const MAX_KILLED = 0.025;

const percent = (jobs, test) => (100 * jobs.filter(test).length) / jobs.length;
const lowest = (scores, key) => scores.toSorted((a, b) => a[key] - b[key])[0];

async function cpuMs(work) {
  const start = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(start);
  return [(user + system) / 1000, result];
}

/** Gives each job `past`, the jobs of its application that had ended by its submission. */
function withPasts(jobs) {
  const pasts = new Map();
  return Array.from(inOrder(jobs), ({ job, ended }) => {
    for (const run of ended) pasts.set(run.application, [...(pasts.get(run.application) ?? []), run]);
    return { ...job, past: pasts.get(job.application) ?? [] };
  });
}

/** A job with no past gets its request from every method, so its waste is left out. */
function reportMemory(name, jobs) {
  const score = (allocate) => {
    const wastes = jobs.map((job) => wasteOf(job, job.past.length ? allocate(job, job.past) : undefined));
    const gibS = sum(wastes.filter((_, i) => jobs[i].past.length).map((waste) => waste.gibS));
    return { gibS, killed: percent(wastes, ({ isKilled }) => isKilled) };
  };
  const ours = score((job) => job.prediction.limits.memoryGib);
  const peers = Object.entries(MEMORY_PEERS).map(([peer, allocate]) => ({ peer, ...score(allocate) }));
  const best = lowest(
    peers.filter(({ killed }) => killed <= 100 * MAX_KILLED),
    'gibS',
  );
  report(`${name}: wasted memory over the best peer's (${best.peer})`, ours.gibS / best.gibS, '', '0.5');
  report(`${name}: wasted memory over the requests'`, ours.gibS / peers[0].gibS, '');
  report(`${name}: killed for memory`, ours.killed, '%', '2.5%');
}

function reportRuntime(name, all) {
  const jobs = all.filter(({ past }) => past.length);
  const errorOf = (predict) => mean(jobs.map((job) => Math.abs(Math.log1p(predict(job)) - Math.log1p(job.runtimeS))));
  const peers = Object.entries(RUNTIME_PEERS).map(([peer, predict]) => ({
    peer,
    error: errorOf((job) => Math.min(predict(job, job.past), job.requestedTimeS ?? Infinity)),
  }));
  const best = lowest(peers, 'error');
  const error = errorOf(({ prediction }) => prediction.runtimeS.p50);
  report(`${name}: runtime error over the best peer's (${best.peer})`, error / best.error, '', '0.75');
  const isCovered = ({
    runtimeS,
    prediction: {
      runtimeS: { p05, p95 },
    },
  }) => p05 <= runtimeS && runtimeS <= p95;
  report(`${name}: in the 90% interval`, percent(jobs, isCovered), '%', '85 to 96%');
  const isKilled = ({ runtimeS, requestedTimeS = Infinity, prediction }) =>
    runtimeS > prediction.limits.timeS && runtimeS <= requestedTimeS;
  report(`${name}: killed for time`, percent(all, isKilled), '%', '1%');
  if (!all[0].requestedTimeS) return;
  const coreS = (timeOf) => sum(all.map((job) => job.vcpus * (timeOf(job) ?? job.requestedTimeS)));
  const reserved = coreS(({ prediction }) => prediction.limits.timeS) / coreS((job) => job.requestedTimeS);
  report(`${name}: time limits over the requests`, reserved, '', '1');
}

const total = { jobs: 0, replayMs: 0, predictions: 0, backtestMs: 0 };
for (const [name, read] of hasData('the sizing benchmark') ? Object.entries(STREAMS) : []) {
  const controller = await createController({ knowledge: ':memory:' });
  const stream = read();
  const [replayMs, predicted] = await cpuMs(() => replay(controller, stream));
  const [backtestMs, { overall }] = await cpuMs(() => backtest(controller));
  await controller.close();

  const jobs = withPasts(predicted);
  if (jobs[0].peakMemoryGib) reportMemory(name, jobs);
  reportRuntime(name, jobs);
  total.jobs += jobs.length;
  total.replayMs += replayMs;
  total.predictions += overall.predicted;
  total.backtestMs += backtestMs;
}
if (total.jobs) {
  report('CPU time to record a run and predict the next', total.replayMs / total.jobs, 'ms', '1.5 ms');
  report('CPU time of a backtest, for 2,000 predictions', (2 * total.backtestMs) / total.predictions, 's', '10 s');
}
