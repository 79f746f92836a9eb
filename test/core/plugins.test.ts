import { ContainerModule } from 'inversify';
import { createController, createSiteController, exactly, PluginError } from 'mapek';
import { token, tokens } from 'mapek/plugin';
import { simulatedSite } from 'mapek/site';
import { SimulatedClock } from 'mapek/testing';
import { filter } from 'rxjs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { scratchController } from '../support/controller.js';
import { jobOf, World } from '../support/loop.js';

const job = {
  application: { name: 'a' },
  resources: [{ name: 'r', parameters: { nodes: { min: 1, max: 8 } } }],
  utility: 'time',
};
const named = (name) => ({ ...job, application: { name } });
const atMost = (name, most) => ({
  name,
  check: ({ parameters }) => (parameters.nodes > most ? { reject: 'too many' } : undefined),
});
const nodesOf = async (controller, options) =>
  (await controller.plan(job, options)).best.configuration.parameters.nodes;
const never = () => new Promise(() => {});
afterEach(() => vi.useRealTimers());

describe('a factory', () => {
  const limit = token('test.limit');
  const modules = [new ContainerModule(({ bind }) => void bind(limit).toConstantValue(3))];

  test("gets mapek's services and the host's", async () => {
    const clock = new SimulatedClock();
    let services;
    const factory = ({ get }) => {
      services = Object.fromEntries(Object.entries(tokens).map(([name, id]) => [name, get(id)]));
      services.early = services.history.list();
      return { name: 'site', analyzers: [atMost('site', get(limit))] };
    };
    const controller = await scratchController({ clock, modules, plugins: [factory] });
    const types = [];
    services.events.subscribe(({ type }) => types.push(type));
    await controller.record([{ job, configuration: { resource: 'r', parameters: { nodes: 1 } }, runtimeS: 5 }]);
    expect(await nodesOf(controller)).toBe(3);
    expect([await services.early, (await services.history.list()).length]).toEqual([[], 1]);
    expect([services.clock, types]).toEqual([clock, ['learnt', 'monitored', 'analyzed', 'planned']]);
    expect(services.random()).toBeLessThan(1);
    expect(services.workspace.folderOf('x', 1)).toMatch(/jobs\/x\/attempt-1$/);
  });

  test('works in the data-centre loop', async () => {
    const factory = ({ get }) => ({
      name: 'site',
      placements: { chosen: () => ({ place: (_, site) => site.hosts[get(limit)] }) },
    });
    const driver = simulatedSite({ hosts: [{ name: 'node', count: 5, cores: 8, memoryGib: 32 }] });
    const policy = { placement: 'chosen', migration: 'none' };
    const site = await createSiteController({ knowledge: ':memory:', driver, modules, plugins: [factory], policy });
    expect(JSON.stringify((await site.place({ name: 'vm', cores: 1, memoryGib: 1 })).steps)).toContain('node-3');
    await site.close();
  });
});

test.each([
  [{ plugins: [({ get }) => get(token('absent'))] }, 'no service is bound to "absent"'],
  [{ plugins: [async () => ({ name: 'late' })] }, 'not a promise'],
  [{ plugins: [{ name: 'seats' }, { name: 'seats' }] }, 'also named "seats"; give one of them another name'],
  [{ plugins: [{ name: 'p', analyzers: [atMost('x', 1), atMost('x', 2)] }] }, 'two of its analyzers are named "x"'],
  [{ plugins: [{ name: 'p', placements: { mine: {} } }] }, 'plugins[0].placements.mine: must be a function'],
  [{ container: {} }, 'container: unknown key'],
  [{ modules: [{}] }, 'must be an inversify ContainerModule'],
])('the misuse %# is refused when the controller is made', async (options, message) => {
  await expect(createController({ knowledge: ':memory:', ...options })).rejects.toThrow(message);
});

test("a plugin with a built-in's name, or of a class, takes effect beside the others", async () => {
  class Site {
    name = 'constraints';
    most = 6;
    get analyzers() {
      return [atMost('site', this.most)];
    }
  }
  const controller = await scratchController({ plugins: [new Site()] });
  expect(await nodesOf(controller)).toBe(6);
  expect((await controller.plan({ ...job, constraints: ['nodes <= 2'] })).best.configuration.parameters.nodes).toBe(2);
});

test('a part replaces an earlier one of its name, and the doctor says so', async () => {
  const plugins = [2, 5].map((most) => ({ name: `at-most-${most}`, analyzers: [atMost('size', most)] }));
  const controller = await scratchController({ plugins });
  expect(await nodesOf(controller)).toBe(5);
  expect((await controller.doctor()).at(-1).what).toBe(
    'the plugin "at-most-5" replaces "size" among the analyzers of "at-most-2"',
  );
});

