import { InputError, namesOf, type HostEntry, type Infrastructure, type VmEntry } from '../../descriptors/index.js';
import type { Vm, VmSpec } from './model/index.js';
import { formatNumber } from '../format.js';
import type { HostReading, Inventory, VmReading } from './driver.js';
import type { LiveModel } from './model.js';

const MAX_MULTIPLIED = 5e6;
const STATES = { on: 'on', booting: 'on', off: 'off', failed: 'silent' } as const;

/** The model as a descriptor. A VM that is migrating stands on its target. */
export function snapshotOf({ site, layout, waiting }: LiveModel): Infrastructure {
  const entryOf = (vm: Vm): VmEntry => ({
    name: vm.name,
    host: vm.host!.name,
    ...(vm.kind !== undefined && { kind: vm.kind }),
    cores: vm.cores,
    ...(vm.frequencyGhz !== undefined && { frequencyGhz: vm.frequencyGhz }),
    memoryGib: vm.memoryGib,
    diskGib: vm.diskGib,
    ...(vm.needs.length > 0 && { needs: [...vm.needs] }),
    load: Number(vm.load.toFixed(4)),
    ageS: Math.max(0, Math.round(site.nowS - vm.arrivedS)),
  });
  const own = structuredClone(layout);
  return {
    ...own,
    hosts: own.hosts.map((entry, i) => ({ ...entry, state: site.hosts[i]!.state })),
    vms: [...site.hosts.flatMap((host) => host.vms.map(entryOf)), ...structuredClone(waiting)],
  };
}

/** A site `times` as large: each host with its VMs, and each waiting VM, has copies named `name.2`, `name.3`, ... */
export function multiplied(infrastructure: Infrastructure, times: number): Infrastructure {
  const { hosts, vms = [] } = infrastructure;
  if (!Number.isInteger(times) || times < 1) throw new InputError('times must be a whole number of at least 1');
  const size = [...hosts, ...vms].reduce((sum, { count = 1 }) => sum + count, 0);
  if (size * times > MAX_MULTIPLIED) {
    throw new InputError(`that would be more than the limit of ${formatNumber(MAX_MULTIPLIED)} hosts and VMs`);
  }
  const suffixes = Array.from({ length: times }, (_, i) => (i === 0 ? '' : `.${i + 1}`));
  const copiesOf = <T extends HostEntry | VmEntry>(entry: T, suffix: string): T[] =>
    namesOf(entry).map((name) => ({ ...entry, name: name + suffix, count: undefined }));
  return {
    ...infrastructure,
    hosts: suffixes.flatMap((suffix) => hosts.flatMap((host) => copiesOf(host, suffix))),
    vms: suffixes.flatMap((suffix) =>
      vms.flatMap((vm) => copiesOf({ ...vm, host: vm.host && vm.host + suffix }, suffix)),
    ),
  };
}

/** A descriptor as a driver would report it. */
export function inventoryOf({ hosts, vms = [], ...settings }: Infrastructure): Inventory {
  const readings = new Map<string, HostReading & { vms: VmReading[] }>();
  for (const entry of hosts) {
    const { name, count, state = 'on', ...hardware } = entry;
    for (const name of namesOf(entry)) readings.set(name, { name, state: STATES[state], hardware, vms: [] });
  }
  const waiting: VmSpec[] = [];
  for (const entry of vms) {
    const { count, host, ...vm } = entry;
    const list = host === undefined ? waiting : readings.get(host)!.vms;
    for (const name of namesOf(entry)) list.push({ ...vm, name });
  }
  return { ...settings, hosts: [...readings.values()], waiting };
}
