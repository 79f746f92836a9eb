import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { finished, knowing, scratchController } from '../../../support/controller.js';
import { World } from '../../../support/loop.js';
import { scratch } from '../../../support/scratch.js';

const resources = [{ name: 'here', backend: 'local' }];
const shell = (name, script, args, inputs, outputs) => ({
  name,
  command: ['sh', '-c', script, 'sh', ...args],
  inputs,
  outputs,
});
const contents = ({ outputs }) =>
  Object.fromEntries(outputs.map(({ name, path }) => [name, readFileSync(path, 'utf8')]));

describe("another job's outputs", () => {
  const maker = (script = 'echo a >a.txt; echo b >b.log') => ({
    resources,
    application: shell('make', script, [], {}, ['*.*']),
  });
  const reader = (made) => ({
    resources,
    application: shell('read', 'grep -H . "$@" >out', ['${made}'], { made }, ['out']),
  });

  test('are awaited, and are those of the attempt that succeeded', async () => {
    const controller = await scratchController();
    const flag = join(scratch(), 'flag');
    const script = `if mkdir "${flag}"; then echo bad >a.txt; exit 1; fi; echo good >a.txt; echo b >b.log`;
    const { id } = await controller.submit({ ...maker(script), retry: { onFailure: true } });
    const job = await finished(controller, reader({ from: id, files: '*.txt', into: 'old' }));
    expect(contents(job)).toEqual({ out: 'old/a.txt:good\n' });
  });

  test("are refused if the job is not the same owner's, nothing matches, or a link leads elsewhere", async () => {
    const controller = await scratchController();
    const secret = join(scratch({ secret: 'x' }), 'secret');
    const { id } = await finished(controller, maker(`echo a >a.txt; ln -s "${secret}" b.log`), { owner: 'ann' });
    await expect(controller.submit(reader({ from: id }), { owner: 'bob' })).rejects.toThrow(`there is no job "${id}"`);
    const { warnings } = await controller.plan(reader({ from: id }), { owner: 'bob' });
    expect(warnings.join()).toContain('there is no job');
    const submit = (files) => controller.submit(reader({ from: id, files }), { owner: 'ann' });
    await expect(submit('*.csv')).rejects.toThrow(`no output of job ${id} matches "*.csv"; it made a.txt, b.log`);
    await expect(submit('b.log')).rejects.toThrow("is a link to a file outside its job's folder");
  });
});

