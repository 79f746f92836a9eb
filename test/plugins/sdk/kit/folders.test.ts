import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { local, RefusedError } from 'mapek';
import { localHost, outputOf } from 'mapek/kit';
import { BackendHarness } from 'mapek/testing';
import { pack } from 'tar-stream';
import { expect, test } from 'vitest';
import { unpack } from '../../../../plugins/sdk/kit/archive.js';
import { controllerIn } from '../../../support/cluster-cycle.js';
import { scratch } from '../../../support/scratch.js';
import { spawningBackend } from '../../../support/spawning-backend.js';

/** Runs a check on a backend that copies each attempt to `root`. */
const copying = (check) => () => {
  const root = scratch();
  return BackendHarness.run({ create: () => spawningBackend(localHost(), root) }, (harness) => check(harness, root));
};
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map(({ name }) => name)
    .sort();
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
const stdout = { part: 0, stream: 'stdout', mostBytes: 99 };

test(
  'only outputs and streams come back, as plain files, whatever their names',
  copying(async (harness) => {
    const long = 'n'.repeat(200);
    const script = `mkdir out; cd out; echo x >-v; ln ./-v hard; ln -s ./-v soft; ln -s gone dangling; : >'a\nb'; : >${long}; mkfifo pipe; : >../scratch`;
    const order = harness.order(script, { outputs: ['./out'] });
    await harness.complete(order);
    expect(filesIn(order.folder)).toEqual(['-v', 'a\nb', 'hard', long, 'soft', 'stderr', 'stdout']);
    for (const name of ['-v', 'hard', 'soft']) expect(await harness.read(order, `part-0/work/out/${name}`)).toBe('x\n');
  }),
);

test(
  'names that are not UTF-8, unreadable files and linked folders come back, and what cannot is named',
  copying(async (harness) => {
    const script = `mkdir out real closed; ln -s real linked; echo 1 >real/a.txt; ln -s ../closed out/sub; echo 2 >closed/b
      echo 3 >"out/$(printf 'caf\\351')"; echo 4 >'out/back\\nslash'; chmod 0 closed/b closed; ln -s loop out/loop; ln -s gone out/dangling; ln -s . real/again
      mkdir 'a[1]'; echo 5 >'a[1]/c'`;
    const order = harness.order(script, { outputs: ['out/', 'linked/*.txt', 'a[1]'] });
    await harness.complete(order);
    const names = ['linked/a.txt', 'out/sub/b', 'out/caf\xe9', 'out/back\\nslash', 'a[1]/c'];
    const read = (name) => Number(readFileSync(Buffer.from(`${order.folder}/part-0/work/${name}`, 'latin1')));
    expect(names.map(read)).toEqual([1, 2, 3, 4, 5]);
    expect(await harness.read(order, 'part-0/stderr')).toBe(
      'mapek: "out/dangling" is not a file, and was not collected\n',
    );
  }),
);

test('an output that cannot be collected fails the job by name', async () => {
  const backend = spawningBackend(localHost(), scratch());
  const controller = await controllerIn(scratch(), [{ name: 'spawning', backends: [{ ...backend, pollS: 0.05 }] }]);
  const application = {
    name: 'loop',
    command: ['sh', '-c', 'mkdir out; : >out/fine; ln -s loop out/loop'],
    outputs: ['out'],
  };
  const { id } = await controller.submit({ application, resources: [{ name: 'far', backend: 'spawning' }] });
  expect(await controller.wait(id)).toMatchObject({
    status: 'failed',
    reason: 'the output "out/loop" cannot be read on this host',
  });
});

test.each([
  ['on a host', () => spawningBackend(localHost(), scratch())],
  ['locally', () => local().backends[0]],
])('an input that has changed by the time it is copied %s is refused', (_, create) =>
  BackendHarness.run({ create }, async (harness) => {
    const inputs = [{ ...(await harness.input('data', 'new')), bytes: 3, modifiedMs: 1 }];
    const order = harness.order('', { parts: [{ index: 0, command: ['true'], inputs }] });
    await expect(harness.start(order)).rejects.toThrow(/data has changed/);
  }),
);

test(
  'more outputs than fit on one command line all come back',
  copying(async (harness) => {
    const order = harness.order(`seq -f '${'n'.repeat(200)}%g' 1500 | xargs touch`, { outputs: ['n*'] });
    await harness.complete(order);
    expect(readdirSync(join(order.folder, 'part-0/work'))).toHaveLength(1500);
  }),
);

