import { describe, expect, test } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { scratchController } from '../../support/controller.js';
import { cluster, landscape, on, onNodes, randomRuns, recur } from '../../support/landscapes.js';

const amdahl = ({ nodes }) => 200 + 3800 / nodes;
const tunable = onNodes('tuned', { parameters: { method: { values: ['a', 'b', 'c'] } }, node: { nodes: 4 } });
const usual = { job: tunable, configuration: on(4, { method: 'a' }), runtimeS: 100 };

async function taught(runs, options) {
  const controller = await scratchController(options);
  await controller.record(runs);
  return controller;
}

test('a job that will run often tries something new, and says so; a last run does not', async () => {
  const controller = await taught([usual, usual]);
  const often = await controller.plan({ ...tunable, expectedRuns: 50 });
  expect(often.best.configuration.parameters.method).not.toBe('a');
  expect(often.reasons[0]).toMatch(/is an experiment: it has a \d+% chance of beating the safest choice/);
  const { best } = await controller.plan({ ...tunable, expectedRuns: 1 });
  expect(best.configuration.parameters.method).toBe('a');
  expect(best.experiment).toBeUndefined();
});

test('a job that does not say how often it runs is expected to run as often as it has lately', async () => {
  expect((await (await taught([usual])).plan(tunable)).best.experiment).toBeUndefined();
  expect((await (await taught(Array(20).fill(usual))).plan(tunable)).best.experiment).toBeDefined();
});

test('nothing is tried that cannot pay, however many runs are to come', async () => {
  const job = onNodes('solver', { utility: 'cost', expectedRuns: 1000 });
  const controller = await taught([1, 2, 4].map((nodes) => ({ job, configuration: on(nodes), runtimeS: 1000 })));
  const { best } = await controller.plan(job);
  expect(best.configuration.parameters.nodes).toBe(1);
  expect(best.experiment).toBeUndefined();
});

test.each([
  ['cost', 20],
  ['cost', 100],
  ['balanced', 100],
  ['time', 100],
])('twenty runs settle within 15 per cent of the best for %s, on %i GB', async (utility, dataGb) => {
  const [random, { job, ...rest }] = [seededRandom('settling'), cluster('recurring', 16, 3, dataGb)];
  const lossOf = (configuration) => {
    const { pricePerHour } = job.resources.find(({ name }) => name === configuration.resource).parameters;
    const time = rest.runtimeS(configuration);
    const cost = time * configuration.parameters.nodes * pricePerHour;
    return { cost, time, balanced: Math.sqrt(cost * time) }[utility];
  };
  const least = Math.min(...randomRuns({ job, ...rest }, 4000, random).map((run) => lossOf(run.configuration)));
  const chosen = await recur(await scratchController(), { ...rest, job: { ...job, utility } }, 20, random);
  for (const { configuration } of chosen.slice(-3)) expect(lossOf(configuration) / least).toBeLessThan(1.15);
});

test('a parameter that matters greatly is followed to its best value', async () => {
  const job = onNodes('hash', { parameters: { bits: { min: 10, max: 16 } }, node: { nodes: 1 } });
  const hashing = landscape(job, ({ bits }) => 0.5 + 2 ** (16 - bits), { scatter: 0.15 });
  const chosen = await recur(await scratchController(), hashing, 10, seededRandom('hash'));
  expect(chosen.at(-1).configuration.parameters.bits).toBe(16);
});

test('a deadline is kept while a cheaper way to keep it is sought', async () => {
  const solver = landscape(onNodes('solver', { utility: 'cost', deadline: 800 }), amdahl);
  const chosen = await recur(await scratchController(), solver, 12, seededRandom('deadline'));
  const sizes = chosen.map(({ configuration }) => configuration.parameters.nodes);
  // The first run is a guess.
  expect(Math.min(...sizes.slice(1))).toBe(8);
  expect(sizes.at(-1)).toBe(8);
});

test('a first run leans towards its deadline', async () => {
  const controller = await taught([]);
  const nodesFor = async (deadline) =>
    (await controller.plan(onNodes('new', { utility: 'cost', deadline }))).best.configuration.parameters.nodes;
  expect(await nodesFor(300)).toBeGreaterThan(await nodesFor(86_400));
});

test('a deadline is tried for while little is known, but not one that is out of reach', async () => {
  const job = onNodes('solver', { utility: 'cost' });
  const controller = await taught([{ job, configuration: on(2), runtimeS: 2100 }]);
  const { best, reasons } = await controller.plan({ ...job, deadline: 600 });
  expect(best.configuration.parameters.nodes).toBeGreaterThanOrEqual(16);
  expect(reasons[0]).toMatch(/too few runs are known to promise the deadline/);
  await expect(controller.plan({ ...job, deadline: 10 })).rejects.toThrow('deadline');
});

test('an experiment says what it tries, why, and what it may cost extra', async () => {
  const { best } = await (await taught([usual, usual])).plan({ ...tunable, expectedRuns: 50 });
  expect(best.experiment).toMatch(/and 49 later runs would then gain\. It tries method [bc] instead of a\./);
  expect(best.experiment).toMatch(/one time in 20 it will cost (\d+% more|[\d.]+ times as much) and take/);
});

test('nothing is tried where the operator has switched experiments off', async () => {
  const { best } = await (await taught([usual, usual], { experiments: false })).plan({ ...tunable, expectedRuns: 50 });
  expect(best.configuration.parameters.method).toBe('a');
  expect(best.experiment).toBeUndefined();
});

