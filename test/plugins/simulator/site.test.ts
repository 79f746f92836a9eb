import { describe, expect, it } from 'vitest';
import { simulate } from 'mapek/simulator';
import { near, run } from '../../support/simulation.js';

const EEFSIM = { name: 'h', cores: 4, watts: [230, 259, 273, 291, 304] };
const kwh = (joules) => expect.closeTo(joules / 3.6e6, 10);

const onOneCore = (jobs, more) =>
  run([{ name: 'h', cores: 1 }], { jobs }, { site: { overcommit: { cpu: 10 } }, ...more });

describe('power', () => {
  it.each([
    [[], 230],
    [[1], 259],
    [[2], 273],
    [[1, 1], 273],
    [[3], 291],
    [[1, 2], 291],
    [[4], 304],
    [[1, 1, 1, 1], 304],
  ])("of EEFSim's host with busy VMs of %j cores is %i W", async (sizes, watts) => {
    const vms = sizes.map((cores, i) => ({ name: `vm${i}`, cores }));
    const { energyKwh } = await run([EEFSIM], { vms }, { durationS: 3600, idleOffS: 'never' });
    expect(energyKwh).toBeCloseTo(watts / 1000, 10);
  });

  it('is integrated exactly, whatever the period of measurement', async () => {
    const jobs = [
      { name: 'a', durationS: 100.5, cores: 2 },
      { name: 'b', atS: 40.25, durationS: 200, load: { stepS: 50, values: [1, 0.5] } },
    ];
    const joules = 40.25 * 273 + 50 * 291 + 10.25 * 282 + 39.75 * 244.5 + 50 * 259 + 50 * 244.5;
    for (const periodS of [1, 7, 300])
      expect((await run([EEFSIM], { jobs }, { periodS })).energyKwh).toEqual(kwh(joules));
  });

  it('is spent while a host boots and idles, and falls to its standby when it is off', async () => {
    const host = { name: 'h', cores: 2, state: 'off', bootS: 60, watts: [100, 200], offWatts: 5 };
    const result = await run(
      [host],
      { jobs: [{ name: 'a', atS: 10, durationS: 100 }] },
      { idleOffS: 30, durationS: 300 },
    );
    expect(result.energyKwh).toEqual(kwh(10 * 5 + 60 * 100 + 100 * 150 + 30 * 100 + 100 * 5));
    expect(result).toMatchObject({ boots: 1, meanWaitS: 60 });
    expect(result.series.hosts.map(({ state }) => state).join()).toBe('off,booting,on,on,off,off');
  });
});

describe('the CPU', () => {
  it('gives weights of 20 and 80 a fifth and four fifths', async () => {
    const { at } = await onOneCore([
      { name: 'light', durationS: 20, weight: 20 },
      { name: 'heavy', durationS: 80, weight: 80 },
    ]);
    expect(at('finished')).toEqual({ light: near(100), heavy: near(100) });
  });

  it('holds a VM to its cap even on an idle host', async () => {
    expect((await onOneCore([{ name: 'a', durationS: 10, capCores: 0.25 }])).durationS).toEqual(near(40));
  });

  it('passes on what a capped or a quiet VM leaves', async () => {
    const { at } = await onOneCore([
      { name: 'capped', durationS: 30, weight: 800, capCores: 0.3 },
      { name: 'quiet', durationS: 100, weight: 800, load: 0.1 },
      { name: 'a', durationS: 20, weight: 10 },
      { name: 'b', durationS: 40, weight: 20 },
    ]);
    expect(Object.values(at('finished'))).toEqual(Array(4).fill(near(100)));
  });

  it('shares one core among many jobs as processor sharing does', async () => {
    const jobs = Array.from({ length: 10 }, (_, i) => ({ name: `j${i}`, durationS: i + 1 }));
    const ends = jobs.map((_, i) => near(jobs.reduce((sum, { durationS }) => sum + Math.min(durationS, i + 1), 0)));
    expect(Object.values((await onOneCore(jobs)).at('finished'))).toEqual(ends);
  });

  it("slows a job by its host's frequency", async () => {
    const jobs = [{ name: 'a', durationS: 100, frequencyGhz: 3 }];
    expect((await run([{ name: 'h', cores: 1, frequencyGhz: 2 }], { jobs })).durationS).toEqual(near(150));
  });

  it('serves the management domain first', async () => {
    const jobs = [
      { name: 'a', durationS: 100 },
      { name: 'b', atS: 50, durationS: 0 },
    ];
    const { at } = await onOneCore(jobs, { overheads: { create: { durationS: 20, cores: 0.5 } } });
    expect(at('started')).toEqual({ a: 20, b: 70 });
    expect(at('finished').a).toEqual(near(130));
  });
});

