import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { libvirt, nova, powerCommands, prometheus } from 'mapek/site';
import { describe, expect, test } from 'vitest';
import { parseStats, CounterHistory } from '../../plugins/site-drivers/libvirt/stats.js';
import { distinctNames } from '../../plugins/site-drivers/names.js';
import { scratch } from '../support/scratch.js';
import { actionsOf, openSite } from '../support/site.js';
import { standIn } from './sdk/openstack/stand-in.js';

const ID = '6695eb01-f6a4-8304-79aa-97f2502e193f';
/** A host that is a quarter busy, with a guest that uses one of its two cores, `seconds` after they started. */
const virshAt = (seconds) =>
  [
    'CPU(s):              4\nCPU socket(s):       1\nMemory size:         8388608 KiB\n\n',
    `user:  ${seconds}000000000\nsystem:  0\nidle:  ${3 * seconds}000000000\niowait:  0\n\n`,
    `${ID} it's mine\n\n`,
    '\n',
    `\nDomain: 'it's mine'\n  state.state=1\n  cpu.time=${seconds}000000000\n  balloon.maximum=2097152\n  vcpu.current=2
  net.count=0\n  block.count=1\n  block.0.rd.bytes=${seconds}00\n  block.0.wr.bytes=${seconds}0\n\n`,
  ].join('--mapek--');

test("libvirt's counters become rates, and a restart gives none", () => {
  const rates = new CounterHistory(300);
  const usageAt = (atS, sinceStartS) => {
    rates.add(parseStats(virshAt(sinceStartS), atS));
    return [rates.ofHost(), rates.ofDomain(rates.latest.domains.get(ID))];
  };
  expect(usageAt(10, 10)).toEqual([{}, {}]);
  expect(usageAt(310, 310)).toEqual([{ load: 0.25 }, { load: 0.5, diskBytesPerS: 110, networkBytesPerS: 0 }]);
  expect(usageAt(610, 5)).toEqual([{}, { networkBytesPerS: 0 }]);
  expect(rates.latest.domains.get(ID)).toMatchObject({
    name: "it's mine",
    cores: 2,
    memoryGib: 2,
    isPersistent: false,
  });
  expect(parseStats(virshAt(1).replace('vcpu.current', 'other'), 1)).toBeUndefined();
});

test('VMs of one name are told apart, also from one that has taken the longer name', () => {
  const vms = ['web', 'web', 'web [0]', 'two\nlines'].map((name, i) => ({ id: `${i}`, name }));
  expect([...distinctNames(vms).values()]).toEqual(['web [0]', 'web [1]', 'web [0] [2]', 'two lines']);
});

test("Nova's hosts are not taken to be empty while a cell is down", async () => {
  const cloud = await standIn(() => ({ services: [], hypervisors: [], servers: [{ id: '1', status: 'UNKNOWN' }] }));
  await expect(nova(cloud.options).read()).rejects.toThrow('cannot reach one of its cells');
});

