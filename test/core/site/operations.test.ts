import { join } from 'node:path';
import fc from 'fast-check';
import { createSiteController } from 'mapek';
import { simulatedSite } from 'mapek/site';
import { describe, expect, test } from 'vitest';
import { scratch } from '../../support/scratch.js';
import { actionsOf, hall, openSite, outcomesOf } from '../../support/site.js';

const withSpread = (site, spread) => ({ ...site, vms: site.vms.map((vm) => ({ ...vm, spread })) });

describe('spread', () => {
  test('keeps replicas apart, also when only the descriptor names them', async () => {
    const { site } = await openSite(hall([2], [2]), { infrastructure: withSpread(hall([2], [2]), 'db') });
    expect(actionsOf(await site.recommend())).toEqual([]);
  });

  test('is restored where others have broken it, or else reported', async () => {
    const { site } = await openSite(withSpread(hall([1, 2], []), 'db'));
    expect((await site.recommend()).steps).toMatchObject([{ vm: 'v0.0', reason: 'separates the VMs of db' }]);
    const cramped = await openSite(withSpread(hall([1, 2]), 'db'));
    expect((await cramped.site.recommend()).warnings).toEqual([expect.stringMatching(/spread: v0.0, v0.1/)]);
  });

  test('is checked again before a step', async () => {
    const { site, driver } = await openSite({ ...hall([], []), vms: [{ name: 'a', cores: 1, spread: 'db' }] });
    const { id } = await site.recommend();
    await driver.start({ name: 'b', cores: 1, spread: 'db' }, 'h-0');
    expect(outcomesOf(await site.apply(id))).toEqual(['a would be too close to another VM of db']);
  });

  test('is remembered for VMs that mapek started, if the driver forgets it', async () => {
    const { site, driver } = await openSite(hall([], []));
    const start = driver.start.bind(driver);
    driver.start = ({ name, cores }, host) => start({ name, cores, ageS: 1e7 }, host);
    await site.apply((await site.place(['a', 'b'].map((name) => ({ name, cores: 1, spread: 'db' })))).id);
    expect(await site.recommend()).toMatchObject({ before: { hostsInUse: 2 }, steps: [] });
  });

  test('is never broken by a plan, at any step', async () => {
    const vm = fc.record({
      host: fc.nat(7),
      cores: fc.constantFrom(1, 2, 3),
      spread: fc.constantFrom('a', 'b', 'c', undefined),
    });
    const policy = fc.record({
      placement: fc.constantFrom('utility', 'first-fit', 'best-fit', 'round-robin', 'load-balancing', 'consolidation'),
      migration: fc.constantFrom('utility', 'drain', 'threshold', 'load-balancing', 'consolidation', 'lin-kernighan'),
    });
    const hosts = [0, 1, 2, 3, 4, 5].map((i) => ({
      name: `${i}`,
      rack: `r${i >> 1}`,
      cores: 8,
      watts: [50 + 40 * (i % 2), 200],
    }));
    let steps = 0;
    const property = fc.asyncProperty(
      fc.array(vm, { minLength: 4, maxLength: 14 }),
      policy,
      fc.boolean(),
      async (drawn, policy, drains) => {
        // Key "a" is spread by rack. Hosts 6 and 7 stand for none.
        const vms = drawn.map((vm, i) => ({
          ...vm,
          name: `v${i}`,
          host: hosts[vm.host]?.name,
          spreadBy: vm.spread === 'a' ? 'rack' : 'host',
        }));
        const driver = simulatedSite({ hosts, vms });
        const site = await createSiteController({ knowledge: ':memory:', driver, policy, concurrentMigrations: 3 });
        try {
          const plan = await (drains ? site.drain('0') : site.recommend());
          const where = new Map(vms.map(({ name, host }) => [name, host]));
          for (const step of plan.steps.filter(({ vm }) => vm)) {
            const { spread, spreadBy } = vms.find(({ name }) => name === step.vm);
            const domain = (host) => (spreadBy === 'rack' ? hosts[host]?.rack : host);
            const peers = vms.filter((other) => spread && other.spread === spread && other.name !== step.vm);
            expect(peers.map(({ name }) => domain(where.get(name)))).not.toContain(domain(step.host));
            where.set(step.vm, step.host);
            steps++;
          }
          if (plan.steps.length > 0) expect(await site.apply(plan.id)).toMatchObject({ status: 'applied' });
        } finally {
          await site.close();
        }
      },
    );
    await fc.assert(property, { numRuns: 100, seed: 1 });
    expect(steps).toBeGreaterThan(200);
  }, 60_000);
});