describe('a batch job', () => {
  const hosts = [{ name: 'h', count: 2, cores: 4, memoryGib: 8 }];

  it('waits for memory, where a VM is rejected', async () => {
    const three = [{ name: 'x', count: 3, memoryGib: 6, durationS: 10 }];
    expect(await run(hosts, { jobs: three })).toMatchObject({ finished: 3, durationS: 20, longestWaitS: 10 });
    expect(await run(hosts, { vms: three })).toMatchObject({ finished: 2, rejected: 1, durationS: 10 });
  });

  it('spans hosts if it is wider than one, and is passed only under backfill', async () => {
    const jobs = [
      { name: 'first', durationS: 10 },
      { name: 'wide', cores: 8, durationS: 10 },
      { name: 'small', durationS: 5 },
    ];
    expect((await run(hosts, { jobs })).at('started')).toEqual({ first: 0, wide: 10, small: 20 });
    const policy = { placement: 'first-fit', backfill: true };
    expect((await run(hosts, { jobs }, { policy })).at('started')).toEqual({ first: 0, wide: 10, small: 0 });
  });

  it('waits for those that it comes after', async () => {
    const jobs = [
      { name: 'last', durationS: 1, after: ['a', 'b'] },
      { name: 'a', durationS: 10 },
      { name: 'b', durationS: 30 },
    ];
    expect((await run(hosts, { jobs })).at('started').last).toBe(30);
  });

  it('starts again from its last checkpoint when its host fails', async () => {
    const failures = { planned: [{ host: 'h-0', atS: 75 }] };
    const jobs = [{ name: 'a', durationS: 100 }];
    expect(await run(hosts, { jobs }, { failures })).toMatchObject({ durationS: 175, restarts: 1, hostFailures: 1 });
    const saving = { failures, checkpointEveryS: 30, overheads: { checkpoint: { durationS: 2 } } };
    expect((await run(hosts, { jobs }, saving)).durationS).toEqual(near(75 + 40 + 2));
  });

  it('that is done does not run again if its host fails while its VM is destroyed', async () => {
    const settings = { failures: { planned: [{ host: 'h-0', atS: 105 }] }, overheads: { destroy: { durationS: 10 } } };
    const result = await run(hosts, { jobs: [{ name: 'a', durationS: 100 }] }, settings);
    expect(result).toMatchObject({ finished: 1, restarts: 0, durationS: 105 });
  });

  it('waits for a repair, and is given up after too many failures', async () => {
    const [one, jobs] = [[{ name: 'h', cores: 1 }], [{ name: 'a', durationS: 100 }]];
    const planned = [{ host: 'h', atS: 50, repairS: 500 }];
    expect((await run(one, { jobs }, { failures: { planned } })).durationS).toBe(650);
    expect(await run(one, { jobs }, { failures: { planned, restarts: 0 } })).toMatchObject({
      abandoned: 1,
      finished: 0,
    });
  });

  it('goes to the outside cloud after a wait, at its price', async () => {
    const cloud = { pricePerCoreHour: 0.5, billingUnitS: 3600, bootS: 60, afterS: 100 };
    const result = await run(hosts, { jobs: [{ name: 'j', count: 3, cores: 4, durationS: 3600 }] }, { cloud });
    expect(result).toMatchObject({ outsourced: 1, cloudCost: 2 * 4 * 0.5, durationS: 3760 });
  });

  it.each([
    [{ name: 'big', cores: 9 }, 'job big can never fit: it needs 9 cores'],
    [{ name: 'fat', memoryGib: 9 }, '9 GiB of memory'],
    [{ name: 'picky', needs: ['gpu'] }, 'gpu'],
    [{ name: 'loop', after: ['loop'] }, 'form a cycle'],
  ])('such as %j is refused with its cause', async (job, message) => {
    await expect(run(hosts, { jobs: [{ durationS: 1, ...job }] })).rejects.toThrow(message);
  });

  it('is not left waiting for room that will never come', async () => {
    const workload = { vms: [{ name: 'vm', count: 2, cores: 4 }], jobs: [{ name: 'a', durationS: 1 }] };
    await expect(run(hosts, workload)).rejects.toThrow('job a can never start');
  });
});

describe('a service', () => {
  const serve = (requestsPerS) =>
    run(
      [{ name: 'h', cores: 1 }],
      { services: [{ name: 's', cpuPerRequestS: 0.01, requestsPerS }] },
      { durationS: 100 },
    );

  it('answers as a queue with one server does', async () => {
    expect(await serve(75)).toMatchObject({ meanResponseS: near(0.04), requests: 7500, droppedRequests: 0 });
  });

  it('drops what its CPU cannot do', async () => {
    expect((await serve({ stepS: 50, values: [50, 130] })).droppedRequests).toEqual(near(30 * 50));
  });
});

