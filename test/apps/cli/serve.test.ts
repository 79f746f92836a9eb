import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, mapek } from '../../support/cli.js';
import { clientOf, startServer } from '../../support/http.js';
import { scratch } from '../../support/scratch.js';
import { hall } from '../../support/served.js';

const patiently = { timeout: 30_000 };
const resources = [{ name: 'here', backend: 'local' }];

async function serve(cwd, MAPEK_TOKEN, ...args) {
  const server = await startServer([CLI, 'serve', '--port', '0', ...args], {
    cwd,
    env: { ...process.env, MAPEK_TOKEN },
  });
  onTestFinished(() => server.stop());
  return server;
}

test('with no config it listens on loopback, and prints a token of its own making', async () => {
  const { stdout } = await serve(scratch(), '', '--json');
  const { url, token } = JSON.parse(stdout);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const [operator, nobody] = [clientOf(url, { authorization: `Bearer ${token}` }), clientOf(url)];
  for (const path of ['/healthz', '/openapi.json', '/']) expect((await nobody.get(path)).status).toBe(200);
  for (const path of ['/metrics', '/v1/jobs']) {
    expect([(await nobody.get(path)).status, (await operator.get(path)).status]).toEqual([401, 200]);
  }
  expect((await operator.post('/v1/plans', { application: 'x' })).body.error).toContain('the catalogue has no "x"');
});

test("it offers the config's catalogue to the config's owners, and turns the loop of its site", async () => {
  const config = {
    catalogue: { applications: [{ job: { application: { name: 'listed' }, resources } }] },
    serve: { tokens: { ada: 'ada-token' } },
    site: { infrastructure: hall },
  };
  const server = await serve(scratch({ 'mapek.config.mjs': `export default ${JSON.stringify(config)}` }), 'root-token');
  const [ada, root] = ['ada', 'root'].map((name) => clientOf(server.url, { authorization: `Bearer ${name}-token` }));
  expect((await ada.get('/v1/applications')).body.applications).toMatchObject([{ name: 'listed' }]);
  await expect
    .poll(async () => (await root.get('/v1/site/plans')).body.plans, patiently)
    .toMatchObject([{ status: 'recommended' }]);
  expect(await server.stop()).toBe(0);
});

test('it refuses a short token for any host that it does not know to be loopback', async () => {
  const options = { cwd: scratch(), env: { ...process.env, MAPEK_TOKEN: 'short' }, timeout: 50_000 };
  // Another spelling of 127.0.0.1, so the port would stay on loopback even if the check failed.
  const { code, stderr } = await mapek(['serve', '--port', '0', '--host', '::ffff:127.0.0.1'], options);
  expect([code, stderr]).toEqual([1, expect.stringContaining('16 characters or more')]);
});

test('on SIGTERM it answers what is under way, and the next server finishes its jobs, each once', async () => {
  const folder = scratch();
  const [gate, tally] = [join(folder, 'open'), join(folder, 'tally')];
  const script = 'while [ -d "$0" ] && [ ! -e "$0/open" ]; do sleep 0.1; done; echo ran >>"$0/tally"';
  const command = ['sh', '-c', script, folder];
  writeFileSync(join(folder, 'job.json'), JSON.stringify({ application: { name: 'patient', command }, resources }));
  const start = async () => {
    const server = await serve(folder, 'chosen-token', 'job.json');
    return [server, clientOf(server.url, { authorization: 'Bearer chosen-token' })];
  };

  const [first, client] = await start();
  const submit = async () => (await client.post('/v1/jobs', { application: 'patient' })).body.id;
  const ids = [await submit(), await submit(), await submit()];
  const stream = await client.watch();
  const body = new PassThrough();
  body.write('half');
  const [wait, upload] = [client.get(`/v1/jobs/${ids[0]}?waitS=300`), client.upload(body)];
  await expect.poll(async () => (await client.get(`/v1/jobs/${ids[0]}`)).body.status, patiently).toBe('running');

  first.stop();
  expect(await stream.ended).toEqual([]);
  expect((await wait).body.status).toBe('running');
  body.end(' and half');
  expect(await upload).toMatchObject({ status: 201, body: { bytes: 13 } });
  expect(await first.exited).toBe(0);
  expect(first.stdout + first.stderr).not.toContain('chosen-token');

  writeFileSync(gate, '');
  const [, next] = await start();
  for (const id of ids) expect((await next.get(`/v1/jobs/${id}?waitS=50`)).body.status).toBe('succeeded');
  expect(readFileSync(tally, 'utf8')).toBe('ran\n'.repeat(3));
  expect((await next.get('/v1/history')).body.runs).toHaveLength(3);
});
