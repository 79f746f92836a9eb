import { join } from 'node:path';
import { createSiteController } from 'mapek';
import { simulate } from 'mapek/simulator';
import { multiplied, simulatedSite } from 'mapek/site';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../support/scratch.js';
import { actionsOf, hall, openSite } from '../../support/site.js';

const told = (events) =>
  events.filter(({ host }) => host).map(({ type, vm, host }) => [vm, type, host].filter(Boolean).join(' '));

/** A driver that reads whatever `hosts` holds. */
const listing = (hosts) => ({ name: 'list', read: async () => ({ hosts }), async migrate() {}, async start() {} });
const on = (name, vms = [], cores = 8) => ({ name, state: 'on', hardware: { cores }, vms });

describe('the live model', () => {
  test('picks up VMs that others start, move and stop', async () => {
    const { site, driver, events, hosts } = await openSite(hall([2, 1], [4]));
    await site.show();
    await driver.start({ name: 'new', cores: 3 }, 'h-1');
    await driver.migrate('v1.0', 'h-1', 'h-0');
    driver.stop('v0.0', 'h-0');
    expect(await hosts('reservedCores')).toEqual([5, 3]);
    expect(told(events)).toEqual(['v1.0 moved h-0', 'new started h-1', 'v0.0 stopped h-0']);
  });

  test('gives a silent host no VM, moves none of its own, and takes it back', async () => {
    const { site, driver, events, hosts } = await openSite(hall([6], [1]));
    await site.show();
    driver.fail('h-0');
    expect([await hosts('state'), await hosts('vms')]).toEqual([
      ['unavailable', 'on'],
      [1, 1],
    ]);
    expect(actionsOf(await site.place({ name: 'x', cores: 1 }))).toEqual(['place x h-1']);
    expect(actionsOf(await site.recommend())).toEqual([]);
    driver.repair('h-0');
    expect(actionsOf(await site.place({ name: 'x', cores: 1 }))).toEqual(['place x h-0']);
    expect(told(events)).toEqual(['unavailable h-0', 'recovered h-0']);
  });

  test('follows hosts that come, change and go, and VMs that are resized', async () => {
    const list = [on('a', [{ name: 'x', cores: 2 }]), { name: 'b', state: 'silent', note: 'no route' }];
    const { site, events, hosts } = await openSite(undefined, { driver: listing(list) });
    expect((await site.show()).hosts[1]).toMatchObject({ state: 'unavailable', cores: 0, note: 'no route' });
    list.splice(0, 2, on('a', [{ name: 'x', cores: 3 }], 16), on('b', [{ name: 'y', cores: 1 }]));
    expect([await hosts('cores'), await hosts('reservedCores')]).toEqual([
      [16, 8],
      [3, 1],
    ]);
    list.shift();
    expect(await site.show({ maxAgeS: 0 })).toMatchObject({ vmCount: 1, hosts: [{ name: 'b', vms: 1 }] });
    expect(told(events)).toEqual(['recovered b', 'y started b', 'x stopped a']);
  });

  test('holds room on both hosts for a migration under way, and leaves pinned VMs alone', async () => {
    const list = [
      on('a', [{ name: 'x', cores: 2, movingTo: 'b' }]),
      on('b'),
      on('c', [{ name: 'y', cores: 1, pinned: true }]),
    ];
    const { site, hosts } = await openSite(undefined, { driver: listing(list) });
    expect(await hosts('reservedCores')).toEqual([2, 2, 1]);
    expect(actionsOf(await site.recommend())).toEqual([]);
    delete list[0].vms[0].movingTo;
    expect(await hosts('reservedCores')).toEqual([2, 0, 1]);
    expect(actionsOf(await site.recommend())).toEqual(['migrate x c']);
  });

  test("merges the driver, the monitors and the operator's descriptor, and takes no host from a monitor", async () => {
    let read = async () => ({
      hosts: [{ name: 'a', state: 'on', load: 0.4 }, { name: 'b', state: 'silent' }, on('database')],
      vms: new Map([['id-1', { load: 0.25 }]]),
    });
    const { site } = await openSite(undefined, {
      driver: listing([on('a', [{ name: 'x', id: 'id-1', cores: 4 }]), on('b')]),
      monitors: [{ name: 'probe', read: () => read() }],
      infrastructure: { hosts: [{ name: 'a', cores: 4, rack: 'r1' }], vms: [{ name: 'x', cores: 4, kind: 'web' }] },
    });
    const { hosts, vms } = await site.show({ vms: true });
    expect(hosts).toMatchObject([
      { cores: 4, rack: 'r1', load: 0.4, vmLoad: 0.25, measuredLoad: 0.4 },
      { state: 'unavailable' },
    ]);
    expect(vms).toMatchObject([{ name: 'x', host: 'a', kind: 'web', ageS: undefined }]);

    read = () => Promise.reject(new Error('it is down'));
    expect(await site.show({ maxAgeS: 0 })).toMatchObject({
      hosts: [{ state: 'on', measuredLoad: undefined }, { state: 'unavailable' }],
      monitors: [{ error: undefined }, { name: 'probe', error: 'it is down' }],
    });
  });

  test('says when a monitor knows the hosts by other names', async () => {
    const monitors = [{ name: 'probe', read: async () => ({ hosts: [on('h-0.example')] }) }];
    const { site } = await openSite(hall([]), { monitors });
    expect((await site.show()).monitors[1].error).toContain('"h-0.example"');
  });

  test('is shown as last known while the driver fails, and nothing is planned', async () => {
    const { site, driver } = await openSite(hall([1], [1]));
    await site.show();
    driver.read = () => Promise.reject(new Error('no answer'));
    expect(await site.show({ maxAgeS: 0 })).toMatchObject({ vmCount: 2, monitors: [{ error: 'no answer' }] });
    await expect(site.recommend()).rejects.toThrow('simulator: no answer');
  });
});

