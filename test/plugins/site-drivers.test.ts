import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { libvirt, nova, powerCommands, prometheus } from 'mapek/site';
import { expect, test } from 'vitest';
import { parseStats, Rates } from '../../plugins/site-drivers/libvirt/stats.js';
import { distinctNames } from '../../plugins/site-drivers/names.js';
import { scratch } from '../support/scratch.js';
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
  const rates = new Rates(300);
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