test('a monitor that looks at the owner has a reading for each, and others share one', async () => {
  let reads = 0;
  const share = { name: 'share', read: async (_, { owner }) => ({ ada: 2, bob: 7 })[owner] };
  const monitors = [share, { name: 'shared', read: async () => ++reads }];
  const analyzers = [
    { name: 'share', shape: (space, { reading }) => space.narrow('nodes', { max: reading(share) }, 'share') },
  ];
  const controller = await scratchController({ plugins: [{ name: 'p', monitors, analyzers }] });
  expect(await Promise.all(['ada', 'bob', 'ada'].map((owner) => nodesOf(controller, { owner })))).toEqual([2, 7, 2]);
  expect(reads).toBe(1);
});

describe('a faulty plugin fails only the plans that it touches, by name', () => {
  const odd = (fault) => (given) => (given.application.name === 'odd' ? fault() : undefined);
  const model = (forJob, learn = () => {}) => ({ model: () => ({ learn, forJob: odd(forJob) }) });
  const down = async () => Promise.reject(new Error('down'));
  test.each([
    ['an async check', { analyzers: [{ name: 'p', check: (_, context) => odd(down)(context.job) }] }],
    ['an async shape', { analyzers: [{ name: 'p', shape: (space, context) => odd(down)(context.job) ?? space }] }],
    [
      'a claim with no name',
      {
        analyzers: [
          { name: 'p', check: (_, context) => odd(() => ({ claims: [{ amount: 1, limit: 1 }] }))(context.job) },
        ],
      },
    ],
    ['a model that throws', model(down)],
    ['an async learn', model(() => {}, down)],
    ['an async predictor', model(() => down)],
    ['an estimate that is a number', model(() => () => ({ runtimeS: 5, runs: 1 }))],
    ['an estimate of NaN', model(() => () => ({ runtimeS: exactly(NaN), runs: 1 }))],
    ['an async utility', { utilities: [{ name: 'p', loss: down }] }, { utility: 'p' }],
  ])('%s', async (_, parts, more = {}) => {
    const controller = await scratchController({ plugins: [{ name: 'p', ...parts }] });
    await controller
      .record([{ job: named('odd'), configuration: { resource: 'r', parameters: { nodes: 1 } }, runtimeS: 5 }])
      .catch(() => {});
    const error = await controller.plan({ ...named('odd'), ...more }).catch((thrown) => thrown);
    expect([error instanceof PluginError, error.message]).toEqual([true, expect.stringContaining('"p" failed')]);
    expect(await nodesOf(controller)).toBe(8);
  });

  test('a model that hangs', async () => {
    const world = await World.forTest({ plugins: [{ name: 'p', ...model(never) }] });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const hung = world.submit({ application: { name: 'odd' } }).catch(({ message }) => message);
    expect((await world.controller.submit(jobOf())).status).toBe('queued');
    await vi.advanceTimersByTimeAsync(30_000);
    expect(await hung).toBe('the model of the plugin "p" failed: no answer in 30 s');
  });

  test('a planner that returns garbage', async () => {
    const controller = await scratchController({ plugins: [{ name: 'p', planner: { rank: async () => [{}] } }] });
    await expect(controller.plan(job)).rejects.toThrow('the planner of the plugin "p" failed');
  });

  test('a subscriber that throws only warns', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const factory = ({ get }) => (
      get(tokens.events)
        .pipe(filter(({ type }) => type === 'planned'))
        .subscribe(down),
      { name: 'p' }
    );
    expect(await nodesOf(await scratchController({ plugins: [factory] }))).toBe(8);
    expect(warn.mock.calls.map(([{ message }]) => message)).toEqual([
      "a plugin's subscriber to the events failed: down",
    ]);
    warn.mockRestore();
  });
});

test('each phase emits its event when it happens, also for a job that is refused', async () => {
  const seen = [];
  const analyzers = [
    { name: 'p', shape: (space) => (seen.push('shape'), space), check: () => (seen.push('check'), { reject: 'no' }) },
  ];
  const controller = await scratchController({ plugins: [{ name: 'p', analyzers }] });
  controller.events$.subscribe(({ type }) => seen.push(type));
  await expect(controller.plan(job)).rejects.toThrow('no');
  expect([...new Set(seen)]).toEqual(['monitored', 'shape', 'analyzed', 'check', 'infeasible']);
});