describe('draining a host', () => {
  test('empties it, and keeps it on and empty across restarts until it is undrained', async () => {
    const knowledge = join(scratch(), 'knowledge.db');
    const first = await openSite(hall([4, 3], [4], []), { knowledge });
    const cordons = [];
    first.driver.cordon = async (...call) => cordons.push(call);
    const plan = await first.site.drain('h-0');
    expect([actionsOf(plan), cordons]).toEqual([['migrate v0.0 h-1', 'migrate v0.1 h-2'], []]);
    expect(await first.site.apply(plan.id)).toMatchObject({ status: 'applied', after: plan.expected });

    const { site, hosts } = await openSite(undefined, { knowledge, driver: first.driver, spareHosts: 0 });
    expect([await hosts('state'), await hosts('vms')]).toEqual([
      ['unavailable', 'on', 'on'],
      [0, 2, 1],
    ]);
    expect([actionsOf(await site.recommend()), (await site.place({ name: 'x', cores: 8 })).unplaced]).toEqual([
      [],
      ['x'],
    ]);
    await site.undrain('h-0');
    expect(actionsOf(await site.place({ name: 'x', cores: 8 }))).toEqual(['place x h-0']);
    expect(cordons).toEqual([
      ['h-0', true],
      ['h-0', false],
    ]);
  });

  test('says which VMs cannot leave', async () => {
    const plan = await (await openSite(hall([6, 1], [4]))).site.drain('h-0');
    expect([actionsOf(plan), plan.warnings]).toEqual([
      ['migrate v0.1 h-1'],
      ['h-0 will not be empty: no other host has room for v0.0.'],
    ]);
  });

  test('works on one that is empty or disabled, and names the misuses', async () => {
    const infrastructure = { hosts: [{ name: 'h-1', cores: 8, state: 'failed' }] };
    const { site, driver, hosts } = await openSite(hall([], [1], [1], []), { infrastructure });
    for (const host of ['h-0', 'h-1']) await site.apply((await site.drain(host)).id);
    expect([await hosts('vms'), (await hosts('state'))[0]]).toEqual([[0, 0, 2, 0], 'unavailable']);
    driver.fail('h-2');
    await expect(site.drain('h-2')).rejects.toThrow('h-2 cannot be drained, because it is unreachable');
    await expect(site.drain('h0')).rejects.toThrow('did you mean "h-0"');
    await expect(site.undrain('h-3')).rejects.toThrow('"h-3" is not drained; the drained hosts are h-0');
  });
});

describe('after a restart', () => {
  test('the default policy still knows that two VMs have spikes, and keeps them apart', async () => {
    const vms = [0, 1].map((i) => ({ name: `v${i}`, host: `h-${i}`, cores: 8, ageS: 1e7 }));
    const load = (vm, atS) => (Math.floor(atS / 300) % 2 ? 0.9 : 0.1);
    const driver = simulatedSite({ ...hall([], []), vms, packBy: 'used' }, { load });
    const knowledge = join(scratch(), 'knowledge.db');
    const first = await openSite(undefined, { driver, knowledge });
    for (let i = 0; i < 12; i++, driver.advance(300)) await first.site.recommend();
    await first.site.close();
    const moves = async (options) =>
      (await (await openSite(undefined, { driver, ...options })).site.recommend()).steps.length;
    expect([await moves({ knowledge }), await moves({})]).toEqual([0, 1]);
  });

  test('a VM that the loop saw start keeps its age', async () => {
    const knowledge = join(scratch(), 'knowledge.db');
    const { site, driver } = await openSite(hall([]), { knowledge });
    await site.cycle();
    await driver.start({ name: 'x', cores: 1 }, 'h-0');
    await site.cycle();
    driver.advance(5000);
    const next = await openSite(undefined, { driver, knowledge });
    expect((await next.site.show({ vms: true })).vms[0].ageS).toBeCloseTo(5000, -2);
  });
});

