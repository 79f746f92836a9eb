import { NoCapacityError, RefusedError } from 'mapek';
import { openstack } from 'mapek/openstack';
import { BackendHarness } from 'mapek/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { openStackClient } from '../../../plugins/sdk/openstack/client.js';
import { hypervisor } from '../../support/hypervisor.js';
import { testOwnNodes } from '../../support/own-nodes.js';

if (!process.env.OS_AUTH_URL?.startsWith('http://127.0.0.1:')) {
  throw new Error('Run these with `npm run test:backends -- openstack`.');
}
const admin = openStackClient();
const nova = (path, body, method) => admin.request('compute', path, { version: '2.61', body, method });
const serverOf = async (id) => (await nova(`/servers/${id}`)).server;
const machines = hypervisor(async (id) => (await serverOf(id))['OS-EXT-SRV-ATTR:user_data']);
afterAll(machines.stop);

const quota = (quota_class_set) => nova('/os-quota-class-sets/default', { quota_class_set }, 'PUT');
const AMPLE = { instances: -1, cores: 40, ram: -1 };
await quota(AMPLE);
const neutron = (path, body) => admin.request('network', `/v2.0/${path}`, { body });
const group = `ssh-${process.pid}`;
const { id: security_group_id } = (await neutron('security-groups', { security_group: { name: group } }))
  .security_group;
const rule = { direction: 'ingress', protocol: 'tcp', port_range_min: 22, port_range_max: 22, security_group_id };
await neutron('security-group-rules', { security_group_rule: rule });

const defaults = { image: 'debian', network: 'lab', securityGroups: group };
const plugin = (changes) => openstack({ defaults, ...machines.access, ...changes });
const create = () => plugin().backends[0];

testOwnNodes(plugin, { secret: process.env.OS_PASSWORD });

test('a server that powers itself off loses its part, and is deleted', () =>
  BackendHarness.run({ create }, async (harness) => {
    const attempt = await harness.start(harness.order('sleep 600', { vcpus: 2 }));
    await harness.until(attempt, ([part]) => part.status === 'running');
    const [id] = attempt.handle.machines;
    expect(await serverOf(id)).toMatchObject({
      flavor: { original_name: 'medium' },
      security_groups: [{ name: group }],
    });
    await nova(`/servers/${id}/action`, { 'os-stop': null });
    expect(await harness.finish(attempt)).toMatchObject([
      { status: 'lost', reason: expect.stringContaining('SHUTOFF') },
    ]);
    await harness.release(attempt.order, attempt.handle);
    await expect(serverOf(id)).rejects.toMatchObject({ status: 404 });
  }));

test('a launch that no host has room for is no capacity, and its failed servers are deleted', () =>
  BackendHarness.run({ create }, async (harness) => {
    const order = harness.order('true', { memoryGib: 40, nodes: 4 });
    await expect(harness.start(order)).rejects.toThrow(NoCapacityError);
    expect(await harness.backend.machines()).toHaveLength(4);
    await harness.release(order, undefined);
    expect(await harness.backend.machines()).toEqual([]);
  }));

test('the monitor reads the quota, and a launch beyond it is no capacity', () =>
  BackendHarness.run({ create }, async (harness) => {
    await quota({ instances: 3, cores: 5 });
    onTestFinished(() => quota(AMPLE));
    await harness.start(harness.order('true', { vcpus: 2 }));
    const capacity = await harness.backend.capacity({ name: 'r', options: { flavor: 'medium' } });
    expect(capacity).toEqual({ vcpus: 2, memoryGib: 2, gpus: 0, nodes: 2, totalVcpus: 5, freeVcpus: 3 });
    await expect(harness.start(harness.order('true', { nodes: 3 }))).rejects.toThrow(NoCapacityError);
  }));

test('wrong options are refused by name, at the start and by the doctor', () =>
  BackendHarness.run({ create }, async (harness) => {
    const start = (options) => harness.start(harness.order('true', { resource: { name: 'r', options } }));
    await expect(start({ image: 'Debian12' })).rejects.toThrow('no image "Debian12"; did you mean "debian"?');
    await expect(start({ availabilityZone: 'moon' })).rejects.toThrow(RefusedError);
    const findings = await harness.backend.doctor([{ name: 'r', options: { network: 'lap', securityGroups: 'none' } }]);
    expect(findings.filter(({ ok }) => !ok)).toMatchObject([
      { what: expect.stringContaining('did you mean "lab"') },
      { what: expect.stringContaining('port 22') },
    ]);
    const denied = await plugin({ password: 'hunter2' }).backends[0].doctor([]);
    expect(denied.at(-1)).toMatchObject({ ok: false, what: expect.stringContaining('401') });
  }));
