import { randomNormal } from 'd3-random';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { forecast, forecastNotes, forecastTable, loadWorkflow } from 'mapek/simulator';
import { dataPath, hasData } from '../../support/data.js';
import { heldOut, mean, omssaRuns, score } from '../../support/omssa.js';

const bag = (...estimates) => ({ tasks: estimates.map((estimateS, i) => ({ name: `t${i}`, estimateS })) });

async function exactly(workflow, options) {
  const { draws, schedule } = await forecast(workflow, { perturbation: 0, runs: 1, details: true, ...options });
  return { ...draws[0], on: workflow.tasks.map(({ name }) => schedule.find(({ task }) => task === name).vm), schedule };
}

describe('the broker', () => {
  it('rents while it may under ASAP, and then takes the VM that is free soonest', async () => {
    const result = await exactly(bag(300, 100, 200, 150, 10), { vms: 3 });
    expect(result).toMatchObject({ on: [0, 1, 2, 1, 2], makespanS: 300, btus: 3 });
  });

  it('fills the fullest paid unit under AFAP, short of the margin', async () => {
    const options = { vms: 5, strategy: 'afap' };
    expect(await exactly(bag(2000, 3000, 600), options)).toMatchObject({ on: [0, 1, 1], makespanS: 3600, btus: 2 });
    expect((await exactly(bag(2000, 3000, 600), { ...options, marginS: 50 })).on).toEqual([0, 1, 0]);
  });

  it('plans by estimates, and the true runtimes decide the makespan', async () => {
    const { tasks } = bag(10, 20, 5);
    tasks[0].runtimeS = 4000;
    expect(await exactly({ tasks }, { vms: 2 })).toMatchObject({ on: [0, 1, 0], makespanS: 4005, btus: 3 });
  });

  it.each(['asap', 'afap'])('keeps an idle VM until its unit ends under %s', async (strategy) => {
    const later = (submitS) => ({ tasks: [...bag(100).tasks, { name: 'late', estimateS: 100, submitS }] });
    const options = { vms: 1, bootS: 60, strategy };
    expect(await exactly(later(3000), options)).toMatchObject({ vms: 1, makespanS: 3100, btus: 1 });
    expect(await exactly(later(9000), options)).toMatchObject({ vms: 2, makespanS: 9160, btus: 2 });
  });

  it('gives a task one VM for each of its cores, and slows one that is wider than the cloud', async () => {
    const tasks = bag(100, 100, 100, 100).tasks.map((task) => ({ ...task, cores: 4 }));
    expect(await exactly({ tasks }, { vms: 16 })).toMatchObject({ makespanS: 100, btus: 16 });
    expect(await exactly({ tasks }, { vms: 9 })).toMatchObject({ makespanS: 200 });
    const { makespanS, warnings } = await forecast({ tasks }, { vms: 2, perturbation: 0 });
    expect([makespanS.p50, warnings]).toEqual([800, [expect.stringContaining('"t0" needs 4 cores')]]);
  });

  it('runs each task once, after its parents and alone on its VM, on any graph', async () => {
    const task = fc.record({
      estimateS: fc.nat(90),
      runtimeS: fc.nat(90),
      submitS: fc.nat(200),
      cores: fc.constantFrom(1, 1, 2, 3),
      up: fc.array(fc.nat()),
    });
    const options = fc.record({
      vms: fc.integer({ min: 1, max: 5 }),
      strategy: fc.constantFrom('asap', 'afap'),
      billingUnitS: fc.constantFrom(1, 100, 3600),
      bootS: fc.constantFrom(0, 15),
    });
    const property = fc.asyncProperty(
      fc.array(task, { minLength: 1, maxLength: 30, size: 'max' }),
      options,
      async (all, terms) => {
        const tasks = all.map(({ up, ...rest }, i) => ({
          name: `${i}`,
          ...rest,
          cores: Math.min(rest.cores, terms.vms),
          after: i ? up.slice(0, 2).map((n) => `${n % i}`) : [],
        }));
        const { schedule, makespanS, btus } = await exactly({ tasks }, terms);
        expect(schedule).toHaveLength(tasks.length);
        const endsS = new Map();
        for (const { task: name, vm, startS, endS } of schedule) {
          const { after, submitS, runtimeS } = tasks[name];
          expect(startS).toBeGreaterThanOrEqual(
            Math.max(submitS, endsS.get(vm) ?? 0, ...after.map((up) => endsS.get(up))),
          );
          expect(endS - startS).toBe(runtimeS);
          const running = schedule.filter((other) => other.startS <= startS && startS < other.endS);
          expect(running.reduce((sum, other) => sum + tasks[other.task].cores, 0)).toBeLessThanOrEqual(terms.vms);
          endsS.set(name, endS).set(vm, endS);
        }
        expect(makespanS).toBe(Math.max(...endsS.values()));
        expect(btus * terms.billingUnitS).toBeGreaterThanOrEqual(tasks.reduce((sum, each) => sum + each.runtimeS, 0));
      },
    );
    await fc.assert(property, { numRuns: 100 });
  });
});

