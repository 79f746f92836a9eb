import { join } from 'node:path';
import { openKnowledge } from 'mapek';
import { describe, expect, test } from 'vitest';
import { scratch } from '../../support/scratch.js';
import { actionsOf, gateMigrations, hall, openSite, outcomesOf } from '../../support/site.js';

const until = (value) => expect.poll(value, { timeout: 30_000, interval: 5 });
/** Consolidation makes two moves here that share no host. */
const PAIRS = hall([2], [2], [6], [6]);

describe('a plan', () => {
  test('gives each step its reason and gain, and changes nothing until it is applied', async () => {
    const { site, hosts } = await openSite(hall([1, 1], [2, 1, 1], []), { spareHosts: 0 });
    const plan = await site.cycle();
    expect(actionsOf(plan)).toEqual(['migrate v0.0 h-1', 'migrate v0.1 h-1', 'power-off h-0', 'power-off h-2']);
    expect(plan.steps.map(({ gainWatts }) => gainWatts)).toEqual([50, 50, 0, 100]);
    expect(plan.steps[0].reason).toBe('empties h-0');
    expect(await site.dryRun(plan.id)).toMatchObject({ status: 'applied', after: plan.expected });
    expect([await hosts('vms'), await site.plans()]).toEqual([[2, 3, 0], [plan]]);

    const applied = await site.apply(plan.id);
    expect(applied).toMatchObject({ status: 'applied', after: plan.expected });
    expect(await hosts('state')).toEqual(['off', 'on', 'off']);
    expect(await site.apply(plan.id)).toEqual(applied);
  });

  test('switches a host on only for a VM that fits on none that is on, and keeps one spare', async () => {
    const infrastructure = {
      hosts: [
        { name: 'off', count: 2, cores: 8, state: 'off' },
        { name: 'on', cores: 8 },
      ],
    };
    const { site } = await openSite(infrastructure, { spareHosts: 1, policy: { order: 'largest' } });
    const plan = await site.place([
      { name: 'small', cores: 3 },
      { name: 'large', cores: 6 },
    ]);
    expect(actionsOf(plan)).toEqual(['place large on', 'power-on off-0', 'place small off-0']);
    expect(await site.apply(plan.id)).toMatchObject({ status: 'applied' });
    expect(actionsOf(await site.recommend())).toEqual(['power-on off-1']);
    await expect(site.place({ name: 'small', cores: 1 })).rejects.toThrow('there is a VM named "small" already');
  });

  test.each([
    ['h-1 has no room for v0.0', (driver) => driver.start({ name: 'other', cores: 3 }, 'h-1')],
    ['h-1 is unavailable', (driver) => driver.fail('h-1')],
    ['h-0 is unavailable', (driver) => driver.fail('h-0')],
    ['v0.0 has stopped', (driver) => driver.stop('v0.0', 'h-0')],
    ['v0.0 is on h-2 now', (driver) => driver.migrate('v0.0', 'h-0', 'h-2')],
    ['the plan has expired', (driver) => driver.advance(901)],
  ])('skips a step, as its dry run says, when %s', async (note, change) => {
    const { site, driver } = await openSite(hall([2], [4], []));
    const { id } = await site.recommend();
    await change(driver);
    expect(outcomesOf(await site.dryRun(id))).toEqual([note]);
    const plan = await site.apply(id);
    expect([plan.status, ...outcomesOf(plan)]).toEqual([note.includes('expired') ? 'expired' : 'abandoned', note]);
  });

  test('is checked again before each step', async () => {
    const { site, driver } = await openSite(hall([1, 1], [2, 1, 1]), { spareHosts: 0 });
    const gate = gateMigrations(driver);
    const applying = site.apply((await site.recommend()).id);
    await until(() => gate.waiting.length).toBe(1);
    await driver.start({ name: 'other', cores: 3 }, 'h-1');
    gate.open();
    expect(outcomesOf(await applying)).toEqual(['done', 'h-1 has no room for v0.1', 'h-0 holds a VM']);
  });

  test.each([1, 2])('runs at most %i migrations at once', async (concurrentMigrations) => {
    const { site, driver, events } = await openSite(hall([2], [2], [2], [6], [6], [6]), { concurrentMigrations });
    const gate = gateMigrations(driver);
    const applying = site.apply((await site.recommend()).id);
    await until(() => gate.waiting.length).toBe(concurrentMigrations);
    gate.open();
    expect(outcomesOf(await applying)).toEqual(['done', 'done', 'done']);
    let running = 0;
    const counts = events.flatMap(({ step }) => (step ? (running += step.status === 'running' ? 1 : -1) : []));
    expect(Math.max(...counts)).toBe(concurrentMigrations);
  });

  test("goes on around a failed step, whose VM is left out of the next hour's plans", async () => {
    const { site, driver } = await openSite(PAIRS, { spareHosts: 0 });
    const migrate = driver.migrate.bind(driver);
    driver.migrate = async (vm, ...hosts) =>
      vm === 'v0.0' ? Promise.reject(new Error('too busy')) : migrate(vm, ...hosts);
    const plan = await site.apply((await site.recommend()).id);
    expect(outcomesOf(plan)).toEqual(['too busy', 'done', 'an earlier step on h-0 has failed', 'done']);
    expect((await site.recommend()).steps.map(({ vm }) => vm)).not.toContain('v0.0');
    driver.advance(3601);
    expect((await site.recommend()).steps.map(({ vm }) => vm)).toContain('v0.0');
  });
});

