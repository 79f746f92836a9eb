import pLimit from 'p-limit';
import { wallClock, type HostReading, type Inventory, type VmReading } from 'mapek/plugin';
import type { OpenStackClient } from '../../sdk/openstack/client.js';
import { distinctNames } from '../names.js';
import {
  aggregateFeatures,
  applyServerGroups,
  DEDICATED_CPUS,
  hasDevice,
  serverNeeds,
  SHARED_CPUS,
} from './constraints.js';
import type { Aggregate, ExtraSpecs, ServerGroup } from './constraints.js';

/** The API version of Train, the first in which a new server can name its host and still pass the scheduler's checks. */
export const COMPUTE = { version: '2.74' };
const PLACEMENT = { version: '1.6' };
const HARDWARE_CACHE_S = 600;
const MAX_CONCURRENT_REQUESTS = 8;
const MOVING = ['MIGRATING', 'RESIZE'];

export interface ComputeService {
  id: string;
  host: string;
  zone: string;
  state: 'up' | 'down';
  status: 'enabled' | 'disabled';
  disabled_reason: string | null;
}

export interface Server {
  id: string;
  name: string;
  status: string;
  created: string;
  locked: boolean;
  image: unknown;
  fault?: { message: string };
  flavor: Record<'vcpus' | 'ram' | 'disk' | 'ephemeral' | 'swap', number> & {
    original_name: string;
    extra_specs?: ExtraSpecs;
  };
  'OS-EXT-SRV-ATTR:host'?: string | null;
  'OS-EXT-STS:task_state': string | null;
}

interface Hypervisor {
  /** Also the id of its resource provider. */
  id: string;
  hypervisor_type: string;
  service: { host: string };
}

type Inventories = Partial<Record<string, { total: number; reserved: number; allocation_ratio: number }>>;

interface ResourceProvider {
  readAtS: number;
  inventories: Inventories;
  traits: string[];
}

/** Reads hosts, aggregates and every project's servers and server groups from Nova, and host sizes from Placement. */
export class NovaInventory {
  /** As of the last reading: each host's service, and each server's id, by name. */
  services = new Map<string, ComputeService>();
  ids = new Map<string, string>();
  groups: ServerGroup[] = [];
  #aggregates: Aggregate[] = [];
  readonly #providers = new Map<string, ResourceProvider>();
  readonly #limit = pLimit(MAX_CONCURRENT_REQUESTS);

  constructor(private readonly client: OpenStackClient) {}

