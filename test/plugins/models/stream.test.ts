import { seededRandom } from 'mapek/plugin';
import { describe, expect, test } from 'vitest';
import { learntLimits } from '../../../core/jobs/plan/limits.js';
import { StreamModel } from '../../../plugins/models/index.js';
import { scratchController } from '../../support/controller.js';
import { hasData } from '../../support/data.js';
import { noise } from '../../support/landscapes.js';
import { descriptorOf, readStream, replay, wasteOf } from '../../support/streams.js';

const REQUEST = { timeS: 86_400, memoryGib: 32 };
const queryOf = (parameters = {}, rest = {}) => ({
  application: 'a',
  resource: 'r',
  parameters: { nodes: 1, requestedTimeS: REQUEST.timeS, requestedMemoryGib: REQUEST.memoryGib, ...parameters },
  ...rest,
});
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

/** A model that has learnt these runs, one after another. */
function taught(runs, model = new StreamModel(), fromS = 0) {
  runs.forEach(({ parameters, ...run }, i) =>
    model.learn({ ...queryOf(parameters), status: 'succeeded', runtimeS: 100, endedAtS: fromS + 1e6 * i, ...run }),
  );
  return model;
}
const medianS = (model, ...query) => model.estimate(queryOf(...query)).runtimeS.quantile(0.5);
const limitsOf = (model, ...query) => learntLimits(model.estimate(queryOf(...query)), REQUEST);
const within = (share, expected) => (value) => Math.abs(value / expected - 1) < share;