test(
  'time spent suspended counts neither as runtime nor towards the limit',
  copying(async (harness, root) => {
    const attempt = await harness.start(
      harness.order('echo up; until [ -e go ]; do sleep 0.1; done', { timeLimitS: 4 }),
    );
    await harness.until(attempt, () => harness.backend.logs(attempt, stdout));
    const folder = join(root, attempt.order.token, 'part-0');
    const wrapper = parseInt(readFileSync(join(folder, 'claim/holder'), 'utf8'));
    process.kill(-wrapper, 'SIGSTOP');
    await sleep(4500);
    process.kill(-wrapper, 'SIGCONT');
    writeFileSync(join(folder, 'work/go'), '');
    const [part] = await harness.finish(attempt);
    expect(part.status).toBe('succeeded');
    expect(part.runtimeS).toBeLessThan(4);
  }),
);

test(
  'an input of several parts travels once, and is not brought back with a kept folder',
  copying(async (harness, root) => {
    const inputs = [await harness.input('db/big', 'data')];
    const parts = [0, 1].map((index) => ({
      index,
      inputs,
      command: ['sh', '-c', `cp db/big state-${index}; exit ${index}`],
    }));
    const order = harness.order('', { parts });
    await harness.complete(order, true);
    expect(filesIn(join(root, order.token, 'inputs'))).toHaveLength(1);
    expect(filesIn(order.folder).filter((name) => !name.startsWith('std'))).toEqual(['state-1']);
  }),
);

test(
  'a second start leaves a staged folder alone, however large its inputs',
  copying(async (harness) => {
    const inputs = [await harness.input('big', new Uint8Array(2 ** 23))];
    const order = harness.order('', {
      parts: [{ index: 0, command: ['sh', '-c', 'echo changed >big'], inputs }],
      outputs: ['big'],
    });
    await harness.complete(order);
    await harness.complete(order);
    expect(await harness.read(order, 'part-0/work/big')).toBe('changed\n');
  }),
);

test(
  'an input that is gone, or that points outside the folder, is refused',
  copying(async (harness) => {
    const input = await harness.input('data', '');
    const start = (file) =>
      harness.start(harness.order('', { parts: [{ index: 0, command: ['true'], inputs: [file] }] }));
    await expect(start({ ...input, name: '../../run.sh' })).rejects.toThrow(RefusedError);
    rmSync(input.source);
    await expect(start(input)).rejects.toThrow(/is gone/);
  }),
);

test(
  'a child that ignores the signal to stop is killed',
  copying(async (harness) => {
    const attempt = await harness.start(harness.order('(trap "" TERM; exec sh -c \'echo $$; exec sleep 600\') & wait'));
    await harness.until(attempt, () => harness.backend.logs(attempt, stdout));
    const pid = Number(await harness.backend.logs(attempt, stdout));
    await harness.backend.cancel(attempt);
    await expect.poll(() => isAlive(pid), { timeout: 20_000 }).toBe(false);
  }),
);

test(
  "a process that has the wrapper's old id is neither taken for it nor signalled",
  copying(async (harness, root) => {
    const attempt = await harness.start(harness.order('true'));
    await harness.finish(attempt);
    const claim = join(root, attempt.order.token, 'part-0/claim');
    rmSync(join(claim, 'outcome'));
    writeFileSync(join(claim, 'holder'), readFileSync(join(claim, 'holder'), 'utf8').replace(/^\d+/, `${process.pid}`));
    expect((await harness.backend.poll([attempt]))[0].parts).toMatchObject([{ status: 'lost' }]);
    await harness.backend.cancel(attempt);
  }),
);

test('of what a host sends, only the plain files that were asked for are written', async () => {
  const [folder, archive] = [scratch(), pack()];
  archive.entry({ name: 'link', type: 'symlink', linkname: '..' });
  for (const name of ['../outside', 'unasked', 'asked']) archive.entry({ name }, 'x');
  archive.finalize();
  await unpack(archive, join(folder, 'inside'), new Set(['asked', 'link']));
  expect(filesIn(folder)).toEqual(['asked']);
});

test('a program that hangs is stopped with its children, and no error shows an argument', async () => {
  const file = join(scratch(), 'pid');
  const hanging = localHost().run(['sh', '-c', 'sleep 600 & echo $! >"$0"; wait', file, 'hunter2'], { timeoutS: 1 });
  await expect(hanging).rejects.toThrow(/^sh on this host gave no answer within 1 s$/);
  await expect.poll(() => isAlive(Number(readFileSync(file, 'utf8')))).toBe(false);
  await expect(outputOf(localHost(), ['false', 'hunter2'])).rejects.toThrow(/^false on this host ended with status 1$/);
  expect((await localHost().run(['no-such-program'], { input: 'x' })).code).toBe(127);
});
