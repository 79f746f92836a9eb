import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createSiteController } from 'mapek';
import { libvirt } from 'mapek/site';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import { mapek } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';

const folder = process.env.MAPEK_TEST_LIBVIRT;
if (!folder) throw new Error('Run these with `npm run test:backends -- libvirt`.');

const uriOf = (host) => `qemu+unix:///session?socket=${folder}/${host}/run/libvirt/libvirt-sock`;
const hosts = { a: uriOf('a'), b: uriOf('b') };
const migrateArguments = ['--migrateuri', 'tcp://127.0.0.1', '--listen-address', '127.0.0.1'];
// Both daemons have this machine's cores, however few.
const infrastructure = { hosts: ['a', 'b'].map((name) => ({ name, cores: 4, memoryGib: 1 })) };

const virsh = async (host, ...words) =>
  (await promisify(execFile)('virsh', ['-q', '-c', hosts[host], ...words], { timeout: 60_000 })).stdout.trim();
const domainsOn = async (host, which = '--all') =>
  (await virsh(host, 'list', '--name', which)).split('\n').filter(Boolean).sort();

// A boot sector that counts timer interrupts at 0x8000: xor ax,ax; mov ds,ax; sti; hlt; inc dword [0x8000]; jmp hlt.
const disk = Buffer.alloc(2 ** 20);
disk.write('31c08ed8fbf466ff060080ebf8', 'hex');
disk.write('55aa', 510, 'hex');
writeFileSync(join(folder, 'boot.img'), disk);
const ticksOf = async (host, name) =>
  Number((await virsh(host, 'qemu-monitor-command', name, '--hmp', 'xp /1wd 0x8000')).split(':')[1]);

const domainXml = ({ name }) => `<domain type="qemu"><name>${name}</name><memory unit="MiB">64</memory><vcpu>1</vcpu>
  <os><type arch="x86_64" machine="pc">hvm</type></os><devices><disk type="file"><driver name="qemu" type="raw"/>
  <source file="${folder}/boot.img"/><target dev="vda" bus="virtio"/><readonly/></disk></devices></domain>`;

async function create(host, name) {
  writeFileSync(join(folder, 'domain.xml'), domainXml({ name }));
  await virsh(host, 'create', join(folder, 'domain.xml'));
}

async function open(options = {}, more = {}) {
  const driver = libvirt({ hosts, domainXml, migrateArguments, ...options });
  const site = await createSiteController({ knowledge: ':memory:', driver, infrastructure, ...more });
  onTestFinished(() => site.close());
  return site;
}

const PATIENTLY = { timeout: 60_000, interval: 200 };
const CONSOLIDATE = { migration: 'consolidation' };

afterEach(async () => {
  for (const host of ['a', 'b']) {
    for (const name of await domainsOn(host, '--persistent')) await virsh(host, 'undefine', name);
    for (const name of await domainsOn(host)) await virsh(host, 'destroy', name);
  }
});

test('the commands recommend a live migration and make it, and the guest runs on', async () => {
  await create('a', 'web 1');
  await create('b', 'web 2');
  const cwd = scratch({
    'mapek.config.mjs': `import { libvirt } from '${import.meta.resolve('mapek/site')}';
      const driver = libvirt(${JSON.stringify({ hosts, migrateArguments })});
      export default { site: { driver, infrastructure: ${JSON.stringify(infrastructure)} } };`,
  });
  const plan = (await mapek(['site', 'recommend', '--json'], { cwd })).json;
  expect(plan).toMatchObject({ policy: 'utility', steps: [{ type: 'migrate', vm: 'web 1', from: 'a', host: 'b' }] });
  expect(await domainsOn('a')).toEqual(['web 1']);

  await expect.poll(() => ticksOf('a', 'web 1'), PATIENTLY).toBeGreaterThan(60);
  const before = await ticksOf('a', 'web 1');
  const applied = await mapek(['site', 'apply', plan.id, '--json'], { cwd });
  expect(applied.json).toMatchObject({ status: 'applied', after: { hostsInUse: 1 } });
  expect([await domainsOn('a'), await domainsOn('b')]).toEqual([[], ['web 1', 'web 2']]);
  expect(await virsh('b', 'domstate', 'web 1', '--reason')).toBe('running (migrated)');
  const after = await ticksOf('b', 'web 1');
  expect(after).toBeGreaterThan(before);
  await expect.poll(() => ticksOf('b', 'web 1'), PATIENTLY).toBeGreaterThan(after);
});

