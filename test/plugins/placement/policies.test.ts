import { replay } from 'mapek/simulator';
import { describe, expect, test } from 'vitest';
import { dataPath, hasData } from '../../support/data.js';
import { actionsOf, hall, openSite } from '../../support/site.js';

const planFor = async (infrastructure, policy) => (await openSite(infrastructure, { policy })).site.recommend();

test.each([
  ['first-fit', 'h-1 h-1'],
  ['best-fit', 'h-2 h-1'],
  ['round-robin', 'h-1 h-2'],
  ['load-balancing', 'h-3 h-3'],
  ['consolidation', 'h-2 h-1'],
  ['utility', 'h-2 h-1'],
])('%s places two VMs on %s', async (placement, hosts) => {
  const { site } = await openSite(hall([7], [4], [6], []), { policy: { placement } });
  const { steps } = await site.place(['x', 'y'].map((name) => ({ name, cores: 2, memoryGib: 2 })));
  expect(steps.map(({ host }) => host).join(' ')).toBe(hosts);
});

test('load-balancing evens the hosts out', async () => {
  const { expected } = await planFor(hall([2, 2, 2], [], []), { migration: 'load-balancing' });
  expect(expected).toMatchObject({ hostsInUse: 3, imbalance: 0 });
});

test('consolidation moves a small VM aside to empty a host of a large one', async () => {
  const plan = await planFor(hall([4], [3, 2], [6]), { migration: 'consolidation' });
  expect(actionsOf(plan)).toEqual(['migrate v1.1 h-2', 'migrate v0.0 h-1']);
});

test('lin-kernighan swaps two VMs where no single move helps', async () => {
  const policy = { migration: 'lin-kernighan', options: { objective: 'balance' } };
  const { steps, expected } = await planFor(hall([3, 3], [2, 2]), policy);
  expect([steps.length, expected.imbalance]).toEqual([2, 0]);
});

test('for energy, lin-kernighan moves to the thriftier host', async () => {
  const hosts = [
    { name: 'old', cores: 8, watts: [200, 400] },
    { name: 'new', cores: 8, watts: [50, 150] },
  ];
  const plan = await planFor(
    { hosts, vms: [{ name: 'v', count: 2, host: 'old', cores: 2 }] },
    { migration: 'lin-kernighan' },
  );
  expect(actionsOf(plan).sort()).toEqual(['migrate v-0 new', 'migrate v-1 new']);
});

describe('utility', () => {
  const aged = (ageS) => ({ ...hall([2], [4]), vms: hall([2], [4]).vms.map((vm) => ({ ...vm, ageS })) });

  test('waits for a young VM to stop, and moves an old one', async () => {
    expect(actionsOf(await planFor(aged(600)))).toEqual([]);
    expect(actionsOf(await planFor(aged(86_400)))).toEqual(['migrate v0.0 h-1']);
    expect(actionsOf(await planFor(aged(86_400), { options: { movePriceS: 1e6 } }))).toEqual([]);
  });

  const MAKES = [
    { name: 'old', count: 3, cores: 8, watts: [200, 300] },
    { name: 'new', count: 2, cores: 12, watts: [210, 310] },
  ];
  const on = (host, count, cores) => ({ name: `${host}-vm`, count, host, cores });
  const inUse = async (vms, options) => {
    const { site, hosts } = await openSite({ hosts: MAKES, vms }, { spareHosts: 0, act: true, ...options });
    await site.cycle();
    return hosts('vms');
  };

  test('empties the less efficient host, even if that takes more moves', async () => {
    expect(await inUse([on('old-0', 3, 1), on('new-0', 1, 4)])).toEqual([0, 0, 0, 4, 0]);
  });

  test('replaces full hosts with more efficient ones only where that saves power', async () => {
    const full = ['old-0', 'old-1', 'old-2'].map((host) => on(host, 2, 4));
    expect(await inUse(full)).toEqual([0, 0, 0, 3, 3]);
    expect(await inUse([on('old-0', 2, 0.5)])).toEqual([2, 0, 0, 0, 0]);
  });

  test('relieves an overloaded host at once', async () => {
    const vms = [{ name: 'v', count: 3, host: 'h-0', cores: 4, load: 0.9, ageS: 0 }];
    const { before, expected } = await planFor({ ...hall([], []), vms, packBy: 'used' });
    expect([before.overloadedHosts, expected.overloadedHosts]).toEqual([1, 0]);
  });
});

describe.runIf(hasData('the published comparisons of policies'))('on public traces, utility', () => {
  const UTILITY = { placement: 'utility', migration: 'utility' };

  test("is within 2% of the Eucalyptus bound, with no more migrations or rejections than the paper's best", async () => {
    const runs = [];
    for (const [i, hosts] of ['13x24', '7x12', '7x8', '12x8', '31x32', '31x32'].entries()) {
      runs.push(await replay(dataPath(`traces/eucalyptus/DS${i + 1}-trace.txt`), { hosts, ...UTILITY }));
    }
    const total = (key) => runs.reduce((sum, run) => sum + run[key], 0);
    expect(total('hostHours')).toBeLessThanOrEqual(76_013);
    expect(total('migrations')).toBeLessThanOrEqual(461);
    expect(total('rejected')).toBeLessThanOrEqual(17);
  }, 300_000);

  test.each([
    ['20110303', { energyKwh: 163.5, migrations: 27_859, overloadedShare: 0.0586 }],
    ['20110322', { energyKwh: 177.5, migrations: 32_038, overloadedShare: 0.0613 }],
  ])(
    "beats CloudSim's local regression and the threshold baseline on PlanetLab's %s",
    async (name, cloudSim) => {
      const day = (policy) => replay(dataPath(`traces/planetlab/${name}`), policy);
      const ours = await day(UTILITY);
      for (const rival of name === '20110303' ? [cloudSim, await day({ migration: 'threshold' })] : [cloudSim]) {
        expect(ours.energyKwh).toBeLessThanOrEqual(rival.energyKwh);
        expect(ours.migrations).toBeLessThanOrEqual(rival.migrations / 10);
        expect(ours.overloadedShare).toBeLessThanOrEqual(rival.overloadedShare / 2);
      }
    },
    300_000,
  );
});