  async read(): Promise<Inventory> {
    const [services, hypervisors, servers] = await Promise.all([
      this.#list<ComputeService>('/os-services', 'services', { binary: 'nova-compute' }),
      this.#list<Hypervisor>('/os-hypervisors/detail', 'hypervisors'),
      this.#list<Server>('/servers/detail', 'servers', { all_tenants: true }),
    ]);
    // A cell that is down gives only its servers' ids, and its hosts would look empty.
    if (servers.some(({ flavor }) => !flavor)) throw new Error('Nova cannot reach one of its cells');
    this.services = new Map(services.map((service) => [service.host, service]));
    const ours = hypervisors.filter((it) => it.hypervisor_type !== 'ironic' && this.services.has(it.service.host));
    const providers = await Promise.all(ours.map(({ id }) => this.#limit(() => this.#provider(id))));
    [this.groups, this.#aggregates] = await Promise.all([
      this.#listGroups(),
      // Without aggregates a plan is still safe, as Nova's scheduler refuses the steps that break them.
      this.#list<Aggregate>('/os-aggregates', 'aggregates').catch(() => this.#aggregates),
    ]);
    const hasDedicatedCpus = providers.some(({ inventories }) => inventories.PCPU);
    const hosts = ours.map(({ service: { host } }, i) => {
      const { inventories, traits } = providers[i]!;
      const service = this.services.get(host)!;
      const features = [
        `zone:${service.zone}`,
        ...traits.filter((trait) => trait !== 'COMPUTE_STATUS_DISABLED').sort(),
        ...aggregateFeatures(host, this.#aggregates),
        ...(hasDedicatedCpus && inventories.VCPU ? [SHARED_CPUS] : []),
        ...(inventories.PCPU ? [DEDICATED_CPUS] : []),
      ];
      return {
        ...hostState(service),
        hardware: { ...hostSize(inventories), location: service.zone, features },
        vms: [],
      };
    });
    await this.#addServers(servers, hosts);
    // Memory is not overcommitted unless the operator's descriptor says so.
    const minRatio = (resource: string, max: number): number =>
      providers.reduce(
        (ratio, { inventories }) => Math.min(ratio, inventories[resource]?.allocation_ratio ?? max),
        max,
      );
    const overcommit = { cpu: minRatio('VCPU', 1000), memory: minRatio('MEMORY_MB', 1) };
    return { hosts: hosts.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true })), overcommit };
  }

  async #addServers(servers: Server[], hosts: (HostReading & { vms: VmReading[] })[]): Promise<void> {
    const placed = servers.filter((server) => server['OS-EXT-SRV-ATTR:host']);
    const moving = placed.filter(({ status }) => MOVING.includes(status));
    const found = await Promise.all(moving.map(({ id }) => this.#limit(() => this.#migrationTarget(id))));
    const targets = new Map(moving.map(({ id }, i) => [id, found[i]]));
    const names = distinctNames(placed);
    this.ids = new Map([...names].map(([id, name]) => [name, id]));
    const hostsByName = new Map(hosts.map((host) => [host.name, host]));
    const byId = new Map<string, { vm: VmReading; host: string }>();
    for (const server of placed) {
      const { id } = server;
      const host = hostsByName.get(server['OS-EXT-SRV-ATTR:host']!);
      if (!host) continue;
      const vm = { ...toVmReading(server, host.hardware!.features!), name: names.get(id)!, movingTo: targets.get(id) };
      host.vms.push(vm);
      byId.set(id, { vm, host: host.name });
    }
    applyServerGroups(this.groups, byId);
  }

  /** Unlike Nova's other lists, this one is paged by offset. */
  async #listGroups(): Promise<ServerGroup[]> {
    const groups = new Map<string, ServerGroup>();
    for (let offset = -1; offset < groups.size;) {
      offset = groups.size;
      const page = await this.#list<ServerGroup>('/os-server-groups', 'server_groups', { all_projects: true, offset });
      for (const group of page) groups.set(group.id, group);
    }
    return [...groups.values()];
  }

  async #migrationTarget(id: string): Promise<string | undefined> {
    const call = { ...COMPUTE, query: { instance_uuid: id, limit: 1 } };
    type Answer = { migrations: { dest_compute: string | null }[] };
    const { migrations } = await this.client.request<Answer>('compute', '/os-migrations', call);
    return migrations[0]?.dest_compute ?? undefined;
  }

  async #provider(id: string): Promise<ResourceProvider> {
    const readAtS = wallClock.nowS();
    const kept = this.#providers.get(id);
    if (kept && (kept.inventories.VCPU ?? kept.inventories.PCPU) && readAtS - kept.readAtS < HARDWARE_CACHE_S)
      return kept;
    const get = <T>(part: string): Promise<T> =>
      this.client.request('placement', `/resource_providers/${id}/${part}`, PLACEMENT);
    const { inventories } = await get<{ inventories: Inventories }>('inventories');
    const provider = { readAtS, inventories, traits: (await get<{ traits: string[] }>('traits')).traits };
    this.#providers.set(id, provider);
    return provider;
  }

  #list<T>(path: string, key: string, query = {}): Promise<T[]> {
    return this.client.list<T>('compute', path, key, { ...COMPUTE, query });
  }
}

function hostSize(inventories: Inventories): HostReading['hardware'] {
  const usable = (resource: string): number =>
    (inventories[resource]?.total ?? 0) - (inventories[resource]?.reserved ?? 0);
  const [shared, dedicated] = [usable('VCPU'), usable('PCPU')];
  const cores = shared + dedicated;
  return {
    cores: cores || undefined,
    memoryGib: usable('MEMORY_MB') / 1024 || undefined,
    diskGib: usable('DISK_GB') || undefined,
    // Dedicated CPUs are never overcommitted.
    cpuOvercommit: dedicated ? (shared * (inventories.VCPU?.allocation_ratio ?? 1) + dedicated) / cores : undefined,
  };
}

function hostState({ host: name, state, status, disabled_reason }: ComputeService): HostReading {
  if (state === 'down') return { name, state: 'silent', note: 'its compute service is down' };
  if (status === 'enabled') return { name, state: 'on' };
  return { name, state: 'disabled', note: `its compute service is disabled: ${disabled_reason ?? 'no reason'}` };
}

function toVmReading(server: Server, hostFeatures: string[]): Omit<VmReading, 'name'> {
  const { original_name: kind, vcpus, ram, disk, ephemeral, swap, extra_specs = {} } = server.flavor;
  const isBusy = server.status !== 'ACTIVE' || server['OS-EXT-STS:task_state'] !== null;
  return {
    id: server.id,
    kind: kind.slice(0, 200),
    cores: vcpus,
    memoryGib: ram / 1024,
    // A server that boots from a volume has no image, and no root disk on its host.
    diskGib: (server.image ? disk : 0) + ephemeral + swap / 1024,
    needs: serverNeeds(extra_specs, hostFeatures),
    ageS: Math.max(0, wallClock.nowS() - Date.parse(server.created) / 1000),
    pinned: isBusy || server.locked || hasDevice(extra_specs),
  };
}
