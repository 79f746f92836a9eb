import { describe, expect, test } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { scratchController } from '../../support/controller.js';
import { cluster, landscape, on, onNodes, randomConfiguration, randomRuns } from '../../support/landscapes.js';

const amdahl = ({ nodes }) => 200 + 3800 / nodes;
const job = onNodes('solver');
const solver = landscape(job, amdahl);
const runsOn = (sizes, { run } = solver, random = seededRandom('runs')) => sizes.map((nodes) => run(on(nodes), random));
const times = (count, nodes) => Array(count).fill(nodes);
const scaled = (runs, factor) => runs.map((run) => ({ ...run, runtimeS: run.runtimeS * factor }));

/** Gives a function that predicts a runtime's interval after these runs. */
async function taught(runs) {
  const controller = await scratchController();
  await controller.record(runs);
  return async (configuration, asked = job) => (await controller.predict(asked, configuration)).runtimeS;
}

function expectNear({ p50 }, truth, tolerance) {
  expect(p50 / truth).toBeGreaterThan(1 / (1 + tolerance));
  expect(p50 / truth).toBeLessThan(1 + tolerance);
}

describe('from a cold start', () => {
  test('more nodes are taken to be faster, with diminishing returns and a wide interval', async () => {
    const predict = await taught([]);
    const [one, eight, many] = [await predict(on(1)), await predict(on(8)), await predict(on(64))];
    expect(one.p50 / eight.p50).toBeGreaterThan(2);
    expect(eight.p50 / many.p50).toBeLessThan(one.p50 / eight.p50);
    expect(eight.p95 / eight.p05).toBeGreaterThan(10);
  });

  test('one run sets the scale, and the doubt grows with the distance from it', async () => {
    const predict = await taught(runsOn([4]));
    const [same, near, far] = [await predict(on(4)), await predict(on(8)), await predict(on(64))];
    expectNear(same, 1150, 0.1);
    expectNear(near, 675, 0.3);
    expect(far.p95 / far.p05).toBeGreaterThan(near.p95 / near.p05);
  });

  test('three runs give the sizes between and beyond them', async () => {
    const predict = await taught(runsOn([1, 4, 16]));
    for (const nodes of [2, 8, 32]) expectNear(await predict(on(nodes)), amdahl({ nodes }), 0.15);
  });

  test('the 90% interval holds about nine in ten new runs', async () => {
    const [random, noisy] = [seededRandom('coverage'), landscape(job, amdahl, { scatter: 0.2 })];
    const predict = await taught(randomRuns(noisy, 150, random));
    let held = 0;
    for (const { configuration, runtimeS } of randomRuns(noisy, 200, random)) {
      const { p05, p95 } = await predict(configuration);
      if (p05 <= runtimeS && runtimeS <= p95) held++;
    }
    expect(held / 200).toBeGreaterThanOrEqual(0.82);
    expect(held / 200).toBeLessThanOrEqual(0.97);
  });
});

describe('transfer', () => {
  // Nothing in the priors says that a job is five times slower on 16 nodes than on 4.
  const congested = (name, scale) => landscape(onNodes(name), ({ nodes }) => scale * (16 / nodes + nodes ** 2 / 4));
  const others = [30, 50, 80].flatMap((scale) => runsOn([1, 2, 4, 8, 16, 32, 64], congested(`other-${scale}`, scale)));

  test('a new application is taken to scale as the others on its machines do', async () => {
    const own = runsOn([4], congested('solver', 60));
    expectNear(await (await taught([...others, ...own]))(on(16)), 60 * 65, 0.3);
    expect((await (await taught(own))(on(16))).p50).toBeLessThan(own[0].runtimeS);
  });

  test('its own runs overrule the others', async () => {
    const predict = await taught([...others, ...runsOn([1, 4, 16, 64])]);
    expectNear(await predict(on(32)), amdahl({ nodes: 32 }), 0.25);
  });

  test('runs on small inputs predict a larger one', async () => {
    const withData = (dataGb) => onNodes('solver', { parameters: { dataGb } });
    const runtimeOf = ({ nodes, dataGb }) => 30 + (100 * dataGb) / nodes;
    const predict = await taught([10, 20, 40].flatMap((gb) => runsOn([2, 8], landscape(withData(gb), runtimeOf))));
    expectNear(await predict(on(8), withData(80)), 1030, 0.2);
  });

  test('runs on one kind of machine predict another by its cores', async () => {
    const larger = { name: 'larger', parameters: { ...job.resources[0].parameters, vcpus: 16, memoryGib: 64 } };
    const both = { ...job, resources: [...job.resources, larger] };
    const predict = await taught(runsOn([1, 4, 16]));
    expectNear(await predict({ ...on(2), resource: 'larger' }, both), amdahl({ nodes: 8 }), 0.3);
  });

  test('a text parameter and the version are features', async () => {
    const searching = (database, version) => ({
      ...job,
      application: { name: 'solver', version, parameters: { database } },
    });
    const runsOf = (asked, factor) => scaled(runsOn([2, 8, 32], landscape(asked, amdahl)), factor);
    const cases = [
      [searching('small', '1'), 1],
      [searching('large', '1'), 3],
      [searching('large', '2'), 1.5],
    ];
    const predict = await taught(cases.flatMap(([asked, factor]) => runsOf(asked, factor)));
    for (const [asked, factor] of cases) expectNear(await predict(on(4), asked), 1150 * factor, 0.2);
  });
});