describe('an outage', () => {
  const hosts = [
    { name: 'big', cores: 16 },
    { name: 'small', cores: 2 },
  ];
  const web = { name: 'web', cores: 8, requestsPerS: 10, cpuPerRequestS: 0.01 };

  it('of a VM shows in the totals and the warnings, until its host is repaired', async () => {
    const site = {
      vms: [
        { name: 'db', host: 'big', cores: 8 },
        { name: 'homeless', cores: 32 },
      ],
    };
    const failures = { planned: [{ host: 'big', atS: 3600, repairS: 7200 }] };
    const policy = { placement: 'first-fit', backfill: true };
    const result = await run(hosts, {}, { site, failures, policy, durationS: 36_000 });
    expect(result).toMatchObject({ downVms: 2, downVmHours: 12 });
    expect(result.warnings).toEqual(['2 VMs were down, for 12 h in total; the longest was homeless, for 10 h']);
  });

  it('of one VM does not keep down another that has room', async () => {
    const site = {
      vms: [
        { name: 'db', host: 'big', cores: 8 },
        { name: 'dns', host: 'big', cores: 1 },
      ],
    };
    const result = await run(hosts, {}, { site, failures: { planned: [{ host: 'big', atS: 0 }] }, durationS: 3600 });
    expect(result).toMatchObject({ downVms: 1, downVmHours: 1 });
  });

  it('of a service loses its requests', async () => {
    const failures = { planned: [{ host: 'big', atS: 100, repairS: 50 }] };
    const result = await run(hosts, { services: [web] }, { failures, durationS: 1000 });
    expect(result).toMatchObject({ requests: near(10_000), droppedRequests: near(500) });
    expect(result.warnings[1]).toBe('services dropped 500 requests, 5% of all');
  });

  it('is also a service that finds no room, for all its lifetime', async () => {
    const result = await run(hosts, { services: [{ ...web, cores: 32, durationS: 60 }] }, { durationS: 1000 });
    expect(result).toMatchObject({ rejected: 1, requests: 600, droppedRequests: 600 });
    expect(result.warnings).toContain('1 VM was rejected for lack of room');
  });
});

describe('the live loop, simulated', () => {
  const hosts = [{ name: 'h', count: 4, cores: 10, watts: [100, 100] }];
  const site = {
    vms: [
      { name: 'a', host: 'h-0', cores: 5 },
      { name: 'b', host: 'h-1', cores: 1 },
    ],
  };
  const policy = { placement: 'first-fit', migration: 'drain' };

  it.each([
    [{}, 400],
    [{ powerSwitch: true }, 200],
    [{ powerSwitch: true, spareHosts: 0 }, 100],
  ])('with %j asks the policy from the start, and draws %i W', async (loop, watts) => {
    const result = await run(hosts, {}, { site, policy, loop, durationS: 3600 });
    expect(result).toMatchObject({ migrations: 1, energyKwh: near(watts / 1000) });
  });

  it('cannot use a host that is off without a power switch', async () => {
    const off = [{ name: 'h', cores: 1, state: 'off' }];
    const workload = { vms: [{ name: 'vm', durationS: 10 }] };
    expect(await run(off, workload, { loop: {} })).toMatchObject({ rejected: 1 });
    expect(await run(off, workload, { loop: { powerSwitch: true, spareHosts: 0 } })).toMatchObject({ finished: 1 });
  });

  it("plays a VM's load history", async () => {
    const vms = [{ name: 'a', host: 'h-0', cores: 10, load: 1, loadHistory: { stepS: 900, values: [0.2, 0.4] } }];
    expect((await run(hosts, {}, { site: { vms }, loop: {}, durationS: 3600 })).coreHours).toEqual(near(3));
  });
});

it('lets overheads differ by host', async () => {
  const hosts = [
    { name: 'new', cores: 1 },
    { name: 'old', count: 2, cores: 1 },
  ];
  const byHost = [
    { host: 'old', create: { durationS: 60 } },
    { host: 'old-1', create: { durationS: 90 } },
  ];
  const overheads = { create: { durationS: 10 }, byHost };
  const { at } = await run(hosts, { jobs: [{ name: 'j', count: 3, durationS: 5 }] }, { overheads });
  expect(at('started')).toEqual({ 'j-0': 10, 'j-1': 60, 'j-2': 90 });
});