describe('a forecast', () => {
  it('of the longest of four uniform tasks has the closed form', async () => {
    const options = { vms: 4, perturbation: 0.5, runs: 20_000, deadlineS: 100, pricePerHour: 2 };
    const { makespanS, deadline, cost } = await forecast(bag(100, 100, 100, 100), options);
    expect(makespanS.mean).toBeCloseTo(50 + (100 * 4) / 5, 0);
    expect(deadline.probability).toBeCloseTo(1 / 16, 2);
    expect(cost.mean).toBe(8);
  });

  /** Runs of 24 like tasks on 4 VMs, whose deviations are shared by the run, by a VM or by nothing. */
  function world(shared, seed) {
    const normal = randomNormal.source(seededRandom(shared, seed))(0, 0.05);
    return () => {
      const [ofRun, ofVms] = [normal(), [normal(), normal(), normal(), normal()]];
      const runtimeS = (i) => 100 * (1 + normal() + { run: ofRun, vm: ofVms[i % 4], nothing: 0 }[shared]);
      const tasks = Array.from({ length: 24 }, (_, i) => ({ name: `t${i}`, estimateS: 100, runtimeS: runtimeS(i) }));
      const sums = [0, 1, 2, 3].map((vm) => tasks.reduce((sum, task, i) => sum + (i % 4 === vm) * task.runtimeS, 0));
      return { workflow: { tasks }, makespanS: Math.max(...sums) };
    };
  }

  it.each([
    ['run', 4],
    ['vm', 4],
    ['nothing', 4],
    ['run', 15],
    ['vm', 15],
    ['nothing', 15],
  ])('holds about 19 in 20 new runs where deviations are shared by %s, from %i runs', async (shared, count) => {
    const held = [];
    for (let seed = 0; seed < 30; seed++) {
      const next = world(shared, seed);
      const { makespanS } = await forecast(
        Array.from({ length: count }, () => next().workflow),
        { vms: 4, runs: 300 },
      );
      held.push(score(makespanS, Array.from({ length: 100 }, next)).held);
    }
    expect(mean(held)).toBeGreaterThan(0.9);
    expect(mean(held)).toBeLessThan(count < 10 ? 1 : 0.985);
  });

  it('sets one incident aside and says so, but keeps incidents that recur', async () => {
    const next = world('vm', 1);
    const usual = Array.from({ length: 12 }, () => next().workflow);
    const stalled = () => ({ tasks: next().workflow.tasks.map((task) => ({ ...task, runtimeS: 3 * task.runtimeS })) });
    const once = await forecast([...usual, stalled()], { vms: 4 });
    expect(once.warnings).toEqual([expect.stringContaining('run 13: set aside')]);
    expect(once.makespanS).toEqual((await forecast(usual, { vms: 4 })).makespanS);
    expect((await forecast([...usual, stalled(), stalled()], { vms: 4 })).makespanS.p95).toBeGreaterThan(1500);
  });

  it('from runs that are all alike, or take no time, has no NaN', async () => {
    expect((await forecast([bag(5, 7), bag(5, 7)], { vms: 1 })).makespanS).toMatchObject({ mean: 12, sd: 0 });
    expect((await forecast([bag(0, 0), bag(0, 0)], { vms: 1 })).makespanS).toMatchObject({ mean: 0, sd: 0 });
  });

  it.each([
    [bag(1), {}, 'how many VMs'],
    [bag(1), { vms: 1, strategy: 'asapp' }, 'did you mean "asap"?'],
    [bag(1), { vms: 1, perturbation: 10 }, 'perturbation: must be at most 1'],
    [bag(1), { vms: 1, marginS: 3600 }, 'below the billing unit'],
    [bag(1), { vms: 1, method: 'learnt' }, 'two or more runs'],
    [{ tasks: [{ name: 'wide', estimateS: 1, cores: 1e6 }] }, { vms: 1e6, runs: 1e6 }, 'over the limit'],
    [[bag(1, 2), bag(1)], { vms: 1 }, 'it has no task "t1"'],
  ])('of %j with %j is refused', async (workflow, options, message) => {
    await expect(forecast(workflow, options)).rejects.toThrow(message);
  });
});