describe('with real files', () => {
  const gather = (from) => ({
    application: shell('gather', 'grep -H . "$@" >all', ['${parts}'], { parts: { from } }, ['all']),
  });

  test('samples come from a step, pass through a chain, and keep their names when gathered', async () => {
    const steps = {
      split: { application: shell('split', 'echo x >one.txt; echo y >"t w o.txt"', [], {}, ['*.txt']) },
      upper: {
        each: 'text',
        application: shell('upper', 'tr a-z A-Z <"$1" >up', ['${text}'], { text: { from: 'split' } }, ['up']),
      },
      label: {
        each: 'text',
        application: shell('label', 'echo $2=$(cat "$1") >out', ['${text}', '${sample}'], { text: { from: 'upper' } }, [
          'out',
        ]),
      },
      gather: gather('label'),
    };
    const controller = await scratchController();
    expect(contents(await finished(controller, { resources, steps }))).toEqual({
      all: 'one/out:one=X\nt_w_o/out:t_w_o=Y\n',
    });
    const { steps: planned, warnings } = await controller.plan({ resources, steps });
    expect(planned.map(({ jobs }) => jobs)).toEqual([1, 2, 2, 1]);
    expect(warnings).toEqual([]);
  });

  test('a pattern groups files into samples, and outputs of one name from two steps stay apart', async () => {
    const directory = scratch({ 'in/a_R1.fq': '1\n', 'in/a_R2.fq': '2\n', 'in/b_R1.fq': '3\n' });
    const each = { input: 'reads', sample: '(.*)_R[12]' };
    const steps = {
      cat: { each, application: shell('cat', 'cat "$@" >out', ['${reads}'], { reads: 'in' }, ['out']) },
      names: { each, application: shell('names', 'echo "$@" >out', ['${reads}'], { reads: 'in' }, ['out']) },
      both: {
        each: 'x',
        application: shell('both', 'cat "$@" >both', ['${x}', '${y}'], { x: { from: 'cat' }, y: { from: 'names' } }, [
          'both',
        ]),
      },
    };
    expect(contents(await finished(await scratchController(), { directory, resources, steps }))).toEqual({
      'a/both': '1\n2\nin/a_R1.fq in/a_R2.fq\n',
      'b/both': '3\nin/b_R1.fq\n',
    });
  });

  test('a sample can read all samples of a step, and the results outlive the job that made the samples', async () => {
    const inputs = { own: { from: 'copy' }, cohort: { from: 'copy', all: true } };
    const steps = {
      split: { application: shell('split', 'echo x >a.txt; echo y >b.txt', [], {}, ['*.txt']) },
      copy: {
        each: 'text',
        application: shell('copy', 'cp "$1" ${sample}.db', ['${text}'], { text: { from: 'split' } }, ['*.db']),
      },
      compare: {
        each: 'own',
        application: shell('compare', 'cat "$@" >${sample}.out', ['${own}', '${cohort}'], inputs, ['*.out']),
      },
    };
    const controller = await scratchController();
    const { id, steps: ran } = await finished(controller, { resources, steps });
    await controller.remove(ran[0].jobs[0].id);
    expect(contents(await controller.job(id))).toEqual({ 'a.out': 'x\nx\ny\n', 'b.out': 'y\nx\ny\n' });
  });

  test('a job or a pipeline may come after a pipeline and read its outputs, which are kept until then', async () => {
    const directory = scratch({ 'a.txt': 'a\n', 'b.txt': 'b\n', hold: '' });
    const copy = shell('copy', 'cp "$1" ${sample}.db', ['${text}'], { text: '*.txt' }, ['*.db']);
    const controller = await scratchController();
    const { id } = await controller.submit({
      directory,
      resources,
      steps: { copy: { each: 'text', application: copy } },
    });
    const hold = join(directory, 'hold');
    const script = 'while [ -e "$1" ]; do sleep 0.05; done; shift; cat "$@" >all';
    const application = shell('join', script, [hold, '${parts}'], { parts: { from: id } }, ['all']);
    const job = await controller.submit({ application, resources });
    await controller.wait(id);
    await expect(controller.remove(id)).rejects.toThrow('a live job or pipeline comes after');
    expect(await controller.removeEnded({ endedBeforeS: Date.now() })).toBe(0);
    rmSync(hold);
    const next = await finished(controller, { resources, steps: { join: { application } } }, { after: [id] });
    expect([await controller.wait(job.id), next].map(contents)).toEqual([{ all: 'a\nb\n' }, { all: 'a\nb\n' }]);
    await expect(controller.submit({ application, resources }, { owner: 'eve' })).rejects.toThrow('there is no job');
    await controller.remove(id);
  });

  test('a job that comes after a pipeline that fails, fails', async () => {
    const controller = await scratchController();
    const application = shell('fail', 'exit 1', [], {}, undefined);
    const { id } = await controller.submit({ resources, steps: { fail: { application } } });
    const { reason } = await finished(controller, { application, resources }, { after: [id] });
    expect(reason).toBe(`it comes after job ${id}, which failed`);
    const counts = [true, false].map(async (live) => (await controller.pipelines({ live })).length);
    expect(await Promise.all(counts)).toEqual([0, 1]);
  });

  test('running a failed pipeline again repeats only what failed, changed or was deleted', async () => {
    const directory = scratch({ 'a.txt': 'a\n', 'b.txt': 'bad\n', 'c.txt': 'c\n' });
    const check = shell('check', 'grep -v bad "$1" >${sample}.ok', ['${text}'], { text: '*.txt' }, ['*.ok']);
    const pipeline = {
      directory,
      resources,
      steps: { check: { each: 'text', application: check }, gather: gather('check') },
    };
    const controller = await scratchController();
    const reused = ({ steps }) => steps[0].jobs.filter(({ isReused }) => isReused).map(({ sample }) => sample);
    const failed = await finished(controller, pipeline);
    expect(failed).toMatchObject({
      status: 'failed',
      steps: [{ status: 'failed' }, { status: 'cancelled', jobs: [] }],
    });
    expect(failed.reason).toMatch(/^the step "check\/b" \(job \w+\) failed/);

    writeFileSync(join(directory, 'b.txt'), 'b\n');
    rmSync((await controller.job(failed.steps[0].jobs[2].id)).outputs[0].path);
    const again = await finished(controller, pipeline);
    expect([reused(again), contents(again)]).toEqual([['a'], { all: 'a.ok:a\nb.ok:b\nc.ok:c\n' }]);
    expect(reused(await finished(controller, pipeline))).toEqual([]);
    await controller.remove(failed.id);
    expect((await controller.job(again.steps[0].jobs[0].id)).status).toBe('succeeded');
    await controller.erase('');
    expect(await controller.pipelines()).toEqual([]);
  });

  test('a pattern that matches nothing names its step', async () => {
    const controller = await scratchController();
    const make = { application: shell('make', 'touch a.txt', [], {}, ['*']) };
    const reading = (text) => ({
      resources,
      directory: scratch(),
      steps: { make, read: { application: shell('read', ':', [], { text }) } },
    });
    await expect(controller.submit(reading('*.csv'))).rejects.toThrow(
      'steps.read.application.inputs.text: no file matches "*.csv"',
    );
    expect((await finished(controller, reading({ from: 'make', files: '*.csv' }))).reason).toBe(
      'the step "read" failed: application.inputs.text: no output of the step "make" matches "*.csv"; it made a.txt',
    );
  });
});