describe('a snapshot', () => {
  test('is stored, and can be multiplied and simulated', async () => {
    const { site } = await openSite(hall([2], [2], []));
    const snapshot = await site.snapshot('monday');
    expect(await site.snapshots()).toMatchObject([{ name: 'monday' }]);
    expect(await site.storedSnapshot('monday')).toEqual(snapshot);
    const policies = ['none', 'consolidation'].map((migration) => ({ placement: 'best-fit', migration }));
    const { outcomes } = await simulate({ infrastructure: multiplied(snapshot, 2), durationS: 3600, policies });
    expect(outcomes.map(({ totals }) => totals.hostHours)).toEqual([4, 1 + 3 / 12]);
  });

  test('can be planned for without a driver, but not acted on', async () => {
    const snapshot = await (await openSite(hall([2], [2]))).site.snapshot();
    const infrastructure = join(scratch({ 'site.json': snapshot }), 'site.json');
    const site = await createSiteController({ knowledge: ':memory:', infrastructure });
    onTestFinished(() => site.close());
    const plan = await site.recommend();
    expect(actionsOf(plan)).toEqual(['migrate v0.0 h-1']);
    await expect(site.apply(plan.id)).rejects.toThrow('needs the option driver');
  });
});

test("a kind's load profile is learnt, outlasts the controller, and sizes a new VM of that kind", async () => {
  const vms = [{ name: 'web', count: 4, host: 'h', kind: 'web', cores: 4 }];
  const load = (vm, elapsedS) => (elapsedS < 5500 ? 0.1 : 0.2);
  const driver = simulatedSite({ hosts: [{ name: 'h', cores: 4 }], vms, packBy: 'used' }, { load });
  const knowledge = join(scratch(), 'knowledge.db');
  const first = await openSite(undefined, { driver, knowledge });
  for (let i = 0; i < 20; i++, driver.advance(1000)) await first.site.cycle();
  await first.site.close();

  const { site } = await openSite(undefined, { driver, knowledge });
  expect(site.profiles()).toEqual([{ kind: 'web', samples: 80, mean: 0.17, p95: 0.2 }]);
  const plan = await site.place([
    { name: 'stranger', cores: 4 },
    { name: 'known', kind: 'web', cores: 4 },
  ]);
  expect([actionsOf(plan), plan.unplaced]).toEqual([['place known h'], ['stranger']]);
});

test.each([
  [{}, 'a site needs a driver, a monitor or an infrastructure'],
  [{ infrastructure: hall([]), act: true }, 'act: needs a driver'],
  [{ infrastructure: hall([]), periods: 5 }, 'did you mean "periodS"'],
  [{ infrastructure: hall([]), policy: { migration: 'dran' } }, 'did you mean "drain"'],
  [{ driver: { name: 'half' } }, 'driver.read'],
])('misuse is named: %#', async (options, message) => {
  await expect(createSiteController({ knowledge: ':memory:', ...options })).rejects.toThrow(message);
});
