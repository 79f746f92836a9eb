import { NoCapacityError, openKnowledge } from 'mapek';
import { Faults } from 'mapek/testing';
import { expect, test } from 'vitest';
import { constantModel } from '../../../support/constant-model.js';
import { endsOf, World } from '../../../support/loop.js';

const resource = { parameters: { pricePerHour: 1, billingUnitS: 3600 }, maxRuntimeS: 1800 };
const OPTIONS = { spendingCap: 100, jobsPerOwner: 2, plugins: [constantModel] };

function script({ name, token }) {
  if (name === 'moved' && token.endsWith('-1')) throw new NoCapacityError('no room');
  if (name === 'retried' && token.endsWith('-1')) return { status: 'lost' };
  return { runtimeS: name === 'cancelled' ? 1500 : 30 };
}

/** Plays a client that repeats whatever was not acknowledged. A controller that keeps failing is restarted. */
async function play(world, faults) {
  const insist = async (act) => {
    for (let tries = 1; ; tries++) {
      try {
        return await act();
      } catch (error) {
        if (!/made to fail|lost its knowledge base/.test(error.message) || tries > 3) throw error;
        if (tries === 2) await world.restart();
      }
    }
  };
  const submit = (name, after) => insist(() => world.submit({ application: { name }, resource }, { key: name, after }));
  const run = (mostS) => world.run(mostS).catch(() => world.restart());

  await world.start({}, faults).catch(async () => (await world.expire(), world.start()));
  const ids = { cancelled: await submit('cancelled'), retried: await submit('retried'), moved: await submit('moved') };
  ids.dependant = await submit('dependant', [ids.retried]);
  await run(0);
  await insist(() => world.controller.cancel(ids.cancelled));
  await run(1000);
  return ids;
}

async function expectNothingAmiss(world, ids) {
  const jobs = await world.controller.jobs();
  const ends = Object.fromEntries(jobs.map((job) => [job.key, [job.id, job.status, ...endsOf(job)]]));
  expect(jobs).toHaveLength(4);
  expect(ends).toEqual({
    cancelled: [ids.cancelled, 'cancelled', 'cancelled'],
    retried: [ids.retried, 'succeeded', 'lost', 'succeeded'],
    moved: [ids.moved, 'succeeded', 'no-capacity', 'succeeded'],
    dependant: [ids.dependant, 'succeeded', 'succeeded'],
  });
  const attempts = jobs.flatMap((job) => job.attempts);
  expect(attempts.map(({ token }) => token)).toEqual(expect.arrayContaining([...world.backend.attempts.keys()]));
  expect(new Set(world.starts)).toEqual(new Set([1]));
  expect([...world.backend.held]).toEqual([]);
  expect((await world.runs()).map(({ application }) => application).sort()).toEqual(['dependant', 'moved', 'retried']);
  const { usage } = await world.knowledge.jobs.pollChanges(undefined, []);
  const spent = jobs.reduce((sum, { cost }) => sum + cost, 0);
  expect([...usage.values()]).toMatchObject([{ live: 0, spent }]);
  expect(spent).toBeGreaterThanOrEqual(world.orders.length);
}

test.each([
  ['before its effect', { when: 'before' }],
  ['after its effect', { when: 'after' }],
  ['with all that follow', { times: Infinity }],
])(
  'whichever call fails, %s, no job is lost, run twice or learnt twice and no machine is left',
  { timeout: 600_000 },
  async (_, fault) => {
    let skip = 0;
    for (let isReached = true; isReached; skip++) {
      const world = new World(await openKnowledge(':memory:'), { rents: true, pollS: 30, script }, OPTIONS);
      const faults = new Faults();
      faults.failNext(undefined, { ...fault, skip });
      try {
        const ids = await play(world, faults);
        isReached = faults.calls() > skip;
        // After one failure, the same controller must have recovered by itself.
        if (fault.times || !isReached) await world.restart();
        await world.run();
        await expectNothingAmiss(world, ids);
      } catch (error) {
        throw new Error(`with call ${skip + 1} failing: ${error.message}`, { cause: error });
      } finally {
        await world.close();
      }
    }
    expect(skip).toBeGreaterThan(60);
  },
);
