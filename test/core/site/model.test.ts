import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Site, Vm } from '../../../core/index.js';

const vm = (cores, more = {}) => new Vm({ name: `vm of ${cores}`, cores, ...more }, 0, more.load);
const siteOf = (cores, more = {}) =>
  new Site({ hosts: cores.map((each, i) => ({ name: `h${i}`, cores: each })), ...more });

describe('a site', () => {
  const hostEntry = fc.record({
    count: fc.constantFrom(1, 3, 40, 1100),
    cores: fc.constantFrom(1, 4, 8, 24, 96),
    frequencyGhz: fc.constantFrom(1.5, 2, 3),
    memoryGib: fc.constantFrom(4, 16, undefined),
    features: fc.constantFrom([], ['ssd']),
  });
  const step = fc.record({
    action: fc.constantFrom('first', 'tightest', 'roomiest', 'anywhere', 'remove', 'load', 'fail'),
    cores: fc.constantFrom(0.5, 1, 2, 7, 20),
    memoryGib: fc.constantFrom(0, 1, 3),
    needs: fc.constantFrom([], [], ['ssd']),
    load: fc.constantFrom(0, 0.25, 1),
    inUse: fc.boolean(),
    pick: fc.nat(),
  });

  it('finds the host that a scan of all hosts finds, whatever has happened to it', () => {
    const sites = fc.tuple(fc.array(hostEntry, { minLength: 1, maxLength: 3 }), fc.constantFrom('reserved', 'used'));
    const property = fc.property(sites, fc.array(step, { minLength: 60, maxLength: 120 }), ([hosts, packBy], steps) => {
      const site = new Site({ packBy, hosts: hosts.map((entry, i) => ({ name: `h${i}`, ...entry })) });
      const placed = [];
      for (const { action, cores, pick, inUse, ...shape } of steps) {
        const [guest, view] = [vm(cores, shape), site.among({ inUse })];
        const anyHost = site.hosts[pick % site.hosts.length];
        const fitting = site.hosts.filter((host) => view.fits(guest, host));
        const least = (of) => fitting.reduce((best, host) => (of(host) < of(best) ? host : best), fitting[0]);
        const found = {
          first: view.firstFitting(guest),
          tightest: view.tightestFitting(guest),
          roomiest: view.roomiestFitting(guest),
          anywhere: anyHost,
        };
        expect(found.first).toBe(fitting[0]);
        expect(found.tightest).toBe(least((host) => site.cpuRoom(host)));
        expect(found.roomiest).toBe(least((host) => -site.cpuRoom(host)));
        expect(view.firstFitting(guest, anyHost.index)).toBe(fitting.find((host) => host.index >= anyHost.index));

        if (found[action]) site.add(guest, found[action]);
        if (found[action]) placed.push(guest);
        if (action === 'fail') site.setState(anyHost, anyHost.state === 'failed' ? 'on' : 'failed');
        if (action === 'load' && placed.length) site.setLoad(placed[pick % placed.length], shape.load);
        if (action === 'remove' && placed.length) site.remove(placed.splice(pick % placed.length, 1)[0]);
      }
      expect(site.hostsInUse).toBe(new Set(placed.map(({ host }) => host)).size);
    });
    fc.assert(property, { numRuns: 40 });
  });

  it('keeps the list of a crowded host right as VMs leave it in any order', () => {
    const site = siteOf([1]);
    const vms = Array.from({ length: 300 }, () => vm(1));
    for (const each of vms) site.add(each, site.hosts[0]);
    while (vms.length) {
      site.remove(vms.splice(((vms.length * 37) % 101) % vms.length, 1)[0]);
      expect(site.hosts[0].vms.map(({ serial }) => serial).sort()).toEqual(vms.map(({ serial }) => serial).sort());
    }
  });

  it('overcommits memory only when it is told to', () => {
    const hosts = [{ name: 'h', cores: 8, memoryGib: 4 }];
    const large = vm(1, { memoryGib: 6 });
    expect(new Site({ hosts }).firstFitting(large)).toBeUndefined();
    expect(new Site({ hosts, overcommit: { memory: 1.5 } }).firstFitting(large).name).toBe('h');
  });

  it("holds a migrating VM's room on both hosts", () => {
    const site = siteOf([4, 4]);
    const guest = vm(3);
    site.add(guest, site.hosts[0]);
    site.beginMove(guest, site.hosts[1]);
    expect(site.firstFitting(vm(2))).toBeUndefined();
    site.endMove(guest);
    expect(site.firstFitting(vm(2)).name).toBe('h0');
  });

  it('is as before after a draft, even one that throws', () => {
    const site = siteOf([4, 4, 1]);
    const guest = vm(2);
    site.add(guest, site.hosts[0]);
    const moves = site.draft((draft) => {
      expect(draft.tryMove(guest, site.hosts[2])).toBe(false);
      draft.tryMove(guest, site.hosts[1]);
    });
    expect(moves.map(({ from, to }) => [from.name, to.name])).toEqual([['h0', 'h1']]);
    expect(() => site.draft((draft) => draft.tryMove(guest, site.hosts[1]) && draft.missing())).toThrow();
    expect(site.hosts.map((host) => host.reservedCores)).toEqual([2, 0, 0]);
  });

  it('times a migration by memory and by the distance between hosts', () => {
    const places = [
      ['a', 'x'],
      ['a', 'x'],
      ['b', 'x'],
      ['c', 'y'],
      ['d', 'z'],
    ];
    const site = new Site({
      hosts: places.map(([rack, location], i) => ({ name: `h${i}`, cores: 1, rack, location })),
      network: {
        withinRack: { mibPerS: 1024 },
        betweenRacks: { mibPerS: 512 },
        betweenLocations: { mibPerS: 128, latencyS: 1 },
        links: [{ from: 'z', to: 'x', mibPerS: 64 }],
      },
    });
    const guest = vm(1, { memoryGib: 4 });
    expect(site.hosts.map((host) => site.migrationS(guest, site.hosts[0], host))).toEqual([0, 4, 8, 33, 64]);
  });
});