describe('in simulated time', () => {
  const chain = (rest, parameters) => ({
    resources: [{ name: 'site', backend: 'fake', parameters }],
    steps: Object.fromEntries(
      ['a', 'b', 'c'].map((name, i, names) => [
        name,
        { application: { name, command: [name], launch: 'mpi' }, after: names.slice(0, i) },
      ]),
    ),
    ...rest,
  });
  const sizes = { nodes: { values: [1, 2, 4] }, pricePerHour: { formula: 'nodes' } };
  const plugins = [knowing(({ nodes }) => 1000 / nodes)];

  test('a restart resumes it, and two controllers run each step once', async () => {
    const world = await World.forTest();
    const { id } = await world.controller.submit(chain(), { key: 'k' });
    await world.run(90);
    const [first, second] = [await world.restart(), await world.start()];
    for (let i = 0; i < 20; i++, world.clock.timeS += 30) await Promise.all([first.tick(), second.tick()]);
    expect(await world.job(id)).toMatchObject({ status: 'succeeded' });
    expect(world.orders.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
    expect((await second.submit(chain(), { key: 'k' })).id).toBe(id);
    await expect(second.submit(chain({ name: 'other' }), { key: 'k' })).rejects.toThrow('already used');
  });

  test.each([
    [{ reference: 'old', memoryGib: 8 }, 'abb'],
    [{ reference: 'new', memoryGib: 4 }, 'abab'],
  ])('after a failure, a change of the resource to %o runs %s', async (parameters, ran) => {
    const world = await World.forTest({
      backend: { script: ({ name }) => (name === 'b' ? { status: 'failed' } : {}) },
    });
    for (const given of [{ reference: 'old', memoryGib: 4 }, parameters]) {
      await world.controller.submit(chain({}, given));
      await world.run();
    }
    expect(world.orders.map(({ name }) => name).join('')).toBe(ran);
  });

  test('an owner is not erased while their pipeline is between steps', async () => {
    const world = await World.forTest();
    const { id } = await world.controller.submit(chain(), { owner: 'ann' });
    await world.run(10);
    await world.restart({ adopt: 'watch' });
    await world.run();
    await expect(world.controller.erase('ann')).rejects.toThrow(`${id} of "ann" has not ended`);
  });

  test('cancelling stops the running step and starts no other', async () => {
    const world = await World.forTest();
    const { id } = await world.controller.submit(chain());
    await world.run(10);
    await world.controller.cancel(id);
    await world.run();
    expect(await world.controller.wait(id)).toMatchObject({ status: 'cancelled' });
    expect(world.orders).toHaveLength(1);
  });

  test.each([
    [1, [1, 1, 1]],
    [2, [1, 2, 2]],
  ])('the rest is planned again after a first step that takes %d times its estimate', async (factor, nodes) => {
    const script = ({ name, nodes }) => ({ runtimeS: ((name === 'a' ? factor : 1) * 1000) / nodes });
    const world = await World.forTest({ plugins, backend: { script, pollS: 20 } });
    const { id } = await world.controller.submit(chain({ utility: 'cost', deadline: 3200 }, sizes));
    await world.run();
    expect(world.orders.map((order) => order.nodes)).toEqual(nodes);
    const { endedAtS, submittedAtS } = await world.job(id);
    expect(endedAtS - submittedAtS).toBeLessThan(3200);
  });

  test('the jobs of a live pipeline are not removed', async () => {
    const world = await World.forTest();
    const { id, steps } = await world.controller.submit(chain());
    await world.run(100);
    await expect(world.controller.remove(steps[0].jobs[0].id)).rejects.toThrow('a live pipeline uses it');
    expect(await world.controller.removeEnded({ endedBeforeS: world.clock.nowS() })).toBe(0);
    await world.run();
    expect((await world.job(id)).status).toBe('succeeded');
  });

  test('a step that overruns may use all of the budget that later steps do not need', async () => {
    const script = ({ name }) => ({ runtimeS: name === 'a' ? 20_000 : 1000 });
    const world = await World.forTest({ plugins, backend: { script, pollS: 500 } });
    const { id } = await world.controller.submit(chain({ utility: 'cost', budget: 7 }, sizes));
    await world.run();
    expect((await world.job(id)).status).toBe('succeeded');
  });

  test('steps that overrun cannot spend more than the budget', async () => {
    const world = await World.forTest({ plugins, backend: { script: () => ({ runtimeS: 5000 }), pollS: 100 } });
    const { id } = await world.controller.submit(chain({ utility: 'cost', budget: 2 }, sizes));
    await world.run();
    const { status, cost } = await world.job(id);
    expect(status).toBe('failed');
    expect(cost).toBeLessThanOrEqual(2);
  });

  test('a step that runs out of memory is retried on a configuration that the plan did not choose', async () => {
    const script = ({ memoryGib }) => (memoryGib < 8 ? { status: 'out-of-memory' } : {});
    const world = await World.forTest({ plugins, backend: { script } });
    const parameters = { memoryGib: { values: [4, 8] }, pricePerHour: { formula: 'memoryGib' } };
    const { id } = await world.controller.submit(chain({ utility: 'cost' }, parameters));
    await world.run();
    expect((await world.job(id)).status).toBe('succeeded');
    expect(world.orders.slice(0, 2).map(({ memoryGib }) => memoryGib)).toEqual([4, 8]);
  });
});
