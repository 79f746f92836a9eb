import { join } from 'node:path';
import { seededRandom } from 'mapek/plugin';
import { simulate } from 'mapek/simulator';
import { simulatedSite } from 'mapek/site';
import { describe, expect, test } from 'vitest';
import { scratch } from '../../support/scratch.js';
import { actionsOf, hall, openSite, withoutSwitch } from '../../support/site.js';

const sum = (values) => values.reduce((a, b) => a + b, 0);

describe("a plan's watts", () => {
  test.each([
    ['with a power switch', (driver) => driver, 0],
    ['without one', withoutSwitch, 210],
  ])('are what the hosts then draw, %s', async (_, prepare, savableWatts) => {
    const driver = prepare(simulatedSite(hall([2], [2], [2])));
    driver.loadOutside('h-2', 0.1);
    const { site, hosts } = await openSite(undefined, { driver, spareHosts: 0 });
    const { id, before, expected, steps } = await site.recommend();
    expect(before.watts).toBeCloseTo(sum(await hosts('watts')));
    expect(before.watts - expected.watts).toBeCloseTo(sum(steps.map(({ gainWatts }) => gainWatts)));
    await site.apply(id);
    expect(expected.watts).toBeCloseTo(sum(await hosts('watts')));
    expect((await site.show()).watts).toBeCloseTo(expected.watts);
    expect(expected.savableWatts).toBeCloseTo(savableWatts);
  });

  test('start from measured power, which also scales the curves of a snapshot', async () => {
    const read = async () => ({ hosts: [{ name: 'h-1', state: 'on', watts: 250, usedMemoryGib: 3 }] });
    const { site } = await openSite(hall([2], [4]), { monitors: [{ name: 'meter', read }], spareHosts: 0 });
    expect((await site.show()).hosts[1]).toMatchObject({ watts: 250, measuredWatts: 250, usedMemoryGib: 3 });
    expect(await site.recommend()).toMatchObject({ before: { watts: 362.5 }, expected: { watts: 275 } });
    expect((await site.snapshot()).hosts[1].watts).toEqual([200, 400]);
  });

  test("follow the hosts' measured load where their VMs are not measured", async () => {
    const host = (name, load, cores) => ({
      name,
      state: 'on',
      load,
      hardware: { cores: 8 },
      vms: [{ name: `${name}1`, cores }],
    });
    const read = async () => ({ hosts: [host('a', 0.05, 2), host('b', 0.4, 4)] });
    const { site } = await openSite(undefined, { driver: { name: 'list', read, migrate() {}, start() {} } });
    const plan = await site.recommend();
    expect(actionsOf(plan)).toEqual(['migrate a1 b']);
    expect(plan.expected.watts).toBeCloseTo(245);
  });
});

test('without a power switch, no plan uses a host that is off', async () => {
  const hosts = [
    { name: 'on', cores: 2 },
    { name: 'off', cores: 8, state: 'off' },
  ];
  const { site } = await openSite(undefined, { driver: withoutSwitch(simulatedSite({ hosts })) });
  expect(await site.place({ name: 'x', cores: 4 })).toMatchObject({ steps: [], unplaced: ['x'] });
});

test('a plan says what it leaves unsolved', async () => {
  const vms = [
    ...[0, 1].map((i) => ({ name: `v${i}`, count: 3, host: `h-${i}`, cores: 4 })),
    { name: 'big', cores: 6 },
  ];
  const { site } = await openSite({ ...hall([], []), vms, packBy: 'used' });
  const plan = await site.recommend();
  expect(plan.warnings).toEqual(['No host has room for big.', '2 hosts will still be overloaded: h-0, h-1.']);
  expect(await site.latestPlan()).toEqual(plan);
});

test('a plan that was carried out by hand is no longer recommended', async () => {
  const { site, driver } = await openSite(hall([2], [4]), { spareHosts: 0 });
  const { id } = await site.recommend();
  await driver.migrate('v0.0', 'h-0', 'h-1');
  driver.advance(10);
  const steps = [{ note: 'done by hand' }, { type: 'power-off', status: 'skipped' }];
  expect(await site.plans()).toMatchObject([{ id, status: 'applied', steps }]);
  await driver.migrate('v0.0', 'h-1', 'h-0');
  expect(await site.apply(id)).toMatchObject({ steps });
});

describe("a host's state in the descriptor, beside a driver", () => {
  const declaring = (state) => ({ hosts: [{ name: 'h-1', cores: 8, state }] });

  test.each(['failed', 'off'])('keeps VMs off a running host that is marked as %s', async (state) => {
    const { site } = await openSite(hall([2], [4]), { infrastructure: declaring(state) });
    expect(actionsOf(await site.recommend())).toEqual([]);
    expect((await site.show()).hosts[1]).toMatchObject({ state: 'unavailable', note: expect.stringContaining(state) });
  });

  test('lets a silent host that is marked as off be switched on', async () => {
    const { site, driver, hosts } = await openSite(hall([8], []), { infrastructure: declaring('off') });
    driver.fail('h-1');
    expect(await hosts('state')).toEqual(['on', 'off']);
    expect(await site.apply((await site.place({ name: 'x', cores: 1 })).id)).toMatchObject({ status: 'applied' });
  });
});

describe('the energy predicted from a snapshot', () => {
  function campus() {
    const random = seededRandom(1);
    const hosts = [
      { name: 'old', count: 6, cores: 16, memoryGib: 128, watts: [180, 320], offWatts: 5 },
      { name: 'new', count: 6, cores: 24, memoryGib: 128, watts: [90, 170, 240], offWatts: 5 },
      { name: 'broken', cores: 16, state: 'failed' },
    ];
    const vms = Array.from({ length: 48 }, (_, i) => ({
      ...{ name: `v${i}`, host: `${i % 2 ? 'old' : 'new'}-${Math.floor(6 * random() ** 2)}` },
      ...{ cores: 2 + 2 * (i % 2), memoryGib: 4, ageS: 3e6 * random(), spread: i < 3 ? 'db' : undefined },
    }));
    return { hosts, vms: [...vms, { name: 'stranded', host: 'broken', cores: 4 }], packBy: 'used' };
  }
  const daily = ({ name }, atS) =>
    0.4 + 0.3 * Math.sin((2 * Math.PI * Math.floor(atS / 1800)) / 48 + name.slice(1) / 20);

  /** Runs the loop for a day, and returns its kWh. */
  async function runDay(site, driver) {
    let kwh = 0;
    for (let i = 0; i < 48; i++, driver.advance(1800)) {
      await site.cycle();
      kwh += (await site.show({ maxAgeS: 0 })).watts / 2000;
    }
    return kwh;
  }

  const cases = ['utility', 'drain', 'consolidation'].flatMap((name) => [
    [name, true],
    [name, false],
  ]);
  test.each(cases)(
    'under %s, power switch %s, is within 1 percent of what the loop uses',
    async (migration, hasSwitch) => {
      const driver = simulatedSite(campus(), { load: daily });
      const options = { driver: hasSwitch ? driver : withoutSwitch(driver), periodS: 1800, spareHosts: 1 };
      const knowledge = join(scratch(), 'knowledge.db');
      const watching = await openSite(undefined, { ...options, knowledge, policy: { migration } });
      await runDay(watching.site, driver);
      const { site } = await openSite(undefined, { ...options, knowledge, policy: { migration }, act: true });
      const { totals } = (await simulate(await site.scenario())).outcomes[0];
      expect(Math.abs(totals.energyKwh / (await runDay(site, driver)) - 1)).toBeLessThan(0.01);
      expect(totals.migrations).toBeGreaterThan(0);
    },
  );
});