test('a memory cliff is placed by total memory, and carries over to another kind of machine', async () => {
  const [random, spilling] = [seededRandom('cliff'), cluster('spilling', 16, 1)];
  const at = (type, nodes) => ({ resource: `type-${type}`, parameters: { nodes, compress: true, blockMb: 16 } });
  const seen = [...[2, 6, 12, 13, 16].map((nodes) => at(0, nodes)), ...[2, 3, 4, 8].map((nodes) => at(2, nodes))];
  const predict = await taught(seen.map((configuration) => spilling.run(configuration, random)));
  for (const unseen of [at(1, 8), at(1, 16), at(3, 2), at(3, 6)]) {
    expectNear(await predict(unseen, spilling.job), spilling.runtimeS(unseen), 0.35);
  }
});

test('a steady trend in a tunable parameter carries on past the last value tried', async () => {
  const tuned = onNodes('hash', { parameters: { bits: { min: 10, max: 16 } }, node: { nodes: 1 } });
  const runs = [63.7, 18.2, 13.9, 5.2].map((runtimeS, i) => ({
    job: tuned,
    configuration: on(1, { bits: 10 + i }),
    runtimeS,
  }));
  expect((await (await taught(runs))(on(1, { bits: 14 }), tuned)).p50).toBeLessThan(5.2);
});

describe('runs that did not succeed', () => {
  test('a failed run is no sample of the runtime', async () => {
    const crash = { job, configuration: on(8), status: 'failed', runtimeS: 3 };
    expectNear(await (await taught([...runsOn([2, 4, 16]), crash]))(on(8)), 675, 0.15);
  });

  test('a timeout is a lower bound on it', async () => {
    const timeout = (runtimeS) => ({ job, configuration: on(1), status: 'timeout', runtimeS });
    const sound = runsOn([4, 8, 16]);
    expect((await (await taught([...sound, timeout(9000)]))(on(1))).p50).toBeGreaterThan(9000);
    expectNear(await (await taught([...sound, timeout(60)]))(on(1)), 4000, 0.4);
  });
});

describe('drift and outliers', () => {
  const settled = runsOn([2, 4, 16, ...times(12, 8)]);

  test.each([3, 1 / 3])('a few runs that take %f times as long move every size', async (factor) => {
    const predict = await taught([...settled, ...scaled(runsOn(times(4, 8)), factor)]);
    expectNear(await predict(on(8)), 675 * factor, 0.1);
    expectNear(await predict(on(4)), 1150 * factor, 0.35);
  });

  test('a change is noticed as the runs come in, however long the history', async () => {
    const controller = await scratchController();
    await controller.record(randomRuns(solver, 600, seededRandom('long')));
    for (const run of scaled(runsOn([8, 4, 8, 16, 8, 8]), 2)) {
      await controller.predict(job, on(8));
      await controller.record([run]);
    }
    expectNear((await controller.predict(job, on(8))).runtimeS, 1350, 0.1);
    expectNear((await controller.predict(job, on(2))).runtimeS, 4200, 0.3);
  });

  test('a machine that slows down leaves the others as they were', async () => {
    const pair = { ...job, resources: [...job.resources, { ...job.resources[0], name: 'twin' }] };
    const [random, { run }] = [seededRandom('twin'), landscape(pair, amdahl)];
    const twin = { ...on(8), resource: 'twin' };
    const rounds = (count, slowdown) =>
      times(count).flatMap(() => [run(on(8), random), ...scaled([run(twin, random)], slowdown)]);
    const predict = await taught([...rounds(10, 1), ...rounds(5, 2)]);
    expectNear(await predict(twin, pair), 1350, 0.1);
    expectNear(await predict(on(8), pair), 675, 0.1);
  });

  test('one wild run among repeats changes nothing', async () => {
    const interval = await (await taught([...settled, ...scaled(runsOn([8]), 100)]))(on(8));
    expectNear(interval, 675, 0.05);
    expect(interval.p95).toBeLessThan(675 * 1.5);
  });

  test('one wild run leaves its neighbours alone', async () => {
    const predict = await taught([...runsOn([1, 2, 4, 32, 64]), ...scaled(runsOn([16]), 100)]);
    expectNear(await predict(on(8)), 675, 0.2);
  });
});

test('runs learnt one at a time come to the same as runs learnt together', async () => {
  const [random, tuned] = [seededRandom('order'), cluster('tuned', 16, 5)];
  const runs = randomRuns(tuned, 260, random);
  const controller = await scratchController();
  await controller.record(runs.slice(0, 240));
  for (const run of runs.slice(240)) {
    await controller.predict(tuned.job, run.configuration);
    await controller.record([run]);
  }
  const together = await taught(runs);
  for (let i = 0; i < 10; i++) {
    const configuration = { ...randomConfiguration(tuned.job, random), resource: 'type-3' };
    configuration.parameters.nodes = 6 + i;
    const { runtimeS } = await controller.predict(tuned.job, configuration);
    expectNear(runtimeS, (await together(configuration, tuned.job)).p50, 0.15);
  }
});