describe('predictions', () => {
  test('scale with the input from the first run on', () => {
    const model = taught([{ parameters: { inputBytes: 1e9 }, runtimeS: 600 }]);
    expect(medianS(model, { inputBytes: 2e9 })).toSatisfy(within(0.05, 1200));
  });

  test('tell modes under one name apart by their inputs', () => {
    const random = seededRandom('modes');
    const runs = times(60, () => 1e9 * (1 + random())).map((inputBytes) => ({
      parameters: { inputBytes },
      runtimeS: (inputBytes > 1.5e9 ? 5000 : 50) * Math.exp(0.02 * noise(random)),
    }));
    expect(medianS(taught(runs), { inputBytes: 1.2e9 })).toSatisfy(within(0.3, 50));
    expect(medianS(taught(runs), { inputBytes: 1.8e9 })).toSatisfy(within(0.3, 5000));
  });

  test('tell modes apart by request and cores, where there is no input', () => {
    const [small, large] = [
      { requestedTimeS: 3600, vcpus: 1 },
      { requestedTimeS: 7200, vcpus: 16 },
    ];
    const model = taught(
      times(30, (i) => (i % 3 ? { parameters: small, runtimeS: 20 } : { parameters: large, runtimeS: 6000 })),
    );
    expect(medianS(model, small)).toSatisfy(within(0.2, 20));
    expect(medianS(model, large)).toSatisfy(within(0.2, 6000));
  });

  test("follow the one named input that matters, whatever the inputs' total", () => {
    const random = seededRandom('named');
    const inputs = (queriesBytes, databaseBytes) => ({
      queriesBytes,
      databaseBytes,
      inputBytes: queriesBytes + databaseBytes,
    });
    const runs = times(40, () => inputs(1e6 * 10 ** random(), 1e9 * 10 ** random()));
    const model = taught(runs.map((parameters) => ({ parameters, runtimeS: parameters.queriesBytes / 1e4 })));
    expect(medianS(model, inputs(8e6, 1.5e9))).toSatisfy(within(0.1, 800));
    expect(medianS(model, inputs(1.5e6, 8e9))).toSatisfy(within(0.1, 150));
  });

  test('have a median in whole seconds only where the runs do', () => {
    expect(medianS(taught([2, 3, 2, 2, 3].map((runtimeS) => ({ runtimeS }))))).toBe(2);
    expect(medianS(taught(times(5, () => ({ runtimeS: 2.4 }))))).toBeCloseTo(2.4, 1);
  });

  test('follow a drift within a few runs', () => {
    const model = taught([...times(60, () => ({ runtimeS: 100 })), ...times(5, () => ({ runtimeS: 300 }))]);
    expect(medianS(model)).toSatisfy(within(0.1, 300));
  });

  test.each([0.02, 0.3, 1.5])('hold about nine in ten runs whose scatter is %d', (scatter) => {
    const [random, model] = [seededRandom('coverage'), new StreamModel()];
    const parameters = { inputBytes: 1e9 };
    const isCovered = times(600, (i) => {
      const runtimeS = 100 * Math.exp(scatter * noise(random));
      const rank = model.estimate(queryOf(parameters))?.runtimeS.cdf(runtimeS);
      taught([{ parameters, runtimeS }], model, 1e6 * i);
      return rank > 0.05 && rank < 0.95;
    });
    expect(isCovered.filter(Boolean).length / 600).toSatisfy((share) => share > 0.86 && share < 0.96);
  });

  test('widen where bursts of like runs have kept missing their intervals', () => {
    const levels = [100, 130, 80, 150, 90, 120, 70, 140];
    const width = (runs) => {
      const { runtimeS } = taught(runs.map((run) => ({ ...run, parameters: { inputBytes: 1 } }))).estimate(
        queryOf({ inputBytes: 1 }),
      );
      return runtimeS.quantile(0.95) / runtimeS.quantile(0.05);
    };
    const inTurn = levels.flatMap((runtimeS) => times(15, () => ({ runtimeS })));
    const inBursts = inTurn.map((run, i) => ({ ...run, endedAtS: 1e6 * Math.floor(i / 15) }));
    expect(width(inBursts)).toBeGreaterThan(1.1 * width(inTurn));
  });

  test('rise while jobs have been running for longer than any that ended, and ignore those just started', () => {
    const model = taught(times(3, () => ({ runtimeS: 10 })));
    const withRunning = (elapsedS) =>
      model.estimate(
        queryOf(),
        times(20, () => ({ ...queryOf(), elapsedS })),
      ).runtimeS;
    expect(withRunning(1000).quantile(0.5)).toBeGreaterThan(1000);
    expect(withRunning(1).quantile(0.5)).toSatisfy(within(0.2, 10));
  });

  test('do not rise with the long jobs that a steady flow always has running', () => {
    const random = seededRandom('steady');
    const model = taught(times(128, () => ({ runtimeS: 100 * Math.exp(noise(random)) })));
    // A running job is drawn in proportion to its length, and seen at a uniform point of it.
    const running = times(64, () => ({ ...queryOf(), elapsedS: 100 * Math.exp(1 + noise(random)) * random() }));
    expect(model.estimate(queryOf(), running).runtimeS.quantile(0.5)).toSatisfy(within(0.15, medianS(model)));
  });

  test('are left to the default model outside the parameters that have run', () => {
    const model = taught(times(10, (i) => ({ parameters: { steps: 10 + i }, runtimeS: 100 + 10 * i })));
    expect(medianS(model, { steps: 15 })).toSatisfy(within(0.05, 150));
    expect(model.estimate(queryOf({ steps: 1000 }))).toBeUndefined();
  });

  test('are ordered and finite on any history', () => {
    const random = seededRandom('any');
    const pick = (...values) => values[Math.floor(random() * values.length)];
    const parameters = () => ({
      inputBytes: pick(0, 1, 1e15, undefined),
      vcpus: pick(1, 64),
      mode: pick('x', 0, -1, true),
    });
    for (let trial = 0; trial < 200; trial++) {
      const runs = times(pick(1, 3, 20), () => ({
        parameters: parameters(),
        owner: pick('ada', 'bob', undefined),
        status: pick('succeeded', 'succeeded', 'timeout', 'out-of-memory', 'failed'),
        runtimeS: pick(0, 1, 1e7),
        peakMemoryGib: pick(0, 1e-6, 1e4, undefined),
        endedAtS: pick(0, 5, 1e9),
      }));
      const estimate = taught(runs).estimate(queryOf(parameters(), { owner: 'ada' }));
      for (const distribution of [estimate?.runtimeS, estimate?.memoryGib].filter(Boolean)) {
        const [low, middle, high] = [0.05, 0.5, 0.95].map((p) => distribution.quantile(p));
        expect([low > 0, low <= middle, middle <= high, high < Infinity]).toEqual([true, true, true, true]);
      }
      if (estimate)
        expect(Object.values(learntLimits(estimate, REQUEST)).every((limit) => limit > 0 && limit < Infinity)).toBe(
          true,
        );
    }
  });
});

describe('lower bounds', () => {
  const exact = times(6, () => ({ peakMemoryGib: 4 }));
  const sampled = (peakMemoryGib) => times(20, () => ({ peakMemoryGib, peakIsLowerBound: true }));

  test('alone leave the memory at its request', () => {
    expect(limitsOf(taught(sampled(0.01))).memoryGib).toBe(32);
  });

  test('never lower a limit, and raise it where they exceed the exact peaks', () => {
    expect(limitsOf(taught([...exact, ...sampled(0.01)])).memoryGib).toSatisfy((gib) => gib > 4 && gib < 6);
    expect(limitsOf(taught([...exact, ...sampled(8)])).memoryGib).toBeGreaterThan(8);
  });

  test('include kills for memory and timeouts', () => {
    const killed = { status: 'out-of-memory', peakMemoryGib: 6, runtimeS: 1 };
    const timedOut = { status: 'timeout', runtimeS: 500 };
    const { timeS, memoryGib } = limitsOf(taught([...exact, killed, killed, killed, timedOut]));
    expect(memoryGib).toBeGreaterThan(6);
    expect(timeS).toBeGreaterThan(750);
  });
});

