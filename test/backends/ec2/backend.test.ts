import { EC2 } from '@aws-sdk/client-ec2';
import { ec2 } from 'mapek/ec2';
import { BackendHarness } from 'mapek/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { hypervisor } from '../../support/hypervisor.js';
import { testOwnNodes } from '../../support/own-nodes.js';
import { bootWithCloudInit } from './cloud-init.js';

const endpoint = process.env.AWS_ENDPOINT_URL;
if (!endpoint?.startsWith('http://127.0.0.1:') || process.env.AWS_EC2_METADATA_DISABLED !== 'true') {
  throw new Error('Run these with `npm run test:backends -- ec2`.');
}
const aws = new EC2({ endpoint });
const attribute = (InstanceId, Attribute) => aws.describeInstanceAttribute({ InstanceId, Attribute });
const userDataOf = async (id) => (await attribute(id, 'userData')).UserData.Value;
const machines = hypervisor(userDataOf);
afterAll(machines.stop);

const image = (await aws.describeImages({})).Images.find(({ RootDeviceName }) => RootDeviceName).ImageId;
const { GroupId } = await aws.createSecurityGroup({ GroupName: 'ssh', Description: 'ssh' });
await aws.authorizeSecurityGroupIngress({
  GroupId,
  IpProtocol: 'tcp',
  FromPort: 22,
  ToPort: 22,
  CidrIp: '127.0.0.0/8',
});

const defaults = { image, instanceType: ['c5.large', 'c5.xlarge', 'g4dn.xlarge'], securityGroups: GroupId };
const plugin = (changes) => ec2({ client: { endpoint }, defaults, ...machines.access, ...changes });
const create = () => plugin().backends[0];
const describe = async (InstanceIds) => (await aws.describeInstances({ InstanceIds })).Reservations[0].Instances;

testOwnNodes(plugin, { secret: process.env.AWS_SECRET_ACCESS_KEY });

test('the real cloud-init admits the controller, and powers off a machine that is not given back', async () => {
  const real = hypervisor(userDataOf, bootWithCloudInit);
  onTestFinished(real.stop);
  const create = (changes) => () => plugin({ ...real.access, ...changes }).backends[0];
  await Promise.all([
    BackendHarness.run({ create: create() }, async (harness) => {
      const attempt = await harness.start(harness.order('id -un'));
      expect(await harness.finish(attempt)).toMatchObject([{ status: 'succeeded' }]);
      expect(await harness.read(attempt.order, 'part-0/stdout')).toBe('mapek\n');
      expect(await (await real.machineOf(attempt.handle.machines[0])).isOff()).toBe(false);
    }),
    BackendHarness.run({ create: create({ allowanceS: 1 }) }, async (harness) => {
      const attempt = await harness.start(harness.order('true', { timeLimitS: 1 }));
      await harness.backend.poll([attempt]);
      const { isOff } = await real.machineOf(attempt.handle.machines[0]);
      await expect.poll(isOff, { timeout: 30_000, interval: 200 }).toBe(true);
    }),
  ]);
});

test('an order gets the smallest type that fits, with its options, and shutting down terminates it', () =>
  BackendHarness.run({ create }, async (harness) => {
    const [{ SubnetId }] = (await aws.describeSubnets({})).Subnets;
    const launch = async (needs, options) => {
      const order = harness.order('true', needs);
      order.resource.options = options;
      return (await describe((await harness.start(order)).handle.machines))[0];
    };
    expect(await launch({ vcpus: 3 }, { subnet: SubnetId })).toMatchObject({ InstanceType: 'c5.xlarge', SubnetId });
    const gpu = await launch({ gpus: 1 }, { spot: true, diskGib: 200 });
    expect(gpu).toMatchObject({ InstanceType: 'g4dn.xlarge', InstanceLifecycle: 'spot' });
    const VolumeIds = [gpu.BlockDeviceMappings[0].Ebs.VolumeId];
    expect((await aws.describeVolumes({ VolumeIds })).Volumes[0].Size).toBe(200);
    expect(await attribute(gpu.InstanceId, 'instanceInitiatedShutdownBehavior')).toMatchObject({
      InstanceInitiatedShutdownBehavior: { Value: 'terminate' },
    });
  }));

test('a part whose instance is taken away is lost, and the sweep removes what is left', () =>
  BackendHarness.run({ create }, async (harness) => {
    const attempt = await harness.start(harness.order('sleep 600', { nodes: 2 }));
    await harness.until(attempt, ([part]) => part.status === 'running');
    const [gone, left] = attempt.handle.machines;
    await aws.terminateInstances({ InstanceIds: [gone] });
    expect(await harness.finish(attempt)).toMatchObject([{ status: 'lost', reason: expect.stringContaining(gone) }]);
    const ours = (await harness.backend.machines()).filter(({ token }) => token === attempt.order.token);
    expect(ours).toEqual([{ id: left, token: attempt.order.token }]);
    await harness.backend.remove(ours);
    await harness.backend.remove(ours);
    expect((await describe([left]))[0].State.Name).toBe('terminated');
  }));

test('the monitor gives the largest type, the spot price, and no nodes of a type that was withdrawn', async () => {
  const capacity = (options) => create().capacity({ name: 'r', options });
  expect(await capacity({})).toEqual({ vcpus: 4, memoryGib: 16, gpus: 1 });
  expect((await capacity({ spot: true })).pricePerHour).toBeGreaterThan(0);
  expect(await capacity({ instanceType: 'c0.withdrawn' })).toEqual({ nodes: 0 });
});

test('the doctor names what to fix', async () => {
  const resources = [
    { name: 'a', options: { image: 'ami-00000000' } },
    { name: 'b', options: { instancetype: 'c5.large' } },
    {
      name: 'c',
      options: { securityGroups: (await aws.createSecurityGroup({ GroupName: 'x', Description: 'x' })).GroupId },
    },
  ];
  const faults = (await create().doctor(resources)).filter(({ ok }) => !ok).map(({ what }) => what);
  expect(faults.join('\n')).toMatch(
    /^a: the image ami-0+ exists: .*^b: .*did you mean "instanceType".*^c: .*port 22/ms,
  );
});
