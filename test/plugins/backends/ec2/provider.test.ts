import { once } from 'node:events';
import { truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { NoCapacityError, RefusedError } from 'mapek';
import { ec2 } from 'mapek/ec2';
import { QuotaError } from 'mapek/plugin';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../../support/scratch.js';
import { orderIn } from '../../sdk/cloud/order.js';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_CONFIG_FILE = process.env.AWS_SHARED_CREDENTIALS_FILE = '/dev/null';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
const credentials = {
  accessKeyId: 'throw-away-id',
  secretAccessKey: 'throw-away-secret',
  sessionToken: 'throw-away-session',
};

const TYPES = `<instanceTypeSet><item><instanceType>c5.large</instanceType>
  <vCpuInfo><defaultVCpus>2</defaultVCpus></vCpuInfo><memoryInfo><sizeInMiB>4096</sizeInMiB></memoryInfo>
</item></instanceTypeSet>`;
const IMAGES = '<imagesSet><item><rootDeviceName>/dev/xvda</rootDeviceName></item></imagesSet>';
const fault = (status, code, message = 'no') => [
  status,
  `<Errors><Error><Code>${code}</Code><Message>${message}</Message></Error></Errors>`,
];
const instances = (ids, state = 'running') =>
  `<instancesSet>${ids.map(
    (id) => `<item><instanceId>${id}</instanceId><instanceState><name>${state}</name></instanceState>
      <tagSet><item><key>mapek-token</key><value>t</value></item></tagSet></item>`,
  )}</instancesSet>`;
const page = (content, next) =>
  `<reservationSet><item>${content}</item></reservationSet>${next ? `<nextToken>${next}</nextToken>` : ''}`;

/** The real SDK, against a server that gives the answers that moto cannot. */
async function backendOn(answers, options = {}) {
  const server = createServer(async (request, response) => {
    const query = Object.fromEntries(new URLSearchParams(await text(request)));
    const answer = await {
      DescribeInstanceTypes: () => TYPES,
      DescribeImages: () => IMAGES,
      DescribeInstances: () => '',
      ...answers,
    }[query.Action](query);
    const [status, body] = Array.isArray(answer) ? answer : [200, answer];
    response.writeHead(status).end(`<Response>${body}</Response>`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = { endpoint: `http://127.0.0.1:${server.address().port}`, region: 'eu-west-1', credentials };
  const [backend] = ec2({ client, defaults: { image: 'ami-1', instanceType: 'c5.large' }, ...options }).backends;
  onTestFinished(() => backend.close().then(() => void server.close()));
  return backend;
}

test('pages of 2, 0 and 3 instances give all 5, and a page that fails fails the listing', async () => {
  const pages = { undefined: page(instances([1, 2]), 'b'), b: page(instances([]), 'c'), c: page(instances([3, 4, 5])) };
  const backend = await backendOn({ DescribeInstances: ({ NextToken }) => pages[NextToken] });
  expect((await backend.machines()).map(({ id }) => id)).toEqual(['1', '2', '3', '4', '5']);
  pages.b = fault(500, 'InternalError');
  await expect(backend.machines()).rejects.toThrow('InternalError');
});

test("a launch is all or nothing, carries its token twice, and keeps the operator's tags", async () => {
  let sent;
  const TagSpecifications = [{ ResourceType: 'instance', Tags: [{ Key: 'grant', Value: '7' }] }];
  const backend = await backendOn(
    { RunInstances: (query) => ((sent = query), instances(['i-2', 'i-1'])) },
    { runInstances: { TagSpecifications, IamInstanceProfile: { Name: 'reader' }, MinCount: 1 } },
  );
  expect(await backend.start(orderIn({ nodes: 2 }))).toMatchObject({ machines: ['i-1', 'i-2'] });
  expect(sent).toMatchObject({
    MinCount: '2',
    MaxCount: '2',
    ClientToken: 't',
    'TagSpecification.1.Tag.1.Value': 't',
    'TagSpecification.1.Tag.2.Key': 'grant',
    'IamInstanceProfile.Name': 'reader',
  });
});

test("the root disk goes with its instance, and keeps the operator's settings", async () => {
  let sent;
  const BlockDeviceMappings = [
    { DeviceName: '/dev/sdb', VirtualName: 'ephemeral0' },
    { DeviceName: '/dev/xvda', Ebs: { Encrypted: true } },
  ];
  const backend = await backendOn(
    { RunInstances: (query) => ((sent = query), instances(['i-1'])) },
    { runInstances: { BlockDeviceMappings } },
  );
  await backend.start(orderIn({ resource: { name: 'r', options: { diskGib: 80 } } }));
  expect(sent).toMatchObject({
    'BlockDeviceMapping.1.Ebs.DeleteOnTermination': 'true',
    'BlockDeviceMapping.1.Ebs.Encrypted': 'true',
    'BlockDeviceMapping.1.Ebs.VolumeSize': '80',
    'BlockDeviceMapping.2.DeviceName': '/dev/sdb',
  });
});

test.each([
  [500, 'InsufficientInstanceCapacity', NoCapacityError],
  [400, 'VcpuLimitExceeded', QuotaError],
  [400, 'MaxSpotInstanceCountExceeded', QuotaError],
  [400, 'InvalidAMIID.NotFound', RefusedError],
  [403, 'UnauthorizedOperation', RefusedError],
])('after %i %s it is certain that nothing was launched', async (status, code, kind) => {
  const backend = await backendOn({ RunInstances: () => fault(status, code) });
  const order = orderIn();
  await expect(backend.start(order)).rejects.toThrow(kind);
  expect(await backend.find(order)).toBeUndefined();
});

test.each([
  [500, 'InternalError'],
  [400, 'IdempotentParameterMismatch'],
])('after %i %s the launch is not sent again, and the error holds no credential', async (status, code) => {
  let launches = 0;
  const backend = await backendOn({ RunInstances: () => (launches++, fault(status, code)) });
  const order = orderIn();
  const error = await backend.start(order).catch((error) => inspect(error, { depth: 20, showHidden: true }));
  expect(error).toContain(code);
  expect(error).not.toContain('throw-away');
  await expect(backend.start(order)).rejects.toThrow('may yet appear');
  expect(launches).toBe(1);
});

test('a throttled launch is sent again after a pause', async () => {
  const answers = [fault(503, 'RequestLimitExceeded'), instances(['i-1'])];
  const backend = await backendOn({ RunInstances: () => answers.shift() });
  expect(await backend.start(orderIn())).toMatchObject({ machines: ['i-1'] });
});

test('an instance that is shutting down counts as gone', async () => {
  const backend = await backendOn({ DescribeInstances: () => page(instances([1], 'shutting-down')) });
  expect(await backend.machines()).toEqual([]);
});

test('where one type is sold out, the next that fits is launched under a client token of its own', async () => {
  const sent = [];
  const item = /<item>.*<\/item>/s.exec(TYPES)[0];
  const backend = await backendOn({
    DescribeInstanceTypes: () =>
      TYPES.replace(item, ['c5', 'c6', 'c7'].map((name) => item.replace('c5', name)).join('')),
    RunInstances: (query) => (sent.push(query) < 3 ? fault(500, 'InsufficientInstanceCapacity') : instances(['i-1'])),
  });
  expect(await backend.start(orderIn())).toMatchObject({ machines: ['i-1'] });
  expect(sent.map(({ InstanceType }) => InstanceType)).toEqual(['c5.large', 'c6.large', 'c7.large']);
  expect(new Set(sent.map(({ ClientToken }) => ClientToken)).size).toBe(3);
});

test('a launch that is larger than the whole quota does not wait for it', async () => {
  const backend = await backendOn({
    RunInstances: () => fault(400, 'VcpuLimitExceeded', 'your current vCPU limit of 4'),
  });
  await expect(backend.start(orderIn({ nodes: 2 }))).rejects.toMatchObject({ name: 'QuotaError' });
  await expect(backend.start(orderIn({ nodes: 3 }))).rejects.toMatchObject({ name: 'NoCapacityError' });
});

test('the root disk has room for the inputs, and nothing is rented with a diskGib that has none', async () => {
  const sent = [];
  const backend = await backendOn({ RunInstances: (query) => (sent.push(query), instances(['i-1'])) });
  const source = join(scratch({ sparse: '' }), 'sparse');
  truncateSync(source, 20 * 2 ** 30);
  const parts = [{ index: 0, command: ['true'], inputs: [{ name: 'in', source }] }];
  await backend.start(orderIn({ parts }));
  const resource = { name: 'r', options: { diskGib: 16 } };
  await expect(backend.start(orderIn({ parts, resource }))).rejects.toThrow('too small for 20 GiB of inputs');
  expect(sent).toMatchObject([{ 'BlockDeviceMapping.1.Ebs.VolumeSize': '48' }]);
});

test('an instance is tagged with its application and owner, as text that XML can carry', async () => {
  let sent;
  const backend = await backendOn({ RunInstances: (query) => ((sent = query), instances(['i-1'])) });
  await backend.start(orderIn({ name: 'x'.repeat(300), owner: 'né <a>&b=\u0001' }));
  expect(sent).toMatchObject({
    'TagSpecification.1.Tag.2.Key': 'mapek-application',
    'TagSpecification.1.Tag.2.Value': 'x'.repeat(255),
    'TagSpecification.1.Tag.3.Value': 'né <a>&b=\uFFFD',
  });
});
