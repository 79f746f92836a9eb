import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { simulate } from 'mapek/simulator';

const named = (entry, prefix, maxLength) =>
  fc.array(entry, { minLength: 1, maxLength }).map((all) => all.map((each, i) => ({ name: `${prefix}${i}`, ...each })));

const job = fc.record({
  atS: fc.nat(300),
  durationS: fc.integer({ min: 0, max: 400 }),
  cores: fc.constantFrom(1, 1, 2, 4),
  memoryGib: fc.constantFrom(0, 1, 4),
  weight: fc.constantFrom(undefined, 20, 1000),
  capCores: fc.constantFrom(undefined, undefined, 0.5),
  load: fc.constantFrom(1, 1, 0.3, { stepS: 35, values: [1, 0, 0.5] }),
});
const host = fc.record({
  cores: fc.constantFrom(4, 6, 16),
  memoryGib: fc.constantFrom(4, 32),
  bootS: fc.constantFrom(0, 20),
  watts: fc.constant([100, 300]),
});
const scenario = fc.record({
  infrastructure: fc.record({
    hosts: named(host, 'h', 4),
    overcommit: fc.constantFrom({}, { cpu: 4 }),
    packBy: fc.constantFrom('reserved', 'used'),
    network: fc.constantFrom(undefined, { withinRack: { mibPerS: 100 } }),
  }),
  workload: fc.record({ jobs: named(job, 'j', 40) }),
  policies: fc.tuple(
    fc.record({
      placement: fc.constantFrom('first-fit', 'best-fit', 'round-robin'),
      migration: fc.constantFrom('none', 'drain'),
      backfill: fc.constantFrom(false, true, 'easy'),
      order: fc.constantFrom('arrival', 'shortest', 'random'),
    }),
  ),
  idleOffS: fc.constantFrom(0, 50, 'never'),
  periodS: fc.constantFrom(10, 300),
});
const trouble = fc.record({
  failures: fc.constant({ random: { meanBetweenS: 1500, meanRepairS: 100 } }),
  checkpointEveryS: fc.constant(60),
  overheads: fc.constant(
    Object.fromEntries(['create', 'migrate', 'checkpoint', 'destroy'].map((key) => [key, { durationS: 7, cores: 1 }])),
  ),
});

const outcomeOf = async (given) => (await simulate(given, { series: true })).outcomes[0];
const forAll = (...parts) => fc.assert(fc.asyncProperty(...parts), { numRuns: 60 });

function coreSecondsOf({ durationS, cores, load }) {
  const loadAt = (second) => load.values?.[Math.floor(second / load.stepS) % load.values.length] ?? load;
  return cores * Array.from({ length: durationS }, (_, second) => loadAt(second)).reduce((a, b) => a + b, 0);
}

describe('on any site', () => {
  it('the CPU that is given out is the work that the jobs brought', () =>
    forAll(scenario, async (given) => {
      const { totals } = await outcomeOf(given);
      const { jobs } = given.workload;
      expect(totals.finished).toBe(jobs.length);
      expect(totals.coreHours * 3600).toBeCloseTo(
        jobs.map(coreSecondsOf).reduce((a, b) => a + b),
        4,
      );
    }));

  it('no host gives more CPU than it has, and the energy is the integral of the series', () =>
    forAll(scenario, trouble, async (given, more) => {
      const { totals, series } = await outcomeOf({ ...given, ...more });
      let joules = 0;
      for (const { name, cores } of given.infrastructure.hosts) {
        const rows = series.hosts.filter((row) => row.host === name);
        expect(rows.filter((row) => row.usedCores > (row.state === 'on' ? cores : 0) + 1e-9)).toEqual([]);
        for (const [i, { atS, watts }] of rows.entries())
          joules += watts * ((rows[i + 1]?.atS ?? totals.durationS) - atS);
      }
      expect(totals.energyKwh).toBeCloseTo(joules / 3.6e6, 8);
      expect(totals.finished + totals.abandoned).toBe(totals.submitted);
      expect(Object.values(totals).every(Number.isFinite)).toBe(true);
    }));

  it('no host ever holds more memory or reserved cores than it may', () =>
    forAll(scenario, trouble, async (given, more) => {
      const overfull = [];
      const observe = (_, site) => {
        const isOver = (each) =>
          each.vms.reduce((sum, vm) => sum + vm.memoryGib, 0) > each.memoryGib ||
          (site.packBy === 'reserved' && each.vms.reduce((sum, vm) => sum + vm.cores, 0) > site.cpuLimit(each));
        overfull.push(...site.hosts.filter(isOver));
      };
      const placements = { watched: () => ({ place: (vm, site) => site.tightestFitting(vm), observe }) };
      const policies = [{ ...given.policies[0], placement: 'watched' }];
      await simulate({ ...given, ...more, policies }, { plugins: [{ name: 'test', placements }] });
      expect(overfull).toEqual([]);
    }));

  it('every request is counted once and all work ends, whatever a control policy does', () => {
    const service = fc.record({
      atS: fc.nat(200),
      durationS: fc.nat(900),
      cores: fc.constantFrom(1, 4, 64),
      replicas: fc.constantFrom(undefined, 3),
      cpuPerRequestS: fc.constant(0.05),
      requestsPerS: fc.constant({ stepS: 50, values: [10, 90] }),
    });
    const settings = fc.constantFrom(
      {},
      { cloud: { pricePerCoreHour: 1, bootS: 5, afterS: 'never' } },
      { idleOffS: undefined, loop: { powerSwitch: true } },
      { idleOffS: undefined, loop: {} },
    );
    const erratic = ({ random }) => ({
      control(actions) {
        const some = (all) => all.filter(() => random() < 0.3);
        const { hosts } = actions.site;
        for (const { name } of some(actions.services)) actions.scale(name, 1 + Math.floor(5 * random()));
        for (const vm of some([...hosts.flatMap(({ vms }) => vms), ...actions.waiting])) {
          actions.setWeight(vm, 1 + 500 * random());
          actions.setCap(vm, random() < 0.5 ? undefined : 0.5 + random());
        }
        some(actions.waiting).forEach(actions.outsource);
        some(hosts).forEach(random() < 0.5 ? actions.switchOn : actions.switchOff);
      },
    });
    return forAll(scenario, trouble, named(service, 's', 3), settings, async (given, more, services, extra) => {
      const policies = [{ ...given.policies[0], control: 'erratic' }];
      const whole = { ...given, ...more, ...extra, policies, workload: { ...given.workload, services } };
      const [{ totals }] = (await simulate(whole, { plugins: [{ name: 'test', controls: { erratic } }] })).outcomes;
      const asked = ({ durationS }) => coreSecondsOf({ durationS, cores: 1, load: services[0].requestsPerS });
      expect(totals.requests).toBeCloseTo(
        services.map(asked).reduce((a, b) => a + b),
        4,
      );
      expect(totals.unfinished).toBe(0);
      expect(Object.values(totals).every((value) => value > -1e-6 && value < Infinity)).toBe(true);
    });
  });

  it('no job ends sooner than it would alone', () =>
    forAll(scenario, trouble, async (given, more) => {
      const { series } = await outcomeOf({ ...given, ...more });
      for (const { name, atS, durationS } of given.workload.jobs) {
        const end = series.jobs.find((row) => row.name === name && row.event === 'finished');
        expect(end.atS).toBeGreaterThanOrEqual(atS + durationS - 1e-6);
      }
    }));
});