describe('owners', () => {
  const ada = times(20, () => ({ owner: 'ada', runtimeS: 18_000, peakMemoryGib: 8 }));
  const bob = (run) => times(300, () => ({ owner: 'bob', runtimeS: 0.5, peakMemoryGib: 0.02, ...run }));

  test("one's quick runs or failures do not change another's prediction", () => {
    for (const run of [{}, { status: 'failed' }]) {
      const model = taught([...ada, ...bob(run)]);
      expect(medianS(model, {}, { owner: 'ada' })).toSatisfy(within(0.01, 18_000));
      expect(model.estimate(queryOf({}, { owner: 'ada' })).failure).toBeLessThan(0.01);
      expect(limitsOf(model, {}, { owner: 'ada' })).toSatisfy(
        ({ timeS, memoryGib }) => timeS > 18_000 && memoryGib > 8,
      );
    }
  });

  test("a new owner's limits cover the runs of each of the others", () => {
    const { timeS, memoryGib } = limitsOf(taught([...ada, ...bob()]), {}, { owner: 'cy' });
    expect(timeS).toBeGreaterThan(18_000);
    expect(memoryGib).toBeGreaterThan(8);
  });
});

describe('time limits', () => {
  const limitAfter = (runtimeS, timeS, changes) => {
    const parameters = { requestedTimeS: timeS, vcpus: 16 };
    const model = taught(times(30, () => ({ parameters, runtimeS })));
    return learntLimits(model.estimate(queryOf({ ...parameters, ...changes })), { timeS }).timeS;
  };

  test.each([86_400, 14 * 86_400])('follow steady runs, and not a request of %d s', (timeS) => {
    expect(limitAfter(3600, timeS)).toSatisfy((limitS) => limitS > 3600 && limitS < 2.5 * 3600);
  });

  test('stay loose on hardware that the steady runs did not have', () => {
    expect(limitAfter(3600, 86_400, { vcpus: 1 })).toBeGreaterThan(5 * 3600);
  });

  test('pass a request that is steadily overrun by little more than the runs do', () => {
    expect(limitAfter(90_000, 86_400)).toSatisfy((limitS) => limitS > 90_000 && limitS < 1.15 * 90_000);
  });
});

describe('through the controller', () => {
  const requested = { application: 'a', requestedTimeS: 7200, requestedMemoryGib: 16 };
  const predict = (controller, row) => controller.predict(descriptorOf(row).job, descriptorOf(row).configuration);
  const record = (controller, row, count, run) =>
    controller.record(times(count, () => ({ ...descriptorOf(row), ...run })));

  test('the request is the limit until a run has ended', async () => {
    const controller = await scratchController();
    expect((await predict(controller, requested)).limits).toEqual({ timeS: 7200, memoryGib: 16 });
    await record(controller, requested, 1, { runtimeS: 100, peakMemoryGib: 2 });
    expect((await predict(controller, requested)).limits.memoryGib).toSatisfy((gib) => gib > 2 && gib < 16);
  });

  test('a limit passes the request only where runs have needed more', async () => {
    const controller = await scratchController();
    const longer = { ...requested, requestedTimeS: 1e6 };
    await record(controller, longer, 10, { runtimeS: 5e5, peakMemoryGib: 20 });
    expect((await predict(controller, longer)).limits.memoryGib).toSatisfy((gib) => gib > 20 && gib < 30);
    expect((await predict(controller, requested)).limits.timeS).toBe(7200);
  });

  test('a timeout with no success leaves the runtime a guess', async () => {
    const controller = await scratchController();
    await record(controller, { application: 'a' }, 1, { status: 'timeout', runtimeS: 600 });
    expect(await predict(controller, { application: 'a' })).toMatchObject({ guess: true });
  });

  test('a configuration that the job does not offer is predicted by the default model', async () => {
    const controller = await scratchController();
    const { job } = descriptorOf({ application: 'a' });
    const on = (vcpus) => ({ resource: 'cluster', parameters: { vcpus } });
    await controller.record(
      [1, 1, 1, 1, 1, 1, 2, 4, 16].map((vcpus) => ({ job, configuration: on(vcpus), runtimeS: 1600 / vcpus })),
    );
    expect((await controller.predict(job, on(8))).runtimeS.p50).toSatisfy(within(0.3, 200));
  });

  test.skipIf(!hasData('sizing a real stream'))(
    'a real pipeline wastes a tenth of what its requests do, with few kills',
    async () => {
      const controller = await scratchController();
      const jobs = (await replay(controller, readStream('rnaseq'))).filter(({ prediction }) => !prediction.guess);
      const wastes = jobs.map((job) => wasteOf(job, job.prediction.limits.memoryGib));
      const total = (all) => all.reduce((sum, { gibS }) => sum + gibS, 0);
      expect(total(wastes) / total(jobs.map((job) => wasteOf(job)))).toBeLessThan(0.1);
      expect(wastes.filter(({ isKilled }) => isKilled).length / jobs.length).toBeLessThan(0.025);
    },
  );
});
