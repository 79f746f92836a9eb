import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { local } from 'mapek';
import { expect, test } from 'vitest';
import { finished, nodeJob, scratchController } from '../support/controller.js';
import { scratch } from '../support/scratch.js';

const shell = (script, more, rest) => nodeJob('', { command: ['sh', '-c', script], ...more }, rest);

test('a job that waits runs on the inputs that it was submitted with, or fails and names the file', async () => {
  const directory = scratch({ 'a.txt': 'a', 'b.txt': 'b', 'c.dat': 'c' });
  const controller = await scratchController({ plugins: [local({ vcpus: 1 })] });
  const busy = await controller.submit(shell('sleep 600'));
  const ids = [];
  for (const f of ['a.txt', 'b.txt', '*.dat'])
    ids.push((await controller.submit(shell('cat *.*', { inputs: { f } }, { directory }))).id);
  writeFileSync(join(directory, 'a.txt'), 'changed');
  rmSync(join(directory, 'b.txt'));
  writeFileSync(join(directory, 'new.dat'), 'new');
  await controller.cancel(busy.id);
  const jobs = await Promise.all(ids.map((id) => controller.wait(id)));
  expect(jobs.map(({ reason }) => reason?.replace(directory, ''))).toEqual([
    'the input /a.txt has changed since the job was submitted',
    'the input /b.txt has been deleted since the job was submitted',
    undefined,
  ]);
  expect(await controller.logs(ids[2])).toBe('c');
});

test.each([
  [`mkdir out; echo a >"out/$(printf 'caf\\351')"`, 'is not UTF-8'],
  [`mkdir -p "out/$(printf 'caf\\351')"; touch out/ok`, 'is not UTF-8'],
  ['ln -s out out', '"out" is a link that leads to itself'],
])('an output that cannot be listed fails its job, and says why: %s', async (script, reason) => {
  const job = await finished(await scratchController(), shell(script, { outputs: ['out'] }));
  expect(job).toMatchObject({ status: 'failed', reason: expect.stringContaining(reason) });
});

test.each(['out', 'out/*', '**/*'])(
  '%s lists an output whose name has a line break, beside a link to its folder',
  async (pattern) => {
    const job = await finished(
      await scratchController(),
      shell(`mkdir out; touch out/ok 'out/a\nb'; ln -s . out/loop`, { outputs: [pattern] }),
    );
    expect(job.outputs.map(({ name }) => name)).toEqual(['out/a\nb', 'out/ok']);
  },
);

test('a /./ after a wildcard says which part of the path is kept', async () => {
  const source = scratch({ 'one/data/a.txt': 'a', 'two/data/b.txt': 'b' });
  const controller = await scratchController();
  const { id } = await finished(controller, shell('true', { inputs: { f: `${source}/*/./data/*.txt` } }));
  expect((await controller.descriptor(id)).inputs).toEqual({ f: ['data/a.txt', 'data/b.txt'] });
});

test('each of several inputs has its size as a parameter', async () => {
  const directory = scratch({ reads: '12345', reference: '12' });
  const job = shell('true', { inputs: { reads: 'reads', reference: 'reference' } }, { directory });
  const { best } = await (await scratchController()).plan(job);
  expect(best.configuration.parameters).toMatchObject({ inputBytes: 7, readsBytes: 5, referenceBytes: 2 });
});
