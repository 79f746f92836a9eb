import { Readable } from 'node:stream';
import { KnowledgeError } from 'mapek';
import { createApi } from 'mapek/http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { clientOf } from '../../support/http.js';
import { catalogueOf, served } from '../../support/served.js';

describe('callers', () => {
  test('with no token or a wrong one reach no operation but the health check', async () => {
    const { url, nobody, controller } = await served();
    const { paths } = (await nobody.get('/openapi.json')).body;
    const operations = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => ({ path, method })),
    );
    expect(operations.length).toBeGreaterThan(20);
    for (const client of [nobody, clientOf(url, { authorization: 'Bearer ada-toke' })]) {
      for (const { path, method } of operations) {
        const body = method === 'post' ? '{"application":"nap"}' : undefined;
        expect((await client.send(path, { method, body })).status, path).toBe(path === '/healthz' ? 200 : 401);
      }
    }
    expect(await controller.jobs()).toEqual([]);
  });

  test("get the same answer for another owner's job as for none", async () => {
    const { ada, bob, operator } = await served();
    const { events } = await bob.watch();
    const { id } = await ada.run({ application: 'shout', files: { texts: await ada.file('a.txt', 'mine') } });
    const paths = ['', '?waitS=1', '/logs', '/outputs/loud.txt', '/request', '/logs?whole=true&attempt=1'].map(
      (end) => `/v1/jobs/${id}${end}`,
    );
    const answers = await Promise.all([
      ...[...paths, `/v1/events?job=${id}`, `/v1/jobs?after=${id}`].map((path) => bob.get(path)),
      bob.post(`/v1/jobs/${id}/cancel`),
    ]);
    for (const answer of answers)
      expect(answer).toMatchObject({ status: 404, body: { error: `there is no job "${id}"` } });
    expect((await bob.get('/v1/jobs')).body.jobs).toEqual([]);
    expect((await bob.get('/v1/history')).body.runs).toEqual([]);
    expect((await bob.get('/v1/history/export')).body).not.toMatch(/shout|label/);
    expect((await bob.get('/v1/history/applications')).body.applications).toEqual([]);
    expect((await bob.get('/v1/history/accuracy?application=shout')).status).toBe(400);
    expect((await bob.get('/v1/advice?owner=ada')).body).toEqual({});
    expect((await bob.get('/v1/jobs/totals?owner=ada')).body.jobs).toBe(0);
    expect((await bob.get('/v1/changes')).body.changes).toEqual([]);
    expect((await bob.get('/v1/usage?owner=ada')).body.attempts).toBe(0);
    expect(events).toEqual([]);
    expect((await operator.get(paths[3])).body).toBe('MINE');
  });

  test("see none of the server's folders in a warning, a refusal or a job's reason", async () => {
    const jobOf = (application) => ({ job: { application, resources: [{ name: 'here', backend: 'local' }] } });
    const applications = [
      jobOf({ name: 'starved', command: ['true'], inputs: { database: '/srv/secret plans/db.dat' } }),
      jobOf({ name: 'absent', command: ['/srv/secret/solver'] }),
    ];
    const { ada } = await served({ applications });
    const answers = [
      (await ada.post('/v1/plans', { application: 'starved' })).body.warnings,
      (await ada.post('/v1/jobs', { application: 'starved' })).body,
      await ada.run({ application: 'absent' }),
    ].map((answer) => JSON.stringify(answer));
    expect(answers).toEqual(['…/db.dat', '…/db.dat', '…/solver'].map((name) => expect.stringContaining(name)));
    expect(answers.join()).not.toContain('secret');
  });

  test('cannot send a command or an undeclared input', async () => {
    const { operator, controller } = await served();
    const extras = [{ command: ['id'] }, { values: { other: 1 } }, { files: { other: await operator.file('a', 'a') } }];
    for (const path of ['/v1/jobs', '/v1/plans', '/v1/dry-runs']) {
      for (const extra of extras) {
        const answer = await operator.post(path, { application: 'nap', ...extra });
        expect(answer).toMatchObject({
          status: 400,
          body: { error: expect.stringMatching(/(command|other): unknown key/) },
        });
      }
    }
    expect(await controller.jobs()).toEqual([]);
  });

  test('need to be the operator for the metrics, the site and acting as another', async () => {
    const { ada, operator } = await served();
    for (const path of ['/metrics', '/v1/site', '/v1/site/plans']) expect((await ada.get(path)).status).toBe(403);
    expect((await ada.get('/v1/me', { 'mapek-owner': 'bob' })).status).toBe(403);
    expect((await operator.get('/v1/me', { 'mapek-owner': 'bob' })).body).toEqual({ owner: 'bob', isOperator: false });
  });

  test("who are known by a cookie cannot be made to act by another site's page", async () => {
    const { nobody } = await served({ api: { authenticate: () => 'ada' } });
    const post = (headers) => nobody.send('/v1/plans', { method: 'POST', body: '{"application":"nap"}', headers });
    expect((await post({ 'sec-fetch-site': 'cross-site' })).status).toBe(403);
    expect((await post({ origin: 'https://other.example' })).status).toBe(403);
    expect((await post({ 'sec-fetch-site': 'same-origin' })).status).toBe(200);
  });
});

