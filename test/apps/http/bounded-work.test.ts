import { request as httpRequest } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { catalogueOf, served } from '../../support/served.js';

/** Replaces a method of the controller with one that logs its caller and waits to be released. */
function hold(controller, method) {
  const calls = [];
  vi.spyOn(controller, method).mockImplementation(
    (_job, { owner, signal }) =>
      new Promise((resolve, reject) => {
        calls.push({ owner, signal, release: () => resolve({ warnings: [] }) });
        signal?.addEventListener('abort', () => reject(signal.reason));
      }),
  );
  onTestFinished(() => calls.forEach(({ release }) => release()));
  return calls;
}

test.each([
  ['files', { files: { texts: Array(60_000).fill({}) } }],
  ['values', { values: Object.fromEntries(Array.from({ length: 60_000 }, (_, i) => [i, i])) }],
  ['nested lists', { extra: Array(300).fill(Array(300).fill(0)) }],
])('a request with too many %s is refused as a whole, over HTTP and in the library', async (_, excess) => {
  const { ada, catalogue } = await served({ api: { requestsPerS: 1e6 } });
  const request = { application: 'shout', ...excess };
  const error = expect.stringContaining('more values than the limit of 50,000');
  for (const path of ['/v1/plans', '/v1/dry-runs', '/v1/jobs']) {
    expect(await ada.post(path, request)).toMatchObject({ status: 413, body: { error } });
  }
  await expect(catalogue.as('ada').submit(request)).rejects.toMatchObject({ message: error });
});

test('punctuation inside a string is not counted as values', async () => {
  const { ada } = await served();
  const { body } = await ada.post('/v1/plans', { application: 'nap', name: '\\",[{'.repeat(30_000) });
  expect(body.error).toMatch(/^name: is longer than/);
});

test('a list of files past its limit gets one problem, not one for each file', async () => {
  const ada = (await catalogueOf()).catalogue.as('ada');
  const error = await ada.plan({ application: 'shout', files: { texts: Array(10_001).fill({}) } }).catch((e) => e);
  expect(error.problems).toMatchObject([{ path: ['files', 'texts'], message: expect.stringContaining('10000') }]);
});

test("a large body counts as many requests against its owner's rate", async () => {
  const { ada, bob } = await served({ api: { requestsPerS: 5 } });
  expect((await ada.post('/v1/plans', { application: 'nap', extra: Array(20_000).fill(0) })).status).toBe(400);
  expect([(await ada.get('/v1/me')).status, (await bob.get('/v1/me')).status]).toEqual([429, 200]);
});

test("an owner's unfinished bodies can hold only so much memory", async () => {
  const { url, ada, bob } = await served({ api: { mostBodyBytes: 1000 } });
  const headers = { authorization: 'Bearer ada-token' };
  const slow = Array.from({ length: 8 }, () => httpRequest(`${url}/v1/plans`, { method: 'POST', headers }));
  for (const request of slow) request.on('error', () => {}).write(' '.repeat(1000));
  const plan = async (client) => (await client.post('/v1/plans', { application: 'nap' })).status;
  await expect.poll(() => plan(ada)).toBe(429);
  expect(await plan(bob)).toBe(200);
  for (const request of slow) request.destroy();
  await expect.poll(() => plan(ada)).toBe(200);
});

test('owners take turns at dry runs, and one owner can queue only so many', async () => {
  const { catalogue, controller } = await catalogueOf();
  const calls = hold(controller, 'dryRun');
  const dryRun = (owner) => catalogue.as(owner).dryRun({ application: 'nap' });
  for (const owner of [...Array(20).fill('bob'), 'eve', 'eve', 'ada']) void dryRun(owner);
  await expect(dryRun('bob')).rejects.toThrow('too many dry runs: the limit is 20 at once');
  await expect.poll(() => calls.map(({ owner }) => owner)).toEqual(['bob', 'eve']);
  calls[0].release();
  await expect.poll(() => calls.map(({ owner }) => owner)).toEqual(['bob', 'eve', 'ada']);
});

test.each([
  ['plan', 'plans'],
  ['dryRun', 'dry-runs'],
])('a %s is aborted when its caller hangs up, and that is no error', async (method, path) => {
  const errors = [];
  const { ada, controller } = await served({ api: { onError: (error) => errors.push(error) } });
  const calls = hold(controller, method);
  const leaving = new AbortController();
  ada.send(`/v1/${path}`, { method: 'POST', body: '{"application":"nap"}', signal: leaving.signal }).catch(() => {});
  await expect.poll(() => calls).toHaveLength(1);
  leaving.abort();
  await expect.poll(() => calls[0].signal.aborted).toBe(true);
  expect(errors).toEqual([]);
});

test('a dry run whose caller has left while it waited never starts', async () => {
  const { catalogue, controller } = await catalogueOf();
  const calls = hold(controller, 'dryRun');
  const [bob, leaving] = [catalogue.as('bob'), new AbortController()];
  void bob.dryRun({ application: 'nap' });
  const waiting = bob.dryRun({ application: 'nap' }, { signal: leaving.signal });
  await expect.poll(() => calls).toHaveLength(1);
  leaving.abort(new Error('left'));
  calls[0].release();
  await expect(waiting).rejects.toThrow('left');
  expect(calls).toHaveLength(1);
});
