// Streams of real jobs from the public data, and their replay in the order in which they came.
import { readFileSync } from 'node:fs';
import { dataPath } from './data.js';

/** One object a job, in order of submission. Empty cells are left out. */
export function readStream(name) {
  const [header, ...rows] = readFileSync(dataPath('streams', `${name}.csv`), 'utf8')
    .trim()
    .split('\n');
  const names = header.split(',');
  const isText = (column) => column === 'application' || column === 'owner';
  return rows.map((row) =>
    Object.fromEntries(
      row.split(',').flatMap((cell, i) => (cell ? [[names[i], isText(names[i]) ? cell : Number(cell)]] : [])),
    ),
  );
}

/** A job that offers one configuration, as `predict` and `record` take it. */
export function descriptorOf({ application, vcpus = 1, ...row }) {
  const inputs = ['inputBytes', 'requestedMemoryGib', 'requestedTimeS'].filter((name) => row[name] !== undefined);
  return {
    job: {
      application: { name: application, parameters: Object.fromEntries(inputs.map((name) => [name, row[name]])) },
      resources: [{ name: 'cluster', parameters: { vcpus } }],
    },
    configuration: { resource: 'cluster', parameters: {} },
  };
}

export function recordOf(row) {
  const { owner, runtimeS, peakMemoryGib, endedS } = row;
  return { ...descriptorOf(row), owner, runtimeS, peakMemoryGib, endedAtS: 1.7e9 + endedS };
}

/** Yields each job with the jobs that ended between the submission before and its own. */
export function* inOrder(jobs) {
  const unended = jobs.toSorted((a, b) => a.endedS - b.endedS).reverse();
  for (const job of jobs) {
    const ended = [];
    while (unended.at(-1)?.endedS < job.askedS) ended.push(unended.pop());
    yield { job, ended };
  }
}

/** Returns each job with the controller's `prediction`, made from the jobs that had ended by its submission. */
export async function replay(controller, jobs) {
  const predicted = [];
  for (const { job, ended } of inOrder(jobs)) {
    if (ended.length) await controller.record(ended.map(recordOf));
    const { job: descriptor, configuration } = descriptorOf(job);
    predicted.push({ ...job, prediction: await controller.predict(descriptor, configuration) });
  }
  return predicted;
}

/** The GiB-seconds that a job wastes. A killed attempt is lost whole, and retried with double, then with the request. */
export function wasteOf({ peakMemoryGib, requestedMemoryGib, runtimeS }, firstGib = requestedMemoryGib) {
  const attempts = [Math.max(firstGib, 1 / 128)];
  while (attempts.at(-1) < peakMemoryGib) {
    attempts.push(Math.max(2 * attempts.at(-1), attempts.length > 1 ? requestedMemoryGib : 0));
  }
  return { gibS: (attempts.reduce((a, b) => a + b) - peakMemoryGib) * runtimeS, isKilled: attempts.length > 1 };
}
