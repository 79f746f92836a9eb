import { describe, expect, test } from 'vitest';
import { actionsOf, hall, openSite, outcomesOf } from '../../support/site.js';

const never = () => new Promise(() => {});
const fail = () => {
  throw new Error('it broke');
};

describe('a migration policy', () => {
  const open = (make, options) =>
    openSite(hall([2], [4]), {
      plugins: [{ name: 'p', migrations: { mine: make } }],
      policy: { migration: 'mine' },
      ...options,
    });
  const move = (draft) => draft.tryMove(draft.hosts[0].vms[0], draft.hosts[1]);
  const moveLater = async (draft) => {
    await null;
    move(draft);
    fail();
  };
  const hang = (draft) => {
    while (move(draft)) draft.undo();
  };

  test.each([
    [{ propose: fail }, 'propose() of the migration policy "mine" failed: it broke'],
    [{ propose: moveLater }, 'propose() of the migration policy "mine" failed: propose() must be synchronous'],
    [
      { propose: (draft) => draft.tryMove('v0.0', 'h-1') },
      /propose\(\) of the migration policy "mine" failed: tryMove takes/,
    ],
    [{ propose() {}, objective: { name: 'x', lossOf() {} } }, '"mine" has an objective whose loss is not a number'],
    [{ propose: hang }, 'the policy "utility + mine" did not return within 1 s'],
  ])('that is faulty fails its plan, and leaves the rest working: %#', async (policy, message) => {
    const { site } = await open(() => policy, { policyTimeoutS: 1 });
    await expect(site.recommend()).rejects.toThrow(message);
    expect((await site.show()).hosts.map(({ reservedCores }) => reservedCores)).toEqual([2, 4]);
    expect(actionsOf(await site.recommend({ migration: 'consolidation' }))).toEqual(['migrate v0.0 h-1']);
  });

  test.each(['observe', 'save'])('that throws in %s is reported with the plan', async (method) => {
    const { site } = await open(() => ({ propose: move, [method]: fail }));
    const plan = await site.cycle();
    expect([actionsOf(plan), plan.warnings]).toEqual([
      ['migrate v0.0 h-1'],
      [`${method}() of the migration policy "mine" failed: it broke`],
    ]);
  });

  test.each([[{ propose() {} }], [() => ({})], [() => undefined]])('that is malformed is refused: %#', async (make) => {
    await expect(open(make)).rejects.toThrow(/"mine".* must be a function|mine.*function/);
  });
});

test.each([
  [() => 'h-0', 'must return one of site.hosts'],
  [async () => fail(), 'failed: place() must be synchronous'],
  [(vm, site) => site.hosts[0], 'chose h-0, where x does not fit'],
])('a placement policy is held to its contract: %#', async (place, message) => {
  const plugins = [{ name: 'p', placements: { mine: () => ({ place }) } }];
  const { site } = await openSite(hall([8], []), { plugins, policy: { placement: 'mine' } });
  await expect(site.place({ name: 'x', cores: 1 })).rejects.toThrow(`the placement policy "mine" ${message}`);
});

const FAULTY_READS = [
  [never, 'no answer in 0.2 s (readTimeoutS)'],
  [fail, 'it broke'],
  [() => undefined, 'read() returned'],
  [async () => ({ hosts: [null] }), 'hosts[0]'],
];

test.each(FAULTY_READS)('a faulty monitor is named, and the loop works without it: %#', async (read, error) => {
  const { site } = await openSite(hall([2], [4]), { monitors: [{ name: 'probe', read }], readTimeoutS: 0.2 });
  expect(actionsOf(await site.recommend())).toEqual(['migrate v0.0 h-1']);
  expect((await site.show()).monitors[1]).toEqual({ name: 'probe', error: expect.stringContaining(error) });
});

test.each(FAULTY_READS)(
  'a faulty driver is named, and the last state is shown until it recovers: %#',
  async (read, error) => {
    const { site, driver } = await openSite(hall([2], [4]), { readTimeoutS: 0.2 });
    await site.show();
    driver.read = read;
    await expect(site.recommend()).rejects.toThrow(error);
    expect(await site.show({ maxAgeS: 0 })).toMatchObject({
      vmCount: 2,
      monitors: [{ error: expect.stringContaining(error) }],
    });
    delete driver.read;
    await expect
      .poll(async () => (await site.show({ maxAgeS: 0 })).monitors[0].error, { timeout: 20_000 })
      .toBeUndefined();
  },
);

test('an invalid reading of one host makes only that host unavailable', async () => {
  const { site, driver } = await openSite(hall([2], [4], [1]));
  await site.show();
  await driver.start({ name: 'odd', cores: '2' }, 'h-2');
  expect(actionsOf(await site.recommend())).toEqual(['migrate v0.0 h-1']);
  expect((await site.show()).hosts[2]).toMatchObject({
    vms: 1,
    note: expect.stringContaining('simulator gave an invalid reading: vms[1]'),
  });
});

test('an action that hangs fails its step', async () => {
  const { site, driver } = await openSite(hall([2], [4]), { actionTimeoutS: 0.05 });
  driver.migrate = never;
  expect(outcomesOf(await site.apply((await site.recommend()).id))).toEqual(['no answer in 0.05 s (actionTimeoutS)']);
});

test('each phase of a cycle emits its event, in order', async () => {
  const { site, events } = await openSite(hall([2], [4]), { act: true });
  await site.cycle();
  expect([...new Set(events.map(({ type }) => type))]).toEqual([
    'monitored',
    'analyzed',
    'planned',
    'step',
    'moved',
    'ended',
  ]);
});