test('with experiments off, a deadline that no configuration is sure to meet is refused and not risked', async () => {
  const job = onNodes('solver', { utility: 'cost' });
  const controller = await taught([{ job, configuration: on(2), runtimeS: 2100 }], { experiments: false });
  await expect(controller.plan({ ...job, deadline: 600 })).rejects.toThrow(/a deadline of .* would do/);
});

describe('a tight deadline that an expensive configuration is known to meet', () => {
  const job = onNodes('flat', { utility: 'cost', deadline: 120 });
  const known = Array(4).fill({ job, configuration: on(64), runtimeS: 100 });

  test('does not keep a series of runs on it', async () => {
    const flat = landscape(job, () => 100, { scatter: 0.01 });
    const chosen = await recur(await taught(known), flat, 20, seededRandom('flat'));
    expect(chosen[0].experiment).toMatch(/\d+% risk of missing the deadline/);
    expect(chosen.at(-1).configuration.parameters.nodes).toBeLessThanOrEqual(4);
  });

  test('is missed by no more of a series than its probability allows', async () => {
    const steep = landscape(job, ({ nodes }) => 6400 / nodes, { scatter: 0.01 });
    const chosen = await recur(await taught(known), steep, 20, seededRandom('steep'));
    expect(chosen.filter(({ configuration }) => configuration.parameters.nodes < 64).length).toBeLessThanOrEqual(2);
  });

  test('is never risked by a job that declares no series, or that wants to be all but certain', async () => {
    const controller = await taught(Array(5).fill(known).flat());
    for (const asked of [job, { ...job, expectedRuns: 20, deadline: { withinS: 140, probability: 0.99 } }]) {
      expect((await controller.plan(asked)).best.configuration.parameters.nodes).toBe(64);
    }
  });
});

test('a run that hung does not keep the planner away from the sizes beside it', async () => {
  const job = onNodes('flat', { utility: 'cost', expectedRuns: 20 });
  const runs = [
    { job, configuration: on(2), status: 'timeout', runtimeS: 3600 },
    ...[8, 16, 32].map((nodes) => ({ job, configuration: on(nodes), runtimeS: 40 })),
  ];
  expect((await (await taught(runs)).predict(job, on(4))).runtimeS.p50).toBeLessThan(80);
});

describe('an experiment', () => {
  const jobWith = (count, values) => {
    const parameters = Object.fromEntries(Array.from({ length: count }, (_, i) => [`p${i}`, values]));
    return onNodes('knobs', { parameters, node: { nodes: 4 }, utility: 'cost', expectedRuns: 50 });
  };
  const middle = (job, value) => Object.fromEntries(Object.keys(job.application.parameters).map((p) => [p, value]));
  async function changedBy(job, value) {
    const configuration = on(4, middle(job, value));
    const { best } = await (await taught([{ job, configuration, runtimeS: 100 }])).plan(job);
    expect(best.experiment).toBeDefined();
    return Object.keys(job.application.parameters).filter((name) => best.configuration.parameters[name] !== value);
  }

  test.each([
    ['enumerated', 3],
    ['searched', 8],
  ])('changes one parameter at a time, in a space that is %s', async (_, count) => {
    expect(await changedBy(jobWith(count, { min: 1, max: 9 }), 5)).toHaveLength(1);
  });

  test('changes parameters together where a constraint ties them', async () => {
    const job = { ...jobWith(2, { min: 1, max: 9 }), constraints: ['p0 == p1'] };
    expect(await changedBy(job, 5)).toEqual(['p0', 'p1']);
  });

  test.each(['brotli', 'zstd'])('reaches the text value %s, which a constraint ties to a number', async (fast) => {
    const parameters = { codec: { values: ['gzip', 'lz4', fast] }, level: { values: [0, 1] } };
    const constraints = [`codec != "${fast}" or level == 1`];
    const job = onNodes('packer', { parameters, node: { nodes: 4 }, utility: 'cost', constraints });
    const packer = landscape(job, ({ codec, level }) => (codec === fast ? 90 : 300 + 90 * level));
    const chosen = await recur(await scratchController(), packer, 12, seededRandom('packer'));
    expect(chosen.at(-1).configuration.parameters.codec).toBe(fast);
  });

  test('reaches a resource that a constraint ties to a parameter', async () => {
    const job = {
      application: { name: 'quantised', parameters: { bits: { values: [32, 16, 8] } } },
      resources: [
        { name: 'old', parameters: { vcpus: { values: [2, 4, 8] }, pricePerHour: { formula: 'vcpus * 0.05' } } },
        { name: 'new', parameters: { vcpus: 4, pricePerHour: 0.2 } },
      ],
      constraints: ['(resource == "new") == (bits == 8)'],
      utility: 'cost',
    };
    const quantised = landscape(job, ({ resource, vcpus }) => (resource === 'new' ? 300 : 4000 / vcpus ** 0.9));
    const chosen = await recur(await scratchController(), quantised, 30, seededRandom('quantised'));
    expect(chosen.at(-1).configuration.resource).toBe('new');
  });

  test('changes several of many parameters, which would take too long one at a time', async () => {
    expect((await changedBy(jobWith(14, { min: 1, max: 3 }), 2)).length).toBeGreaterThan(1);
  });
});
