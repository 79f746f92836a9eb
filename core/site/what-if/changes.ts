import { z } from 'zod';
import { didYouMean, infrastructureSchema, InputError, namesOf } from '../../../descriptors/index.js';
import { parseInfrastructure, validate } from '../../../descriptors/index.js';
import type { HostEntry, Infrastructure, VmEntry } from '../../../descriptors/index.js';
import { formatNumber } from '../../format.js';
import { byDecreasingSize } from '../model/index.js';
import { PINNED } from '../monitor/live-model.js';

const MAX_ENTRIES = 5e6;

const changesSchema = z.strictObject({
  /** Hosts, racks or locations that fail. Their VMs need new hosts. */
  lose: z.array(z.string()).optional(),
  /** The share by which the VMs' cores grow, such as 0.3. The new VMs are copies of present ones. */
  growBy: z.number().min(0).max(10, 'must be a share of at most 10, such as 0.3 for 30%').optional(),
  addHosts: z.array(infrastructureSchema.shape.hosts.element).optional(),
});

export type SiteChanges = z.input<typeof changesSchema>;

const expand = <T extends HostEntry | VmEntry>(entries: T[]): T[] =>
  entries.flatMap(({ count, ...entry }) =>
    namesOf({ name: entry.name, count }).map((name) => ({ ...entry, name }) as T),
  );

function checkSize({ hosts, vms = [] }: Infrastructure, factor: number): void {
  const size = [...hosts, ...vms].reduce((sum, { count = 1 }) => sum + count, 0);
  if (size * factor <= MAX_ENTRIES) return;
  throw new InputError(`that would be more than the limit of ${formatNumber(MAX_ENTRIES)} hosts and VMs`);
}

/** A site `times` as large: each host with its VMs, and each waiting VM, has copies named `name.2`, `name.3`, ... */
export function multiplied(infrastructure: Infrastructure, times: number): Infrastructure {
  if (!Number.isInteger(times) || times < 1) throw new InputError('times must be a whole number of at least 1');
  checkSize(infrastructure, times);
  const [hosts, vms] = [expand(infrastructure.hosts), expand(infrastructure.vms ?? [])];
  const suffixes = Array.from({ length: times }, (_, i) => (i === 0 ? '' : `.${i + 1}`));
  return {
    ...infrastructure,
    hosts: suffixes.flatMap((suffix) => hosts.map((host) => ({ ...host, name: host.name + suffix }))),
    vms: suffixes.flatMap((suffix) => vms.map((vm) => ({ ...copyVm(vm, suffix), host: vm.host && vm.host + suffix }))),
  };
}

/** Copies with the same suffix form a spread group of their own. */
const copyVm = (vm: VmEntry, suffix: string): VmEntry => ({
  ...vm,
  name: vm.name + suffix,
  spread: vm.spread && vm.spread + suffix,
});

/** A VM that is started anew is not pinned. */
const toWaiting = ({ host, ageS, needs, ...vm }: VmEntry): VmEntry => ({
  ...vm,
  needs: needs?.filter((need) => need !== PINNED),
});

/** The site after `changes`. The VMs of lost hosts, and the new ones, wait to be placed. */
export function changed(infrastructure: Infrastructure, changes: SiteChanges): Infrastructure {
  const { lose = [], growBy = 0, addHosts = [] } = validate(changesSchema, changes);
  checkSize(infrastructure, 1 + growBy);
  const [hosts, vms] = [expand(infrastructure.hosts), expand(infrastructure.vms ?? [])];
  const lost = new Set(lose.flatMap((name) => hostsNamed(name, hosts)));
  // Checks that no new name is already in use.
  return parseInfrastructure({
    ...infrastructure,
    hosts: [...hosts.map((host) => (lost.has(host.name) ? { ...host, state: 'failed' } : host)), ...addHosts],
    vms: [...vms.map((vm) => (lost.has(vm.host!) ? toWaiting(vm) : vm)), ...growth(vms, growBy).map(toWaiting)],
  });
}

/** The same site, where the VMs of hosts that have failed already wait to be placed. */
export function restartingStrandedVms(infrastructure: Infrastructure): Infrastructure {
  const failed = new Set(infrastructure.hosts.filter(({ state }) => state === 'failed').flatMap(namesOf));
  return { ...infrastructure, vms: infrastructure.vms?.map((vm) => (failed.has(vm.host!) ? toWaiting(vm) : vm)) };
}

function hostsNamed(name: string, hosts: HostEntry[]): string[] {
  const namesFor = ({ name, rack, location }: HostEntry): string[] => [name, rack ?? [], location ?? []].flat();
  const found = hosts.filter((host) => namesFor(host).includes(name)).map((host) => host.name);
  if (found.length > 0) return found;
  const known = new Set(hosts.flatMap(namesFor));
  throw new InputError(`there is no host, rack or location "${name}"${didYouMean(name, known)}`);
}

/** A systematic sample of `vms`, from the largest to the smallest, with `share` times their cores. */
function growth(vms: VmEntry[], share: number): VmEntry[] {
  const copies: VmEntry[] = [];
  let owedCores = 0;
  for (const vm of vms.toSorted(byDecreasingSize)) {
    owedCores += share * vm.cores;
    for (let n = 1; vm.cores > 0 && owedCores >= vm.cores / 2; owedCores -= vm.cores)
      copies.push(copyVm(vm, `+${n++}`));
  }
  return copies;
}
