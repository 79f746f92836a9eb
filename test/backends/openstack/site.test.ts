import { createSiteController } from 'mapek';
import { nova } from 'mapek/site';
import { afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { openStackClient } from '../../../plugins/sdk/openstack/client.js';

if (!process.env.OS_AUTH_URL?.startsWith('http://127.0.0.1:')) {
  throw new Error('Run these with `npm run test:backends -- openstack`.');
}
const admin = openStackClient();
const compute = (path, body, method) => admin.request('compute', path, { version: '2.74', body, method });
const servers = () => admin.list('compute', '/servers/detail', 'servers', { version: '2.74' });
const whereabouts = async () =>
  (await servers()).map((it) => `${it.name} ${it.status} ${it['OS-EXT-SRV-ATTR:host']}`).sort();
const serviceOf = async (host) => (await compute(`/os-services?binary=nova-compute&host=${host}`)).services[0];
const setService = async (host, body) => compute(`/os-services/${(await serviceOf(host)).id}`, body, 'PUT');

const [image] = await admin.list('image', '/v2/images', 'images');
const server = { imageRef: image.id, networks: 'none' };
const small = (name) => ({ name, kind: 'small', cores: 1, memoryGib: 1, diskGib: 1 });
const PATIENTLY = { timeout: 120_000, interval: 500 };

async function open(options) {
  const site = await createSiteController({ knowledge: ':memory:', driver: nova({ server }), ...options });
  onTestFinished(() => site.close());
  return site;
}

async function carryOut(site, planning) {
  const plan = await site.apply((await planning).id);
  expect(plan.steps.filter(({ status }) => status !== 'done')).toEqual([]);
  return plan.steps.map(({ type, host }) => `${type} ${host}`);
}

async function clear() {
  for (const { id } of await servers()) await compute(`/servers/${id}`, undefined, 'DELETE');
  await vi.waitUntil(async () => (await servers()).length === 0, PATIENTLY);
  for (const host of ['host1', 'host2']) await setService(host, { status: 'enabled', forced_down: false });
}
beforeAll(clear);
afterEach(clear);

test('servers are placed and consolidated, and the empty host is switched off until it is needed', async () => {
  // Nova's own word that a host is down stands in for the power.
  const power = {
    on: (host) => setService(host, { forced_down: false }),
    off: (host) => setService(host, { forced_down: true }),
  };
  const site = await open({ power, spareHosts: 0, policy: { placement: 'round-robin', migration: 'consolidation' } });
  await carryOut(site, site.place(['a', 'b', 'c', 'd', 'e'].map(small)));
  expect(await whereabouts()).toEqual([
    'a ACTIVE host1',
    'b ACTIVE host2',
    'c ACTIVE host1',
    'd ACTIVE host2',
    'e ACTIVE host1',
  ]);

  expect(await carryOut(site, site.recommend())).toEqual(['migrate host1', 'migrate host1', 'power-off host2']);
  expect(await whereabouts()).toEqual(['a', 'b', 'c', 'd', 'e'].map((name) => `${name} ACTIVE host1`));
  const { migrations } = await compute('/os-migrations?migration_type=live-migration');
  expect(migrations.map((it) => `${it.source_compute} ${it.dest_compute}`)).toEqual(['host2 host1', 'host2 host1']);
  expect(await serviceOf('host2')).toMatchObject({ status: 'disabled', disabled_reason: 'disabled by mapek' });
  expect((await site.show()).hosts).toMatchObject([{ state: 'on', vms: 5, reservedMemoryGib: 5 }, { state: 'off' }]);

  const waking = site.recommend({ migration: 'load-balancing', options: { mostMoves: 1 } });
  expect(await carryOut(site, waking)).toEqual(['power-on host2', 'migrate host2']);
  expect(await serviceOf('host2')).toMatchObject({ status: 'enabled', state: 'up' });
});

test("others' servers are picked up, even under one name, and a stopped one is not moved", async () => {
  const site = await open({ policy: { migration: 'consolidation' } });
  await site.show();
  const ids = [];
  for (const host of ['host1', 'host2']) {
    ids.push(
      (await compute('/servers', { server: { ...server, name: 'twin', flavorRef: 'small-id', host } })).server.id,
    );
  }
  await expect.poll(whereabouts, PATIENTLY).toEqual(['twin ACTIVE host1', 'twin ACTIVE host2']);
  await compute(`/servers/${ids[0]}/action`, { 'os-stop': null });
  await expect.poll(whereabouts, PATIENTLY).toContain('twin SHUTOFF host1');
  expect((await site.recommend()).steps).toMatchObject([{ vm: `twin [${ids[1]}]`, from: 'host2', host: 'host1' }]);
});

test('a disabled host gets no server, and a wrong flavour is named', async () => {
  await setService('host1', { status: 'disabled', disabled_reason: 'new disks' });
  const site = await open();
  expect((await site.show()).hosts[0]).toMatchObject({
    state: 'unavailable',
    note: expect.stringContaining('new disks'),
  });
  const { steps } = await site.apply((await site.place({ ...small('x'), kind: 'smal' })).id);
  expect(steps).toMatchObject([
    { host: 'host2', status: 'failed', note: 'there is no flavour "smal"; did you mean "small"?' },
  ]);
});