describe("Nova's constraints", () => {
  const stock = (total, allocation_ratio = 1) => ({ total, reserved: 0, allocation_ratio });
  const server = (id, host, extra_specs = {}) => ({
    ...{ id, name: id, status: 'ACTIVE', created: '2020-01-01T00:00:00Z', locked: false, image: {} },
    flavor: { original_name: 'small', vcpus: 2, ram: 1024, disk: 0, ephemeral: 0, swap: 0, extra_specs },
    'OS-EXT-SRV-ATTR:host': host,
    'OS-EXT-STS:task_state': null,
  });

  /** A cloud of the hosts a, b and c. It lists one server group a page. */
  async function openNova({ servers, groups = [], aggregates = [], stocks = {} }) {
    const hosts = ['a', 'b', 'c'];
    const cloud = await standIn(({ path, query }) => {
      const offset = Number(query.offset);
      return {
        services: hosts.map((host) => ({ id: host, host, zone: 'z', state: 'up', status: 'enabled' })),
        hypervisors: hosts.map((host) => ({ id: host, service: { host } })),
        inventories: stocks[/resource_providers\/(\w)/.exec(path)?.[1]] ?? { VCPU: stock(8, 4) },
        server_groups: groups.slice(offset, offset + 1),
        ...{ servers, aggregates, traits: [] },
      };
    });
    return (await openSite(undefined, { driver: nova(cloud.options) })).site;
  }

  test('keep anti-affinity groups apart and affinity groups together', async () => {
    const servers = [server('db1', 'a'), server('db2', 'b'), server('x1', 'c'), server('x2', 'c')];
    const groups = [
      { id: 'together', policy: 'affinity', rules: {}, members: ['x1', 'x2'] },
      { id: 'apart', policy: 'anti-affinity', rules: {}, members: ['db1', 'db2', 'deleted'] },
    ];
    const site = await openNova({ servers, groups });
    expect(actionsOf(await site.drain('a'))).toEqual(['migrate db1 c']);
    expect((await site.drain('c')).unplaced).toEqual(['x1', 'x2']);
  });

  test('allow as many members on a host as the rule says', async () => {
    const servers = [server('w1', 'a'), server('w2', 'a'), server('w3', 'b')];
    const groups = [
      { id: 'g', policy: 'anti-affinity', rules: { max_server_per_host: 2 }, members: ['w1', 'w2', 'w3'] },
    ];
    const site = await openNova({ servers, groups });
    expect((await site.recommend({ migration: 'none' })).warnings).toEqual([]);
    expect(actionsOf(await site.drain('b'))).toEqual(['migrate w3 c']);
  });

  test('count dedicated CPUs, never overcommit them, and keep their servers on them', async () => {
    const pinned = (id, host) => server(id, host, { 'hw:cpu_policy': 'dedicated' });
    const servers = [pinned('p1', 'a'), pinned('p2', 'a'), pinned('p3', 'b'), server('shared', 'c')];
    const site = await openNova({ servers, stocks: { a: { PCPU: stock(4) }, b: { PCPU: stock(4) } } });
    expect((await site.show()).hosts.map(({ cores }) => cores)).toEqual([4, 4, 8]);
    const plan = await site.drain('a');
    expect([actionsOf(plan), plan.unplaced]).toEqual([['migrate p1 b'], ['p2']]);
  });

  test('pin servers with devices, and keep others in their aggregates', async () => {
    const servers = [
      server('gpu', 'a', { 'pci_passthrough:alias': 'a100:1' }),
      server('fast', 'a', { 'aggregate_instance_extra_specs:ssd': 'true' }),
      server('other', 'b'),
    ];
    const site = await openNova({ servers, aggregates: [{ id: 1, hosts: ['a', 'c'], metadata: { ssd: 'true' } }] });
    const plan = await site.drain('a');
    expect([actionsOf(plan), plan.unplaced]).toEqual([['migrate fast c'], ['gpu']]);
  });
});

test("a power command gets the host's name as text, and its failure is told", async () => {
  const file = join(scratch(), 'said');
  const on = [process.execPath, '-e', 'fs.writeFileSync(...process.argv.slice(1))', file, '${host}-bmc'];
  const power = powerCommands({ on, off: ['false', '${host}'] });
  await power.on('a $& b; c');
  expect(readFileSync(file, 'utf8')).toBe('a $& b; c-bmc');
  await expect(power.off('a')).rejects.toThrow('ended with status 1');
});

test.each([
  [
    () => prometheus({ url: 'http://ada:secret@127.0.0.1' }),
    /^prometheus.url: cannot hold a user name or password[^:]*$/,
  ],
  [() => libvirt({ hosts: { a: 'node1' } }), 'libvirt.hosts.a: must be a libvirt URI'],
  [() => powerCommands({ on: ['wake', '${host}'], off: ['poweroff'] }), 'powerCommands.off: must name its host'],
])('misuse is named: %#', (make, message) => expect(make).toThrow(message));