test('placed VMs are defined and measured, and take their definitions with them', async () => {
  const site = await open({}, { policy: { placement: 'round-robin' } });
  const placing = await site.place(['db-1', 'db-2'].map((name) => ({ name, cores: 1, memoryGib: 1 / 16 })));
  expect(await site.apply(placing.id)).toMatchObject({ status: 'applied' });
  expect([await domainsOn('a', '--persistent'), await domainsOn('b', '--persistent')]).toEqual([['db-1'], ['db-2']]);
  const { vms, hosts } = await site.show({ vms: true, maxAgeS: 0 });
  expect(vms[0]).toMatchObject({ name: 'db-1', kind: 'db', cores: 1, memoryGib: 1 / 16 });
  await expect.poll(async () => (await site.show({ maxAgeS: 0 })).hosts[0].vmLoad, PATIENTLY).toBeLessThan(1 / 8);
  expect(hosts[0].measuredLoad).toBeGreaterThan(0);

  expect(await site.apply((await site.recommend(CONSOLIDATE)).id)).toMatchObject({ status: 'applied' });
  expect((await Promise.all(['a', 'b'].map((host) => domainsOn(host, '--persistent')))).sort()).toEqual([
    [],
    ['db-1', 'db-2'],
  ]);
});

test('a paused guest stays, and a migration by somebody else holds room on both hosts', async () => {
  await create('a', 'slow');
  await create('b', 'paused');
  await virsh('b', 'suspend', 'paused');
  const site = await open();
  expect((await site.recommend(CONSOLIDATE)).steps).toMatchObject([{ vm: 'slow' }]);

  const migrating = virsh('a', 'migrate', 'slow', hosts.b, '--live', '--bandwidth', '1', ...migrateArguments);
  const reserved = async () => (await site.show({ maxAgeS: 0 })).hosts.map((host) => host.reservedCores);
  await expect.poll(reserved, { ...PATIENTLY, interval: 10 }).toEqual([1, 2]);
  await migrating;
  expect(await reserved()).toEqual([0, 2]);
});

test('a migration that libvirt refuses fails with its reason, and the guest stays', async () => {
  await create('a', 'first');
  await create('b', 'second');
  const site = await open({ migrateArguments: ['--migrateuri', 'smoke://127.0.0.1'] });
  const { status, steps } = await site.apply((await site.recommend()).id);
  expect([status, steps[0].status]).toEqual(['abandoned', 'failed']);
  expect(steps[0].note).toMatch(/smoke/);
  expect(await domainsOn('a', '--state-running')).toEqual(['first']);
});

test('a host whose daemon hangs is unavailable, keeps its VM, and comes back', async () => {
  await create('b', 'kept');
  const site = await open({ timeoutS: 4 });
  const b = async () => (await site.show({ maxAgeS: 0 })).hosts[1];
  await expect.poll(b, PATIENTLY).toMatchObject({ state: 'on', vms: 1 });
  const pid = Number(readFileSync(join(folder, 'b/pid'), 'utf8'));
  process.kill(pid, 'SIGSTOP');
  const silent = await b().finally(() => process.kill(pid, 'SIGCONT'));
  expect(silent).toMatchObject({
    state: 'unavailable',
    vms: 1,
    note: 'virsh for b on this host gave no answer within 4 s',
  });
  await expect.poll(b, PATIENTLY).toMatchObject({ state: 'on', vms: 1 });
});
