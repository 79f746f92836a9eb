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

  test.each(['failed', 'disabled', 'off'])('keeps VMs off a running host that is marked as %s', async (state) => {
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

  /** Runs the loop for a day, and returns its kWh. With `applies`, it applies each plan as `act` would. */
  async function runDay(site, driver, applies = false) {
    let kwh = 0;
    for (let i = 0; i < 48; i++, driver.advance(1800)) {
      const { id, steps } = await site.cycle();
      if (applies && steps.length > 0) await site.apply(id);
      // A cycle and a plan each end with a reading of the site, which `show` reuses.
      kwh += (await site.show()).watts / 2000;
    }
    return kwh;
  }

  // A restart needs a database file, which is slow, so only the policy that learns is restarted with `act`.
  test.each([
    ['utility', true, true],
    ['utility', false, true],
    ['drain', true, false],
    ['drain', false, false],
    ['consolidation', true, false],
    ['consolidation', false, false],
  ])('under %s, power switch %s, is within 1 percent of what the loop uses', async (migration, hasSwitch, restarts) => {
    const driver = simulatedSite(campus(), { load: daily });
    if (!hasSwitch) withoutSwitch(driver);
    const knowledge = restarts ? join(scratch(), 'knowledge.db') : ':memory:';
    const options = { driver, knowledge, periodS: 1800, spareHosts: 1, policy: { migration } };
    const watching = await openSite(undefined, options);
    await runDay(watching.site, driver);
    const { site } = restarts ? await openSite(undefined, { ...options, act: true }) : watching;
    const { totals } = (await simulate(await site.scenario())).outcomes[0];
    expect(Math.abs(totals.energyKwh / (await runDay(site, driver, !restarts)) - 1)).toBeLessThan(0.01);
    expect(totals.migrations).toBeGreaterThan(0);
  });

  const unmeasuredVms = (driver) => {
    const read = driver.read.bind(driver);
    const strip = (host) => ({ ...host, vms: host.vms.map((vm) => ({ ...vm, load: undefined })) });
    driver.read = async () => ({ hosts: (await read()).hosts.map(strip) });
  };
  test.each([
    ['an empty drained host', async (site) => site.apply((await site.drain('h-2')).id)],
    ['a drained host whose VM found no room', async (site) => site.apply((await site.drain('h-0')).id)],
    ['load outside the VMs', (_, driver) => driver.loadOutside('h-1', 0.4)],
    ['VMs that are not measured', (_, driver) => unmeasuredVms(driver)],
  ])('is what the hosts draw, with %s', async (_, prepare) => {
    const { site, driver } = await openSite(undefined, {
      driver: withoutSwitch(simulatedSite(hall([8], [4], [2]))),
      policy: { migration: 'none' },
    });
    await prepare(site, driver);
    const { watts } = await site.show({ maxAgeS: 0 });
    const { outcomes, warnings } = await simulate(await site.scenario());
    expect(outcomes[0].totals.energyKwh).toBeCloseTo((24 * watts) / 1000);
    expect(warnings).toEqual([]);
    expect((await site.whatIf()).before.watts).toBeCloseTo(watts);
  });
});

describe('the VMs of a silent host', () => {
  async function openWithSilentHost(infrastructure, options) {
    const { site, driver } = await openSite(infrastructure, options);
    await site.show();
    driver.fail('h-0');
    return site;
  }

  test('are moved by no policy', async () => {
    const site = await openWithSilentHost(hall([1], [4]), { policy: { migration: 'drain' } });
    expect(actionsOf(await site.recommend())).toEqual([]);
  });

  test('are down in a simulation of the loop', async () => {
    const site = await openWithSilentHost(hall([2], [4]));
    const { outcomes, warnings } = await simulate(await site.scenario());
    expect(outcomes[0].totals).toMatchObject({ downVms: 1, downVmHours: 24 });
    expect(warnings).toEqual([expect.stringContaining('v0.0')]);
  });

  test('need room in a what-if', async () => {
    const site = await openWithSilentHost(hall([6], [4], [4]));
    expect(await site.whatIf()).toMatchObject({ fits: false, unplaced: ['v0.0'] });
  });
});

test('a drain names a VM that came to the host after the plan was made', async () => {
  const { site, driver } = await openSite(hall([2], [4]));
  const { id } = await site.drain('h-0');
  await driver.start({ name: 'late', cores: 1 }, 'h-0');
  const outcome = { unplaced: ['late'], warnings: ['h-0 still holds late; drain it again.'] };
  expect(await site.dryRun(id)).toMatchObject(outcome);
  expect(await site.apply(id)).toMatchObject(outcome);
});
