import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { NoCapacityError, RefusedError } from 'mapek';
import { ec2 } from 'mapek/ec2';
import { expect, onTestFinished, test } from 'vitest';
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
const fault = (status, code) => [status, `<Errors><Error><Code>${code}</Code><Message>no</Message></Error></Errors>`];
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
  [400, 'VcpuLimitExceeded', NoCapacityError],
  [400, 'MaxSpotInstanceCountExceeded', NoCapacityError],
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