describe('a forecast from recorded makespans', () => {
  /** A split, eight tasks of 100 s and a merge, on 8 VMs: 120 s of compute time. */
  const recorded = (makespanS) => {
    const middle = bag(...Array(8).fill(100)).tasks.map((task) => ({ ...task, after: ['split'] }));
    const merge = { name: 'merge', estimateS: 10, after: middle.map(({ name }) => name) };
    return { cloud: { vms: 8 }, makespanS, tasks: [{ name: 'split', estimateS: 10 }, ...middle, merge] };
  };

  it('learns the delay, and adds the compute time of a smaller cloud to it', async () => {
    const runs = [recorded(420), recorded(420)];
    const same = await forecast(runs);
    expect([same.delayS, same.makespanS.p50, same.isComputeTime]).toEqual([100, expect.closeTo(420), false]);
    expect((await forecast(runs, { vms: 2 })).makespanS.p50).toBeCloseTo(720);
    expect((await forecast(runs, { perturbation: 0 })).makespanS.p50).toBeCloseTo(420);
  });

  it('follows a run that was faster than its replay', async () => {
    expect((await forecast([recorded(60), recorded(60)])).makespanS.p50).toBeCloseTo(60);
  });

  it.each([2, 4])('holds 9 in 10 new runs between p05 and p95, from %i runs', async (count) => {
    const normal = randomNormal.source(seededRandom('makespans', count))(0, 0.1);
    const next = () => 1000 * Math.exp(normal());
    const held = [];
    for (let seed = 0; seed < 300; seed++) {
      const runs = Array.from({ length: count }, () => recorded(next()));
      const { p05, p95 } = (await forecast(runs, { runs: 200, seed })).makespanS;
      held.push(mean(Array.from({ length: 100 }, next).map((seconds) => +(p05 <= seconds && seconds <= p95))));
    }
    expect(mean(held)).toBeGreaterThan(0.83);
    expect(mean(held)).toBeLessThan(0.96);
  });

  it('is called compute time if there is none, and leaves out runs without one', async () => {
    const plain = await forecast(recorded(undefined));
    expect([plain.isComputeTime, forecastTable(plain).rows[0][0]]).toEqual([true, 'Compute time (s)']);
    const mixed = await forecast([recorded(undefined), recorded(420)]);
    expect(mixed.warnings).toEqual(['run 1: left out, since it records no makespan']);
    expect(forecastNotes(mixed).join(' ')).toContain('That is an assumption');
  });

  it('does not round the chance of a deadline up to 100%', async () => {
    const result = { ...(await forecast(recorded(420))), deadline: { withinS: 500, probability: 0.996 } };
    expect(forecastNotes(result).at(-1)).toBe('99.6% of the draws end within 500 s.');
  });

  it.runIf(hasData('real runs in WfFormat'))('holds real runs that it has not seen', async () => {
    const held = [];
    for (const name of ['blast-chameleon-small', 'bwa-chameleon-small', 'srasearch-chameleon-10a']) {
      const files = [1, 2, 3, 4, 5].map((i) => dataPath('workflows', 'wfformat', `${name}-00${i}.json`));
      const runs = await Promise.all(files.map((file) => loadWorkflow(file)));
      for (const run of runs) {
        const others = runs.filter((other) => other !== run);
        const { p05, p95 } = (await forecast(others, { vms: run.cloud.vms, runs: 200 })).makespanS;
        held.push(+(p05 <= run.makespanS && run.makespanS <= p95));
      }
    }
    expect(mean(held)).toBeGreaterThanOrEqual(0.8);
  });
});

describe.runIf(hasData('the OMSSA runs')).each([
  { strategy: 'asap', meanS: 13_016, sdS: 116, btus: [40, 40] },
  { strategy: 'afap', meanS: 13_939, sdS: 153, btus: [33, 37] },
])('the OMSSA runs under $strategy', ({ strategy, meanS, sdS, btus }) => {
  let loading;
  const load = () => (loading ??= omssaRuns(strategy));

  it("are replayed to the second, and give the reference forecast by the paper's method", async () => {
    const runs = await load();
    const result = await forecast(
      runs.map(({ workflow }) => workflow),
      { strategy, perturbation: 0.1 },
    );
    const errors = runs.map(({ makespanS }, i) => Math.abs(result.replays[i].makespanS / makespanS - 1));
    expect(errors.filter((error) => error < 1e-4).length / runs.length).toBeGreaterThan(0.85);
    expect(Math.abs(result.makespanS.mean / meanS - 1)).toBeLessThan(0.002);
    expect(Math.abs(result.makespanS.sd / sdS - 1)).toBeLessThan(0.1);
    expect([result.btus.min, result.btus.max]).toEqual(btus);
    expect(score(result.makespanS, runs).held).toBeGreaterThanOrEqual(0.9);
  });

  it(
    "that were not learnt from lie in the 95% interval, which scores better than the paper's",
    { timeout: 300_000 },
    async () => {
      const runs = await load();
      const learnt = await heldOut(runs, { strategy });
      expect(learnt.held).toBeGreaterThanOrEqual(0.93);
      expect(learnt.held).toBeLessThanOrEqual(0.97);
      expect(learnt.scoreS).toBeLessThan((await heldOut(runs, { strategy, method: 'uniform' })).scoreS);
    },
  );
});

it.each([
  [{ makespanS: 600 }, 'run 1: it does not record its VMs'],
  [{ makespanS: 50, cloud: { vms: 1 } }, 'run 1: its tasks cannot end within its makespan on 1 VM'],
])('warns of a recorded makespan that it cannot interpret: %j', async (recorded, warning) => {
  const { warnings } = await forecast({ ...bag(100, 100), ...recorded }, { vms: 2, runs: 1 });
  expect(warnings).toEqual([expect.stringContaining(warning)]);
});