describe('power', () => {
  test('stays on if a VM comes just before the cordon is up', async () => {
    const { site, driver, hosts } = await openSite(hall([]), { spareHosts: 0 });
    let isClosed;
    driver.cordon = async (host, closes) => (isClosed = closes) && driver.start({ name: 'late', cores: 1 }, host);
    expect(outcomesOf(await site.apply((await site.recommend()).id))).toEqual(['a VM has just come to h-0']);
    expect([await hosts('state'), isClosed]).toEqual([['on'], false]);
  });

  test('a host that we switched off is told from a silent one, also by the next controller', async () => {
    const knowledge = join(scratch(), 'knowledge.db');
    const power = { on: async (host) => driver.repair(host), off: async (host) => driver.fail(host) };
    const { site, driver, events } = await openSite(hall([], []), { knowledge, power, spareHosts: 1 });
    await site.apply((await site.recommend()).id);
    expect(events.map(({ type }) => type)).not.toContain('unavailable');
    driver.fail('h-0');
    // Like a real one, it no longer tells its size.
    const read = driver.read.bind(driver);
    driver.read = async () => ({
      hosts: (await read()).hosts.map((host) => (host.name === 'h-1' ? { ...host, hardware: undefined } : host)),
    });
    const next = await openSite(undefined, { knowledge, power, driver });
    expect(await next.hosts('state')).toEqual(['unavailable', 'off']);
    const plan = await next.site.apply((await next.site.place({ name: 'x', cores: 1 })).id);
    expect([plan.status, ...actionsOf(plan)]).toEqual(['applied', 'power-on h-1', 'place x h-1']);
  });

  test('a host that does not come up fails its step and gets no VM', async () => {
    const power = { async on() {}, async off() {} };
    const { site } = await openSite({ hosts: [{ name: 'h', cores: 1, state: 'off' }] }, { power, patienceS: 0.01 });
    const plan = await site.apply((await site.place({ name: 'x', cores: 1 })).id);
    expect(outcomesOf(plan)).toEqual(['h did not come up within 0.01 s', 'an earlier step on h has failed']);
  });
});

describe('an interrupted plan', () => {
  async function interrupt() {
    const knowledge = join(scratch(), 'knowledge.db');
    const { site, driver } = await openSite(PAIRS, { knowledge, concurrentMigrations: 1 });
    const { id } = await site.recommend();
    const gate = gateMigrations(driver);
    const applying = site.apply(id);
    await until(() => gate.waiting.length).toBe(1);
    const next = await openSite(undefined, { knowledge, driver, act: true });
    await expect(next.site.apply(id)).rejects.toThrow(`another controller is applying plan ${id}`);
    const closing = site.close();
    gate.open();
    await closing;
    expect(outcomesOf(await applying)).toEqual(['done', 'pending']);
    return { ...next, knowledge, plan: await applying };
  }

  test('is resumed by the next cycle', async () => {
    const { site, plan, hosts } = await interrupt();
    await site.cycle();
    expect([(await site.plan(plan.id)).status, await hosts('vms')]).toEqual(['applied', [0, 0, 2, 2]]);
  });

  test('does not repeat a step whose end was never recorded', async () => {
    const { site, plan, knowledge } = await interrupt();
    const store = await openKnowledge(knowledge);
    for (const step of plan.steps) step.status = 'running';
    await store.documents.put('site-plan', plan.id, plan, plan.madeAtS);
    await store.close();
    expect(outcomesOf(await site.apply(plan.id))).toEqual(['done', 'done']);
  });

  test('is abandoned once it has expired, or when another is applied', async () => {
    const late = await interrupt();
    late.driver.advance(901);
    expect(outcomesOf(await late.site.apply(late.plan.id))).toEqual(['done', 'the plan has expired']);

    const { site, plan } = await interrupt();
    const { id } = await site.apply((await site.place({ name: 'x', cores: 1 })).id);
    expect(outcomesOf(await site.plan(plan.id))).toEqual(['done', `plan ${id} has taken its place`]);
  });
});

test('the timer turns the loop, outlasts a failing driver, and acts when told to', async () => {
  const { site, driver, events, hosts } = await openSite(PAIRS, { act: true, periodS: 0.02 });
  driver.read = () => Promise.reject(new Error('no answer'));
  site.start();
  await until(() => events.at(-1)?.message).toBe('simulator: no answer');
  delete driver.read;
  await until(() => hosts('vms')).toEqual([0, 0, 2, 2]);
});
