import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { LeaseLostError, type JobFilter, type RunPage } from 'mapek/plugin';
import { AWKWARD, lifeOf, planned, runOf, StoreHarness, waitingJob, type StoreSuiteOptions } from './store-harness.js';

const NOTHING_REFUSED = { duplicates: [], claimConflicts: [] };
const SEATS = { name: 'seats', amount: 2, limit: 4 };
const idsOf = (jobs: { id: string }[]): string[] => jobs.map(({ id }) => id);
const keysOf = (runs: { key: string }[]): string[] => runs.map(({ key }) => key);

/** Compares as JSON, so a member that is undefined may be left out. */
function assertSame(actual: unknown, expected: unknown): void {
  assert.deepEqual(JSON.parse(JSON.stringify(actual ?? null)), JSON.parse(JSON.stringify(expected)));
}

const CHECKS: Record<string, (harness: StoreHarness) => Promise<void>> = {
  async 'gives back every state of a job, also after it is opened again'(harness) {
    const { jobs, lease, add } = await harness.openWithLease();
    let before = waitingJob('a', { owner: AWKWARD, key: AWKWARD, after: ['b'] });
    await add(before);
    const first = planned(before);
    const timedOut = lifeOf(first, 'timeout');
    const second = planned(timedOut.at(-1)!);
    for (const job of [first, ...timedOut, second, ...lifeOf(second)]) {
      assert.deepEqual(await jobs.commit(lease, [{ job, before }], []), NOTHING_REFUSED);
      assertSame(await jobs.get('a'), (before = job));
    }
    await harness.closeAll();
    const again = (await harness.open()).jobs;
    assertSame(await again.get('a'), before);
    assert.equal(await again.get('b'), undefined);
    assert.deepEqual([...(await again.statuses(['a', 'b']))], [['a', 'succeeded']]);
    assert.deepEqual([...(await again.phases(['t-a-2', 't-b-1']))], [['t-a-2', 'closed']]);
  },

  async 'lists jobs newest first, filtered and in pages'(harness) {
    const { jobs, add } = await harness.openWithLease();
    await add(waitingJob('c', { owner: 'ann', key: 'k' }), lifeOf(planned(waitingJob('a', { owner: 'bob' }))).at(-1)!);
    await add(planned(waitingJob('b', { owner: 'ann' })));
    const listed = async (filter?: JobFilter): Promise<string> => idsOf(await jobs.list(filter)).join('');
    assert.equal(await listed(), 'bac');
    assert.equal(await listed({ owner: 'ann' }), 'bc');
    assert.equal(await listed({ owner: 'ann', key: 'k' }), 'c');
    assert.equal(await listed({ status: 'queued' }), 'b');
    assert.equal(await listed({ live: true }), 'bc');
    assert.equal(await listed({ limit: 1, after: 'b' }), 'a');
  },

  async "stores one job for each owner's key, though controllers race for it"(harness) {
    const [one, other] = [await harness.openWithLease(), await harness.openWithLease()];
    const keyed = (id: string, owner: string): ReturnType<typeof planned> =>
      planned(waitingJob(id, { owner, key: 'k' }));
    const answers = await Promise.all([one.add(keyed('a', 'ann'), keyed('b', 'ann')), other.add(keyed('c', 'ann'))]);
    assert.equal(answers.flatMap(({ duplicates }) => duplicates).length, 2);
    assert.deepEqual(await one.add(keyed('d', 'bob')), NOTHING_REFUSED);
    assert.equal((await one.jobs.list()).length, 2);
  },

  async 'writes a job and its run together, or neither'(harness) {
    const { jobs, history, lease } = await harness.openWithLease();
    const changes = [{ job: lifeOf(planned(waitingJob('a'))).at(-1)! }];
    await assert.rejects(jobs.commit(lease, changes, [runOf('r', { parameters: { unwritable: 1n as never } })]));
    assert.deepEqual([await jobs.list(), await history.list()], [[], []]);
    await jobs.commit(lease, changes, [runOf('r')]);
    assert.deepEqual([idsOf(await jobs.list()), keysOf(await history.list())], [['a'], ['r']]);
  },

  async "leaves a live lease's jobs alone, and hands them to one successor when it is released"(harness) {
    const [old, one, other] = [
      await harness.openWithLease(),
      await harness.openWithLease(),
      await harness.openWithLease(),
    ];
    assert.ok(old.lease < one.lease && one.lease < other.lease, 'leases must rise');
    const live = [planned(waitingJob('b')), waitingJob('a')];
    await old.add(...live, lifeOf(planned(waitingJob('ended'))).at(-1)!, waitingJob('elsewhere', {}, 'slurm'));
    assert.equal((await one.jobs.pollChanges(one.lease, ['fake'])).hasOrphans, false);
    assert.deepEqual(await one.jobs.adopt(one.lease, ['fake']), []);
    await old.jobs.releaseLease(old.lease);
    assert.equal((await one.jobs.pollChanges(undefined, ['fake'])).hasOrphans, true);
    assertSame((await Promise.all([one, other].map(({ jobs, lease }) => jobs.adopt(lease, ['fake'])))).flat(), live);
    assert.equal((await one.jobs.pollChanges(one.lease, ['fake'])).hasOrphans, false);
    assert.deepEqual(await one.jobs.adopt(one.lease, ['slurm'], ['a']), []);
    assert.deepEqual(idsOf(await one.jobs.adopt(one.lease, ['slurm'], ['elsewhere'])), ['elsewhere']);
  },

  async 'refuses every write under a lease that ran out and was taken over'(harness) {
    const [successor, old] = [await harness.openWithLease(), await harness.openWithLease()];
    const before = waitingJob('a');
    await old.add(before);
    await old.jobs.renewLease(old.lease, 0.01);
    await sleep(50);
    assert.equal((await successor.jobs.pollChanges(successor.lease, ['fake'])).hasOrphans, true);
    assert.deepEqual(idsOf(await successor.jobs.adopt(successor.lease, ['fake'])), ['a']);
    await assert.rejects(old.jobs.commit(old.lease, [{ job: planned(before), before }], [runOf('r')]), LeaseLostError);
    await assert.rejects(old.jobs.renewLease(old.lease, 600), LeaseLostError);
    await assert.rejects(old.jobs.adopt(old.lease, ['fake']), LeaseLostError);
    assertSame([await successor.jobs.get('a'), await successor.history.list()], [before, []]);
  },

  async 'grants no more claims than there are, though controllers race for them'(harness) {
    const controllers = [await harness.openWithLease(), await harness.openWithLease(), await harness.openWithLease()];
    const answers = await Promise.all(controllers.map(({ add }, i) => add(planned(waitingJob(`j${i}`), [SEATS]))));
    const claimConflicts = answers.flatMap((answer) => answer.claimConflicts);
    assert.equal(claimConflicts.length, 1);
    const { jobs } = controllers[0]!;
    assertSame(await jobs.get(claimConflicts[0]!), waitingJob(claimConflicts[0]!));
    assert.deepEqual((await jobs.pollChanges(undefined, [])).usage.get('seats'), { live: 4, spent: 0 });
  },

  async 'keeps a claim through adoption, and frees it when its attempt closes'(harness) {
    const [old, { jobs, lease }] = [await harness.openWithLease(), await harness.openWithLease()];
    const all = [{ ...SEATS, amount: 4 }];
    await old.add(planned(waitingJob('a'), all));
    await old.jobs.releaseLease(old.lease);
    const heldBeside = async (own?: number): Promise<number> =>
      (await jobs.pollChanges(own, [])).usage.get('seats')?.live ?? 0;
    assert.equal(await heldBeside(lease), 4);
    const [before] = await jobs.adopt(lease, ['fake']);
    assert.deepEqual([await heldBeside(lease), await heldBeside()], [0, 4]);
    const changes = [{ job: planned(waitingJob('b'), all) }, { job: lifeOf(before!).at(-1)!, before }];
    assert.deepEqual(await jobs.commit(lease, changes, []), NOTHING_REFUSED);
  },

  async 'counts what a closed attempt cost, for as long as its claim says'(harness) {
    const { jobs, lease, add } = await harness.openWithLease();
    const funds = { name: 'funds', amount: 8, limit: 10, spentForS: 86_400e6 };
    const before = planned(waitingJob('a'), [funds, { ...funds, name: 'brief', spentForS: 0.01 }]);
    await add(before);
    await jobs.commit(lease, [{ job: lifeOf(before).at(-1)!, before }], [], 1000);
    const { usage } = await jobs.pollChanges(lease, [], 1001);
    assert.deepEqual(
      [...usage].map(([name, { live, spent }]) => [name, live, spent]),
      [['funds', 0, 4]],
    );
    assert.ok(usage.get('funds')!.expiresAtS! >= 1000 + funds.spentForS);
    const { claimConflicts } = await add(
      planned(waitingJob('b'), [funds]),
      planned(waitingJob('c'), [{ ...funds, amount: 6 }]),
    );
    assert.deepEqual(claimConflicts, ['b']);
  },

  async "brings a request to cancel to the job's controller, and to its successor"(harness) {
    const [old, { jobs, lease }] = [await harness.openWithLease(), await harness.openWithLease()];
    await old.add(waitingJob('a'), waitingJob('b'));
    await jobs.requestCancel('a');
    await jobs.requestCancel('a');
    assert.deepEqual((await jobs.pollChanges(lease, [])).cancelled, []);
    assert.deepEqual((await old.jobs.pollChanges(old.lease, [])).cancelled, ['a']);
    await old.jobs.releaseLease(old.lease);
    await jobs.adopt(lease, ['fake']);
    assert.deepEqual((await jobs.pollChanges(lease, [])).cancelled, ['a']);
  },

  async 'counts the usage and the changes of jobs, and keeps them when a job is removed'(harness) {
    const { jobs, lease, add } = await harness.openWithLease();
    const [before, dependant] = [planned(waitingJob('a')), { ...waitingJob('b'), after: ['a'] }];
    await add(before, dependant);
    const ended = lifeOf(before).at(-1)!;
    await jobs.commit(lease, [{ job: ended, before }], []);
    const { owner, descriptor } = before;
    const usage = await jobs.usage({ owner }, ['application', 'month']);
    assert.deepEqual([usage.attempts, usage.cost], [1, ended.attempts[0]!.cost]);
    assert.deepEqual(
      usage.groups.map(({ application, month }) => [application, month]),
      [[ended.attempts[0]!.order.name, '1970-01']],
    );
    const atS = ended.attempts[0]!.closedAtS!;
    const counts = [await jobs.usage({ sinceS: atS, untilS: atS + 1 }, []), await jobs.usage({ sinceS: atS + 1 }, [])];
    assert.deepEqual(
      counts.map(({ attempts }) => attempts),
      [1, 0],
    );
    const totals = await jobs.totals({ name: descriptor.job.application.name.slice(1).toUpperCase() });
    assert.deepEqual([totals.jobs, totals.byStatus.succeeded, totals.coreHours], [2, 1, usage.coreHours]);
    assert.equal((await jobs.totals({ name: '%' })).jobs, 0);

    assert.deepEqual(await jobs.dependencies(), ['a']);
    assert.deepEqual(await jobs.remove({ id: 'a' }), [], 'a job that a live job comes after was removed');
    await jobs.commit(lease, [{ job: { ...dependant, status: 'cancelled', endedAtS: 1e9 }, before: dependant }], []);
    assert.deepEqual(await jobs.remove({ endedBeforeS: 1e9 }), ['a']);
    assert.deepEqual([await jobs.get('a'), await jobs.pendingRemovals()], [undefined, ['a']]);
    assert.deepEqual((await jobs.get('b'))?.descriptor, dependant.descriptor);
    await jobs.finishRemovals(['a']);
    assert.deepEqual(
      [await jobs.pendingRemovals(), await jobs.usage({ owner }, ['application', 'month'])],
      [[], usage],
    );

    const first = await jobs.changes({ after: 0, limit: 3 });
    const rest = await jobs.changes({ after: first.cursor, limit: 3 });
    const listed = [...first.changes, ...rest.changes].map(({ jobId, status }) => `${jobId} ${status}`);
    assert.deepEqual(listed, ['a queued', 'b waiting', 'a succeeded', 'b cancelled']);
    await jobs.erase(owner);
    assert.deepEqual(await jobs.changes({ after: 0, limit: 9 }), { changes: [], cursor: rest.cursor });
    assert.equal((await jobs.usage({}, [])).attempts, 0);
  },

  async 'stores a run once, and gives it back as it was'(harness) {
    const { history } = await harness.open();
    const run = runOf(AWKWARD, { application: AWKWARD, owner: '', cost: 1e-7 });
    assert.deepEqual([await history.append([run, run]), await history.append([run, runOf('other')])], [1, 1]);
    const [stored] = await history.list({ application: AWKWARD });
    assertSame(stored, { ...run, id: stored!.id });
  },

  async 'lets a cursor miss no run while several controllers append'(harness) {
    const [{ history }, ...writers] = [await harness.open(), await harness.open(), await harness.open()];
    const write = async ({ history }: (typeof writers)[number], w: number): Promise<void> => {
      for (let i = 0; i < 10; i++) await history.append([runOf(`${w} ${i}`)]);
    };
    let isWriting = true;
    const written = Promise.all(writers.map(write)).finally(() => (isWriting = false));
    const seen: number[] = [];
    for (let isLast = false; !isLast; await sleep(1)) {
      isLast = !isWriting;
      seen.push(...(await history.since(seen.at(-1) ?? 0, 100)).map(({ id }) => id));
    }
    await written;
    assert.deepEqual([seen.length, (await history.head()).cursor], [20, seen.at(-1)]);
  },

  async 'filters, pages, sums up and forgets runs'(harness) {
    const { history } = await harness.open();
    await history.append([
      runOf('a', { endedAtS: 3, owner: 'ann' }),
      runOf('b', { endedAtS: 1, status: 'timeout', resource: 'cloud' }),
      runOf('c', { endedAtS: 3 }),
      runOf('d', { endedAtS: 4.5, application: 'join' }),
    ]);
    const listed = async (page?: RunPage): Promise<string> => keysOf(await history.list(page)).join('');
    assert.equal(await listed(), 'dcab');
    assert.equal(await listed({ first: 'oldest', after: (await history.list({ owner: 'ann' }))[0] }), 'cd');
    assert.equal(await listed({ sinceS: 3, untilS: 4.5 }), 'ca');
    assert.equal(await listed({ status: 'timeout', resource: 'cloud' }), 'b');
    assert.deepEqual(await history.applications(1), [{ name: 'join', runs: 1, lastEndedAtS: 4.5 }]);

    const { cursor, revision } = await history.head();
    assert.equal(await history.forget({ sinceS: 3 }), 3);
    assert.notEqual((await history.head()).revision, revision);
    assert.deepEqual(await history.applications(), [{ name: 'sort', runs: 1, lastEndedAtS: 1 }]);
    await history.append([runOf('e')]);
    assert.deepEqual(keysOf(await history.since(cursor, 10)), ['e']);
  },

  async 'keeps documents by kind and name'(harness) {
    const { documents } = await harness.open();
    await documents.put('plan', 'a', { old: true }, 1);
    await documents.put('plan', AWKWARD, [AWKWARD], 2);
    await documents.put('plan', 'a', { old: false }, 3.5);
    assert.deepEqual(await documents.get('plan', 'a'), { old: false });
    assert.equal(await documents.get('snapshot', 'a'), undefined);
    assert.deepEqual(await documents.list('plan', 1), [{ name: 'a', savedAtS: 3.5 }]);
    assert.deepEqual([await documents.remove('plan', 'a'), await documents.remove('plan', 'a')], [true, false]);
    assert.deepEqual(await documents.list('plan'), [{ name: AWKWARD, savedAtS: 2 }]);
  },

  async 'loses no update of a document, though controllers race for it'(harness) {
    const controllers = [await harness.open(), await harness.open(), await harness.open()];
    const count = (body: unknown): number => Number(body ?? 0) + 1;
    const counts = await Promise.all(controllers.map(({ documents }) => documents.update('lock', 'a', count, 1)));
    assert.deepEqual(counts.sort(), [1, 2, 3]);
  },

  async 'is set up once when several controllers open it together'(harness) {
    const controllers = await Promise.all([harness.openWithLease(), harness.openWithLease(), harness.openWithLease()]);
    assert.equal(new Set(controllers.map(({ lease }) => lease)).size, 3);
  },
};

/**
 * The conformance suite for stores, as checks for any test runner. Each `run` throws if the store breaks the contract.
 *
 *     for (const { name, run } of storeSuite({ location: newDatabase, open: openMyStore })) test(name, run);
 */
export function storeSuite(options: StoreSuiteOptions): { name: string; run: () => Promise<void> }[] {
  return Object.entries(CHECKS).map(([name, check]) => ({ name, run: () => StoreHarness.run(options, check) }));
}
