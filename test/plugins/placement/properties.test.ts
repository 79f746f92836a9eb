import fc from 'fast-check';
import { createSiteController } from 'mapek';
import { simulatedSite } from 'mapek/site';
import { expect, test } from 'vitest';

const PLACEMENTS = ['utility', 'first-fit', 'best-fit', 'round-robin', 'load-balancing', 'consolidation'];
const MIGRATIONS = ['utility', 'drain', 'threshold', 'load-balancing', 'consolidation', 'lin-kernighan'];

const ssd = fc.constantFrom([], [], ['ssd']);
const shape = { cores: fc.constantFrom(1, 1, 2, 3, 4), memoryGib: fc.nat(8), diskGib: fc.nat(30), needs: ssd };
const host = fc.record({
  cores: fc.constantFrom(4, 8, 16),
  frequencyGhz: fc.constantFrom(2, 3),
  memoryGib: fc.constantFrom(8, 16, 64),
  diskGib: fc.constantFrom(60, 200),
  features: ssd,
  watts: fc.constantFrom([60, 120], [100, 150, 300]),
  state: fc.constantFrom('on', 'on', 'on', 'on', 'on', 'off', 'failed'),
  vms: fc.array(fc.record({ ...shape, load: fc.nat(10).map((tenths) => tenths / 10) }), { maxLength: 5 }),
});

/** Some hosts are overfull from the start, as real ones may be. */
const sites = (mostWaiting) =>
  fc
    .record({
      hosts: fc.array(host, { minLength: 2, maxLength: 8 }),
      waiting: fc.array(fc.record(shape), { maxLength: mostWaiting }),
      packBy: fc.constantFrom('reserved', 'used'),
      overcommit: fc.record({ cpu: fc.constantFrom(1, 1, 2), memory: fc.constantFrom(1, 1.5) }),
    })
    .map(({ hosts, waiting, ...rest }) => {
      const named = hosts.map(({ vms, ...entry }, i) => [{ ...entry, name: `h${i}` }, entry.state === 'on' ? vms : []]);
      const placed = named.flatMap(([{ name }, vms]) => vms.map((vm) => ({ ...vm, host: name })));
      const vms = [...placed, ...waiting].map((vm, i) => ({ ...vm, name: `v${i}` }));
      return { ...rest, hosts: named.map(([entry]) => entry), vms, network: { withinRack: { mibPerS: 100 } } };
    });

/** Keeps books of its own, and throws at a step that breaks a rule. */
function follow({ hosts, vms, packBy, overcommit }, { steps, unplaced }) {
  const states = new Map(hosts.map(({ name, state }) => [name, state]));
  const where = new Map(vms.map(({ name, host }) => [name, host]));
  const sum = (host, of) => vms.reduce((all, vm) => all + (where.get(vm.name) === host ? of(vm) : 0), -1e-9);
  for (const step of steps) {
    const host = hosts.find(({ name }) => name === step.host);
    expect(states.get(host.name)).toBe(step.type === 'power-on' ? 'off' : 'on');
    if (!step.vm) {
      expect([...where.values()]).not.toContain(host.name);
      states.set(host.name, step.type.slice('power-'.length));
      continue;
    }
    expect(where.get(step.vm)).toBe(step.from);
    where.set(step.vm, host.name);
    const cpu = sum(host.name, ({ cores, load = 1 }) => (packBy === 'used' ? cores * load : cores));
    expect(cpu).toBeLessThan(host.cores * overcommit.cpu);
    expect(sum(host.name, (vm) => vm.memoryGib)).toBeLessThan(host.memoryGib * overcommit.memory);
    expect(sum(host.name, (vm) => vm.diskGib)).toBeLessThan(host.diskGib);
    expect(host.features).toEqual(expect.arrayContaining(vms.find(({ name }) => name === step.vm).needs));
  }
  expect(vms.flatMap(({ name }) => (where.get(name) ? [] : name))).toEqual(
    unplaced.toSorted((a, b) => a.slice(1) - b.slice(1)),
  );
  return where;
}

/** Plans for random sites, follows each plan in our own books, applies it, and compares. */
async function check(mostWaiting, policies, judge = () => {}) {
  let steps = 0;
  const property = fc.asyncProperty(sites(mostWaiting), policies, async (infrastructure, policy) => {
    const driver = simulatedSite(infrastructure);
    const site = await createSiteController({ knowledge: ':memory:', driver, policy, concurrentMigrations: 3 });
    try {
      const plan = await site.recommend();
      const where = follow(infrastructure, plan);
      judge(plan);
      steps += plan.steps.filter(({ vm }) => vm).length;
      if (plan.steps.length > 0) expect(await site.apply(plan.id)).toMatchObject({ status: 'applied' });
      const { vms } = await site.show({ vms: true, maxAgeS: 0 });
      expect(new Map(vms.map(({ name, host }) => [name, host]))).toEqual(where);
    } finally {
      await site.close();
    }
  });
  await fc.assert(property, { numRuns: 40, seed: 1 });
  expect(steps).toBeGreaterThan(10);
}

test.each(MIGRATIONS)('no plan by %s overfills a host, loses a VM or lowers its own objective', async (migration) => {
  const objective = fc.constantFrom('balance', 'hosts', 'energy');
  const hasObjective = ['load-balancing', 'consolidation', 'lin-kernighan'].includes(migration);
  const options = fc.record(
    hasObjective ? { objective } : migration === 'drain' ? { drainBelow: fc.constant(0.5) } : {},
  );
  const policies = fc.record({ placement: fc.constantFrom(...PLACEMENTS), migration: fc.constant(migration), options });
  await check(0, policies, ({ utility }) => expect(utility.expected).toBeGreaterThan(utility.before - 1e-9));
});

test.each(PLACEMENTS)('no placement by %s overfills a host or loses a VM', async (placement) => {
  const order = fc.constantFrom('arrival', 'random', 'largest');
  await check(6, fc.record({ placement: fc.constant(placement), migration: fc.constantFrom(...MIGRATIONS), order }));
});
