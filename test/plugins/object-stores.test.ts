import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError, local, parseJob } from 'mapek';
import { expect, test } from 'vitest';
import { controllerIn } from '../support/cluster-cycle.js';
import { scratch } from '../support/scratch.js';

/** A store for `mem://` URLs. Each of `failures` makes one transfer throw. */
function memoryStore(objects, failures = []) {
  const describe = (url) => ({ url, bytes: objects[url].length, etag: objects[url] });
  const transfer = (work) => async (from, to) => {
    const failure = failures.shift();
    if (failure) throw failure;
    work(from, to);
  };
  const store = {
    name: 'mem',
    stat: async (url) => (url in objects ? describe(url) : undefined),
    async *list(prefix) {
      yield* Object.keys(objects)
        .filter((url) => url.startsWith(prefix))
        .map(describe);
    },
    checkBucket: async () => {},
    download: transfer(({ url }, path) => writeFileSync(path, objects[url])),
    upload: transfer((path, url) => (objects[url] = readFileSync(path, 'utf8'))),
  };
  return [{ name: 'mem', objectStores: [store] }, local()];
}

const jobOf = (application, directory) => ({
  directory,
  application: { name: 'a', command: ['true'], ...application },
  resources: [{ name: 'here', backend: 'local' }],
});

test('local files and objects are one input, broken transfers are repeated, and no download stays', async () => {
  const objects = { 'mem://b/in/': '', 'mem://b/in/10': 'ten ', 'mem://b/in/2': 'two ' };
  const directory = scratch({ here: 'here ' });
  const controller = await controllerIn(
    directory,
    memoryStore(objects, [new Error('reset'), null, null, new Error('reset')]),
  );
  const application = {
    command: ['sh', '-c', 'echo "$@" >names; cat "$@" >all', 'sh', '${data}'],
    parameters: { run: 7 },
    inputs: { data: ['here', 'mem://b/in/'] },
    outputs: ['names', 'mem://b/out/${run}/all'],
  };
  const ended = await controller.wait((await controller.submit(jobOf(application, directory))).id);
  expect(
    ended.outputs.map(({ url }) => url),
    ended.reason,
  ).toEqual([undefined, 'mem://b/out/7/all']);
  expect(readFileSync(ended.outputs[0].path, 'utf8')).toBe('here mem/b/in/2 mem/b/in/10\n');
  expect(objects['mem://b/out/7/all']).toBe('here two ten ');
  expect(ended.attempts.map(({ folder }) => existsSync(join(folder, 'downloads')))).toEqual([false]);
});

test('a transfer that cannot succeed fails the job with its words', async () => {
  const controller = await controllerIn(
    scratch(),
    memoryStore({ 'mem://b/k': 'x' }, [new InputError('mem://b/k has changed')]),
  );
  const { id } = await controller.submit(jobOf({ inputs: { data: 'mem://b/k' } }));
  expect(await controller.wait(id)).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('mem://b/k has changed'),
  });
});

test.each([
  ['s3://b/k', 'add s3() from "mapek/s3"'],
  ['mem://b/odd/', '"mem://b/odd/../x" cannot be'],
  [['mem://b/one/./x', 'mem://b/two/./x'], 'would both be staged as x'],
])('the input %j is refused', async (data, message) => {
  const plugins = memoryStore({ 'mem://b/odd/../x': 'x', 'mem://b/one/x': 'x', 'mem://b/two/x': 'x' });
  await expect((await controllerIn(scratch(), plugins)).submit(jobOf({ inputs: { data } }))).rejects.toThrow(message);
});

test.each([
  ['s3://id:hunter2@b/k', 'cannot hold credentials'],
  ['s3://id:hun/ter2@b/k', 'cannot hold credentials'],
  ['s3://bucket', 'must have the form'],
  ['s3://b/a//k', 'cannot have'],
])('%s is no input, and is not quoted', (data, message) => {
  expect(() => parseJob(jobOf({ inputs: { data } }))).toThrow(new RegExp(`^(?!.*ter2).*${message}`));
});