describe('a migration', () => {
  it.each([
    ['a', 8],
    ['b', 80],
  ])('to rack %s takes %i s, for which it holds both hosts and slows its job', async (rack, seconds) => {
    const hosts = [
      { name: 'to', cores: 8, rack },
      { name: 'from', cores: 8, rack: 'a' },
    ];
    const workload = {
      vms: [
        { name: 'stays', cores: 4, durationS: 2000 },
        { name: 'blocks', cores: 4, durationS: 5 },
        { name: 'leaves', cores: 4, durationS: 10 },
      ],
      jobs: [{ name: 'job', memoryGib: 8, durationS: 1000 }],
    };
    const network = { withinRack: { mibPerS: 1024 }, betweenRacks: { mibPerS: 102.4 } };
    const policy = { placement: 'first-fit', migration: 'drain' };
    const result = await run(hosts, workload, { policy, site: { network, migrationSlowdown: 0.25 } });
    expect(result.at('migrated')).toEqual({ job: near(10 + seconds) });
    expect(result.at('finished').job).toEqual(near(1000 + seconds / 4));
    expect(result.hostHours).toEqual(near((2000 + 10 + seconds) / 3600));
  });
});

describe('a bill', () => {
  it.each([
    [undefined, 1.5 * 2],
    [3600, 2 * 2],
  ])('in units of %s s follows the time that a host is on', async (billingUnitS, cost) => {
    const hosts = [{ name: 'h', count: 2, cores: 1, pricePerHour: 2, billingUnitS, watts: [1000, 1000] }];
    const result = await run(hosts, { jobs: [{ name: 'a', durationS: 5400 }] }, { pricePerKwh: 0.1 });
    expect(result.cost).toEqual(near(cost + 0.15));
  });
});

describe('the VMs of jobs that follow each other', () => {
  const jobs = [0, 1, 2].map((i) => ({ name: `j${i}`, atS: 10 * i, durationS: 5, cores: 3 - i, kind: `k${i}` }));

  it('stay as they were for a policy that keeps them', async () => {
    const vms = [];
    const place = (vm, site) => vms.push(vm) && site.firstFitting(vm);
    const scenario = { infrastructure: { hosts: [EEFSIM] }, workload: { jobs }, policies: [{ placement: 'mine' }] };
    await simulate(scenario, { plugins: [{ name: 'mine', placements: { mine: () => ({ place }) } }] });
    const given = jobs.map(({ name, atS, cores, kind }) => [name, atS, cores, kind]);
    expect(vms.map((vm) => [vm.name, vm.arrivedS, vm.cores, vm.kind])).toEqual(given);
  });

  it('give the same result when a built-in policy lets them be reused', async () => {
    const plugins = [{ name: 'mine', placements: { mine: () => ({ place: (vm, site) => site.firstFitting(vm) }) } }];
    const policies = [{ placement: 'first-fit' }, { placement: 'mine' }];
    const scenario = { infrastructure: { hosts: [EEFSIM] }, workload: { jobs }, policies };
    const [reused, fresh] = (await simulate(scenario, { plugins, series: true })).outcomes;
    expect([reused.totals, reused.series]).toEqual([fresh.totals, fresh.series]);
  });
});

it('runs thousands of jobs at once, on the site and in the cloud', async () => {
  const jobs = [{ name: 'j', count: 6000, durationS: 3600 }];
  const totals = await run([{ name: 'h', count: 500, cores: 8 }], { jobs }, { cloud: { pricePerCoreHour: 1 } });
  expect(totals).toMatchObject({ finished: 6000, outsourced: 2000, coreHours: 4000, cloudCost: 2000 });
});

it('counts a migrating VM once in the bound on host-hours', async () => {
  const vms = [0, 1].map((i) => ({ name: `v${i}`, host: `h-${i}`, cores: 2 }));
  const { migrations, boundHostHours } = await run([{ name: 'h', count: 2, cores: 4 }], undefined, {
    site: { vms },
    policy: { placement: 'best-fit', migration: 'consolidation' },
    overheads: { migrate: { durationS: 600 } },
    durationS: 3600,
  });
  expect([migrations, boundHostHours]).toEqual([1, near(1)]);
});

it('warns of abandoned jobs', async () => {
  const failures = { planned: [{ host: 'h', atS: 10, repairS: 1 }], restarts: 0 };
  const { warnings } = await onOneCore([{ name: 'a', durationS: 100 }], { failures });
  expect(warnings).toEqual(['1 job did not finish after too many restarts']);
});

it('a job inherits no cap from the one that ran before it', async () => {
  const jobs = [
    { name: 'capped', durationS: 10, capCores: 0.5 },
    { name: 'free', atS: 100, durationS: 10 },
  ];
  const { outcomes } = await simulate({ infrastructure: { hosts: [{ name: 'h', cores: 1 }] }, workload: { jobs } });
  expect(outcomes[0].totals.durationS).toBe(110);
});