test('the token is MAPEK_TOKEN, or else a new one, and never empty', async () => {
  const { catalogue } = await catalogueOf();
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv('MAPEK_TOKEN', 'chosen');
  expect(createApi(catalogue).token).toBe('chosen');
  expect(createApi(catalogue, { authenticate: () => undefined }).token).toBeUndefined();
  vi.stubEnv('MAPEK_TOKEN', '');
  expect(createApi(catalogue).token).toMatch(/^[0-9a-f]{48}$/);
  expect(() => createApi(catalogue, { token: '' })).toThrow('not empty');
  expect(() => createApi(catalogue, { token: 'a', tokens: { ada: 'a' } })).toThrow('share a token');
});

describe('limits', () => {
  test('hold for bodies and files, whether or not they say their length', async () => {
    const { ada } = await served({ api: { mostBodyBytes: 1000 }, uploads: { mostFileBytes: 1000 } });
    const unsized = () => Readable.from([Buffer.alloc(600, ' '), Buffer.alloc(600, ' ')]);
    const answers = [
      await ada.post('/v1/plans', { application: 'x'.repeat(1000) }),
      await ada.send('/v1/plans', { method: 'POST', body: unsized(), duplex: 'half' }),
      await ada.upload(Buffer.alloc(1001)),
      await ada.upload(unsized()),
    ];
    for (const answer of answers) {
      expect(answer).toMatchObject({ status: 413, body: { error: expect.stringContaining('limit of 1,000 bytes') } });
    }
  });

  test("hold for each owner's rate, and say when to come back", async () => {
    const { ada, bob } = await served({ api: { requestsPerS: 0.01 } });
    expect((await ada.get('/v1/me')).status).toBe(200);
    const { status, headers } = await ada.get('/v1/me');
    expect([status, Number(headers.get('retry-after')) > 40]).toEqual([429, true]);
    expect((await bob.get('/v1/me')).status).toBe(200);
  });
});

test('a malformed request is told its cause', async () => {
  const { ada } = await served();
  const sent = (body, path = '/v1/plans') => ada.send(path, { method: 'POST', body });
  const form = new FormData();
  form.set('file', new Blob(['a']));
  const cases = [
    [sent('{"application":'), 400, 'the body is not JSON'],
    [sent('null'), 400, 'object'],
    [sent(`{"application":"nap","values":{"seconds":${'['.repeat(4e4)}${']'.repeat(4e4)}}}`), 400, 'nesting'],
    [sent(`{"application":"nap","values":${'['.repeat(1e5)}${']'.repeat(1e5)}}`), 413, 'limit of 50,000'],
    [sent(form, '/v1/uploads'), 415, 'send the file itself'],
    [ada.get('/v1/jobs?limit=many'), 400, 'limit'],
    [ada.get('/v1/jobs?stauts=failed'), 400, 'did you mean "status"'],
    [ada.get('/v1/history?after=7'), 400, 'the `next` of a page'],
    [ada.get('/v1/job'), 404, 'see /openapi.json'],
    [ada.get('/assets/core/job-loop.js'), 404, 'there is no GET'],
  ];
  for (const [answer, status, cause] of cases) {
    expect(await answer).toMatchObject({ status, body: { error: expect.stringContaining(cause) } });
  }
});

test("a failure's cause goes to the operator, not to the caller", async () => {
  const errors = [];
  const { ada, nobody, controller } = await served({ api: { onError: (error) => errors.push(error.message) } });
  vi.spyOn(controller, 'plan').mockRejectedValue(new Error('at /private/path'));
  vi.spyOn(controller.history, 'head').mockRejectedValue(new KnowledgeError('at db.internal'));
  const answers = [await ada.post('/v1/plans', { application: 'nap' }), await nobody.get('/healthz')];
  expect(answers.map(({ status }) => status)).toEqual([500, 503]);
  expect(JSON.stringify(answers)).not.toMatch(/private|internal/);
  expect(errors).toEqual(['at /private/path', expect.stringContaining('db.internal')]);
});
