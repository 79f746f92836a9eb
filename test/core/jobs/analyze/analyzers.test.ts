import { InfeasibleError } from 'mapek';
import { expect, test } from 'vitest';
import { knowing, scratchController } from '../../../support/controller.js';
import { scratch } from '../../../support/scratch.js';

const jobOf = (rest = {}, application = {}) => ({
  application: { name: 'solver', ...application },
  resources: [
    { name: 'cluster', tags: ['on-premises'], parameters: { nodes: { min: 1, max: 4 }, vcpus: 8 } },
    { name: 'cloud', parameters: { nodes: { values: [2, 16] }, vcpus: 8 } },
  ],
  ...rest,
});
const planOf = async (job, options) => (await scratchController(options)).plan(job);
const valuesOf = ({ ranked }, name) => [...new Set(ranked.map((c) => c.configuration.parameters[name]))].sort();
const backendWith = (capacity) => {
  const call = async () => {};
  const backend = { name: 'site', start: call, find: call, poll: call, cancel: call, release: call, capacity };
  return { plugins: [{ name: 'site', backends: [backend] }] };
};
const onSite = {
  resources: [{ name: 'cluster', backend: 'site', parameters: { nodes: { min: 1, max: 9 }, vcpus: 8 } }],
};

test('a constraint rejects, with its text, a count and an example', async () => {
  const plan = await planOf(jobOf({ constraints: ['nodes * vcpus <= 24'] }));
  expect(valuesOf(plan, 'nodes')).toEqual([1, 2, 3]);
  expect(plan.rejected).toMatchObject([{ by: 'constraints', reason: 'nodes * vcpus <= 24 does not hold', count: 2 }]);
  expect(plan.rejected[0].examples[0].parameters.nodes).toBeGreaterThan(3);
});

test('a required tag leaves only the resources that have it', async () => {
  const { ranked, rejected } = await planOf(jobOf({ requires: ['on-premises'] }));
  expect(new Set(ranked.map((c) => c.configuration.resource))).toEqual(new Set(['cluster']));
  expect(rejected).toMatchObject([{ by: 'resource', reason: 'cloud lacks the tag "on-premises"', count: 2 }]);
});

test('with no feasible configuration, the error says what removed them', async () => {
  const error = await planOf(jobOf({ constraints: ['nodes > 100'] })).catch((error) => error);
  expect(error).toBeInstanceOf(InfeasibleError);
  expect(error.message).toContain('nodes > 100 does not hold');
});

test('a command that is launched once gets one node, and an MPI program as many as it may', async () => {
  expect(valuesOf(await planOf(jobOf({}, { command: ['x'] })), 'nodes')).toEqual([1]);
  expect(valuesOf(await planOf(jobOf({}, { command: ['x'], launch: 'mpi' })), 'nodes')).toEqual([1, 16, 2, 3, 4]);
});

test("an environment's choices multiply the space, and its formulas follow the resource", async () => {
  const parameters = { compress: { values: [true, false] }, slots: { formula: 'nodes * vcpus' } };
  const { ranked, size } = await planOf(jobOf({ environments: [{ name: 'hadoop', parameters }] }));
  expect([size, ranked.length]).toEqual([12, 12]);
  for (const { configuration } of ranked)
    expect(configuration.parameters.slots).toBe(configuration.parameters.nodes * 8);
});

test('inputs are counted and weighed, and a study is split no finer than its files', async () => {
  const directory = scratch({ 'a.dat': '12', 'b.dat': '345', 'c.dat': '6' });
  const split = { over: 'data', parts: { values: [1, 2, 8] } };
  const plan = await planOf(jobOf({ directory }, { inputs: { data: '*.dat' }, split }));
  expect(plan.best.configuration.parameters).toMatchObject({ inputFiles: 3, inputBytes: 6 });
  expect(valuesOf(plan, 'splits')).toEqual([1, 2]);
});

test('what a resource has in all narrows the job, and being busy only makes it wait', async () => {
  const plan = await planOf(
    jobOf(onSite),
    backendWith(async () => ({ nodes: 3, totalVcpus: 24, freeVcpus: 0 })),
  );
  expect(valuesOf(plan, 'nodes')).toEqual([1, 2, 3]);
  expect(plan.best.waitS).toBeGreaterThan(0);
});

test('a monitor that fails does not stop the plan', async () => {
  const plan = await planOf(
    jobOf(onSite),
    backendWith(() => Promise.reject(new Error('no route to host'))),
  );
  expect(plan.ranked).toHaveLength(9);
  expect(plan.warnings.join()).toContain('no route to host');
});

test('while a monitor hangs, its last reading serves until it is too old', async () => {
  let [nowS, calls] = [1000, 0];
  const read = () => (calls++ ? new Promise(() => {}) : Promise.resolve(2));
  const monitors = [{ name: 'quota', read, freshS: 10, maxAgeS: 100, timeoutS: 0.02 }];
  const analyzers = [
    { name: 'quota', shape: (space, { reading }) => space.narrow('nodes', { max: reading('quota') }, 'quota') },
  ];
  const controller = await scratchController({
    clock: { nowS: () => nowS },
    plugins: [{ name: 'quota', monitors, analyzers }],
  });
  await controller.plan(jobOf());

  nowS += 50;
  const aged = await controller.plan(jobOf());
  expect(valuesOf(aged, 'nodes')).toEqual([1, 2]);
  expect(aged.readings).toMatchObject([{ name: 'quota', ageS: 50 }]);
  nowS += 60;
  expect((await controller.plan(jobOf())).ranked).toHaveLength(6);
});

test('the chain can be reordered, and the first to refuse gives the reason', async () => {
  const plugins = [
    {
      name: 'mine',
      analyzers: [
        { name: 'small', check: ({ parameters }) => (parameters.nodes > 4 ? { reject: 'too large' } : undefined) },
      ],
    },
  ];
  const job = jobOf({ constraints: ['nodes <= 4'] });
  expect((await planOf(job, { plugins })).rejected).toMatchObject([{ by: 'constraints' }]);
  expect((await planOf(job, { plugins, chain: ['small'] })).rejected).toMatchObject([{ by: 'small' }]);
  await expect(planOf(job, { plugins, chain: ['smal'] })).rejects.toThrow('did you mean "small"');
});

test("an analyzer with a built-in's name replaces it", async () => {
  const plugins = [{ name: 'lenient', analyzers: [{ name: 'constraints', check: () => undefined }] }];
  expect((await planOf(jobOf({ constraints: ['nodes < 2'] }), { plugins })).ranked).toHaveLength(6);
});

test('an analyzer that throws fails the plan, by name', async () => {
  const check = () => JSON.parse('{');
  await expect(planOf(jobOf(), { plugins: [{ name: 'p', analyzers: [{ name: 'clumsy', check }] }] })).rejects.toThrow(
    'clumsy',
  );
});

test('a configuration that must wait gives way to one that can start', async () => {
  const check = ({ resource }) => (resource === 'cloud' ? { defer: 'the link is down' } : undefined);
  const plugins = [knowing(({ nodes }) => 100 / nodes), { name: 'link', analyzers: [{ name: 'link', check }] }];
  const { best } = await planOf(jobOf({ utility: 'time' }), { plugins });
  expect(best.configuration).toMatchObject({ resource: 'cluster', parameters: { nodes: 4 } });
});
