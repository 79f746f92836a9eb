import { openstack } from 'mapek/openstack';
import { expect, test } from 'vitest';
import { standIn } from '../../sdk/openstack/stand-in.js';
import { orderIn } from '../../sdk/cloud/order.js';

const IMAGE = '6a1f1c3e-0b0e-4f0a-9a55-3f0c1d2e4b5a';
const flavor = (name, extra_specs) => ({ id: name, name, vcpus: 8, ram: 8192, disk: 20, extra_specs });
const server = (id, more) => ({ id, status: 'BUILD', hostId: 'h', metadata: { 'mapek-token': 't' }, ...more });
const handle = { atS: Date.now() / 1000, lifetimeS: 3600, vcpus: 1, machines: ['a'] };

/** Answers that real Nova on one host does not give. */
async function backendOn(answers, defaults = {}) {
  const flavors = [
    flavor('plain'),
    flavor('virtual', { 'resources:VGPU': '1' }),
    flavor('cards', { 'pci_passthrough:alias': 'a100:2,t4:1' }),
  ];
  const all = {
    'GET /flavors/detail': () => ({ flavors }),
    'GET /servers/detail': () => ({ servers: [] }),
    [`GET /v2/images/${IMAGE}`]: () => ({ min_disk: 0, min_ram: 1024, size: 4e8, virtual_size: 3 * 2 ** 30 }),
    ...answers,
  };
  const cloud = await standIn((request) => all[`${request.method} ${request.path}`](request));
  return openstack({ ...cloud.options, defaults: { image: IMAGE, ...defaults } }).backends[0];
}

test('a server that a down cell hides from the list is not taken for gone', async () => {
  let answer = { server: { id: 'a', status: 'UNKNOWN' } };
  const backend = await backendOn({ 'GET /servers/a': () => answer, 'DELETE /servers/a': () => [500, {}] });
  const order = orderIn();
  const statusOf = async () => (await backend.poll([{ order, handle }]))[0].parts[0].status;
  expect(await statusOf()).toBe('queued');
  answer = [404, {}];
  expect(await statusOf()).toBe('lost');
  answer = { server: { id: 'a', status: 'UNKNOWN' } };
  await expect(backend.release(order, handle)).rejects.toThrow('500');
});

test('a flavour is chosen by its GPUs, and a disk size boots from a volume that goes with the server', async () => {
  let sent;
  const backend = await backendOn(
    {
      'POST /servers': ({ body }) => ((sent = body.server), [202, {}]),
      // As Nova does when a server is scheduled between two pages.
      'GET /servers/detail': () => ({ servers: [server('b'), server('a'), server('b')] }),
    },
    { diskGib: 50 },
  );
  expect(await backend.start(orderIn({ gpus: 3, nodes: 2 }))).toMatchObject({ machines: ['a', 'b'] });
  expect(sent).toMatchObject({
    flavorRef: 'cards',
    block_device_mapping_v2: [{ uuid: IMAGE, volume_size: 50, delete_on_termination: true }],
  });
});

test('throttling after the launch was accepted does not launch again', async () => {
  let launches = 0;
  const lists = [[429, {}], { servers: [server('a')] }];
  const backend = await backendOn({
    'POST /servers': () => (launches++, [202, {}]),
    'GET /servers/detail': () => lists.shift(),
  });
  const order = orderIn();
  await expect(backend.start(order)).rejects.toThrow('429');
  expect(await backend.start(order)).toMatchObject({ machines: ['a'] });
  expect(launches).toBe(1);
});

test('a locked server does not keep the others from being deleted', async () => {
  let servers = [server('a'), server('b')];
  const backend = await backendOn({
    'GET /servers/detail': () => ({ servers }),
    'DELETE /servers/a': () => [409, { conflictingRequest: { message: 'Instance a is locked' } }],
    'DELETE /servers/b': () => ((servers = [server('a')]), [204]),
  });
  await expect(backend.release(orderIn(), undefined)).rejects.toThrow('is locked');
  expect(await backend.machines()).toEqual([{ id: 'a', token: 't' }]);
});

test("Nova's echo of a bad request does not put the host key in the error", async () => {
  const backend = await backendOn({
    'POST /servers': ({ body }) => [
      400,
      { badRequest: { message: `Invalid input. Value: ${body.server.user_data}. Too long` } },
    ],
  });
  const { message } = await backend.start(orderIn()).catch((error) => error);
  expect(message).toMatch(/Invalid input\. Value: \S{1,10} Too long/);
});

test('the flavour has the disk and memory that the image needs, and the server shows its application and owner', async () => {
  const sent = [];
  const sized = (name, vcpus, ram, disk) => ({ ...flavor(name), vcpus, ram, disk });
  const flavors = [
    sized('thin', 1, 512, 20),
    sized('diskless', 2, 2048, 0),
    sized('tiny', 3, 2048, 1),
    flavor('plain'),
  ];
  const answers = {
    'GET /flavors/detail': () => ({ flavors }),
    'POST /servers': ({ body }) => (sent.push(body.server), [202, {}]),
    'GET /servers/detail': () => ({ servers: [server('a')] }),
  };
  for (const defaults of [{}, { diskGib: 10 }])
    await (await backendOn(answers, defaults)).start(orderIn({ owner: 'ada' }));
  expect(sent).toMatchObject([
    { flavorRef: 'plain', metadata: { 'mapek-application': 'test', 'mapek-owner': 'ada' } },
    { flavorRef: 'diskless' },
  ]);
  await expect((await backendOn(answers, { diskGib: 2 })).start(orderIn())).rejects.toThrow('needs a diskGib of 3');
});

test.each([
  ['Requested 8, 1, but already used 16, 2 of 20, 2 cores, instances', 'QuotaError'],
  ['Requested 8, but already used 0 of 5 cores', 'NoCapacityError'],
])('"%s" is a %s', async (detail, name) => {
  const message = `Quota exceeded for cores: ${detail}`;
  const backend = await backendOn({ 'POST /servers': () => [403, { forbidden: { message } }] });
  await expect(backend.start(orderIn())).rejects.toMatchObject({ name });
});