describe('a snapshot', () => {
  test('keeps caps, weights and spread', async () => {
    const vm = { name: 'v', host: 'h-0', cores: 4, capCores: 1, weight: 512, spread: 'db', spreadBy: 'rack' };
    const { site, hosts } = await openSite({ ...hall([]), vms: [vm] });
    expect([(await site.snapshot()).vms, await hosts('load')]).toMatchObject([[vm], [1 / 8]]);
  });

  test('keeps the earlier versions of a name', async () => {
    const { site, driver } = await openSite(hall([1, 1, 1]));
    for (const vm of ['v0.0', 'v0.1', 'v0.2']) {
      await site.snapshot('now');
      driver.stop(vm, 'h-0');
      driver.advance(1);
    }
    const names = (await site.snapshots()).map(({ name }) => name);
    const sizes = await Promise.all(names.map(async (name) => (await site.storedSnapshot(name)).vms.length));
    expect([names, sizes]).toEqual([
      ['now', 'now@2', 'now@1'],
      [1, 2, 3],
    ]);
    await Promise.all([site.snapshot('now'), site.snapshot('now')]);
    expect(await site.snapshots()).toHaveLength(5);
    await expect(site.snapshot('now@1')).rejects.toThrow('cannot end in @ and a number');
  });

  test("has each VM's last day of loads, from the present time of day on", async () => {
    const load = ({ name }, atS) => (name === 'v0.0' ? (Math.floor(atS / 21_600) % 4) / 10 : 0.5);
    const driver = simulatedSite(hall([1, 1]), { load });
    const { site } = await openSite(undefined, { driver, periodS: 21_600 });
    for (let i = 0; i < 5; i++, driver.advance(21_600)) await site.cycle();
    const [varying, steady] = (await site.snapshot()).vms;
    expect([0, 80, 150, 280].map((step) => varying.loadHistory.values[step])).toEqual([0.1, 0.2, 0.3, 0]);
    expect([varying.loadHistory.stepS, steady.loadHistory]).toEqual([300, undefined]);
  });
});

describe('what if', () => {
  const racks = (...cores) => ({
    ...hall(...cores),
    hosts: cores.map((_, i) => ({ name: `h-${i}`, rack: `r${i >> 1}`, cores: 8 })),
  });

  test('a rack is lost', async () => {
    const { site, hosts } = await openSite(racks([4], [6], [4], [4]));
    expect(await site.whatIf({ lose: ['r0'] })).toMatchObject({ fits: false, unplaced: ['v1.0'] });
    const result = await site.whatIf({ lose: ['r0'], addHosts: [{ name: 'new', cores: 8 }] });
    expect([result.fits, ...actionsOf(result)]).toEqual([true, 'place v1.0 new', 'place v0.0 h-2']);
    expect([await hosts('vms'), await site.plans()]).toEqual([[1, 1, 1, 1], []]);
    await expect(site.whatIf({ lose: ['r00'] })).rejects.toThrow('no host, rack or location "r00"; did you mean "r0"');
    await expect(site.whatIf({ addHosts: [{ name: 'h-0', cores: 8 }] })).rejects.toThrow('"h-0" is defined twice');
  });

  test('the VMs grow by 30%', async () => {
    const { site } = await openSite(racks([4, 2, 1, 1], [2, 2, 1, 1], [4, 1, 1], []));
    await site.snapshot('monday');
    const { fits, steps } = await site.whatIf({ growBy: 0.3, snapshot: 'monday' });
    expect([fits, steps.reduce((sum, { spec }) => sum + spec.cores, 0)]).toEqual([true, 6]);
    await expect(site.whatIf({ growBy: 30 })).rejects.toThrow('such as 0.3 for 30%');
  });

  test('any one host is lost', async () => {
    const result = await (await openSite(racks([6], [3], [3]))).site.whatIf();
    expect(result).toMatchObject({
      fits: true,
      survivesHostLoss: false,
      criticalHosts: [{ host: 'h-0', unplaced: ['v0.0'] }],
    });
    expect(await (await openSite(racks([5], [3], [3]))).site.whatIf()).toMatchObject({ survivesHostLoss: true });
    const replicas = await (await openSite(withSpread(racks([1], [1]), 'db'))).site.whatIf();
    expect(replicas.criticalHosts.map(({ host }) => host)).toEqual(['h-0', 'h-1']);
  });
});
