import pLimit from 'p-limit';
import { wallClock, type HostReading, type Inventory, type VmReading } from 'mapek/plugin';
import type { OpenStackClient } from '../../sdk/openstack/client.js';
import { distinctNames } from '../names.js';

/** Train's, the first in which a new server can name its host and still pass the scheduler's checks. */
export const COMPUTE = { version: '2.74' };
const PLACEMENT = { version: '1.6' };
const HARDWARE_KEPT_S = 600;
const REQUESTS_AT_ONCE = 8;
const MOVING = ['MIGRATING', 'RESIZE'];

export interface Service {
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
    extra_specs?: Record<string, string>;
  };
  'OS-EXT-SRV-ATTR:host'?: string | null;
  'OS-EXT-STS:task_state': string | null;
}

interface Hypervisor {
  /** Also that of its resource provider. */
  id: string;
  hypervisor_type: string;
  service: { host: string };
}

type Stocks = Partial<Record<string, { total: number; reserved: number; allocation_ratio: number }>>;

interface Provider {
  readAtS: number;
  stocks: Stocks;
  traits: string[];
}

/** Reads hosts from Nova, their sizes from Placement, and every project's servers. */
export class NovaInventory {
  /** As of the last reading: each host's service, and each server's id, by name. */
  services = new Map<string, Service>();
  ids = new Map<string, string>();
  readonly #providers = new Map<string, Provider>();
  readonly #limit = pLimit(REQUESTS_AT_ONCE);

  constructor(private readonly client: OpenStackClient) {}

  async read(): Promise<Inventory> {
    const [services, hypervisors, servers] = await Promise.all([
      this.#list<Service>('/os-services', 'services', { binary: 'nova-compute' }),
      this.#list<Hypervisor>('/os-hypervisors/detail', 'hypervisors'),
      this.#list<Server>('/servers/detail', 'servers', { all_tenants: true }),
    ]);
    this.services = new Map(services.map((service) => [service.host, service]));
    const vmsOn = await this.#vmsByHost(servers);
    const ours = hypervisors.filter((it) => it.hypervisor_type !== 'ironic' && this.services.has(it.service.host));
    const providers = await Promise.all(ours.map(({ id }) => this.#limit(() => this.#provider(id))));
    const hosts = ours.map(({ service: { host } }, i) => ({
      ...hostOf(this.services.get(host)!, providers[i]!),
      vms: vmsOn.get(host) ?? [],
    }));
    // The model has one ratio for the site. Memory is not overcommitted unless the operator's descriptor says so.
    const least = (resource: string, most: number): number =>
      providers.reduce((ratio, { stocks }) => Math.min(ratio, stocks[resource]?.allocation_ratio ?? most), most);
    const overcommit = { cpu: least('VCPU', 1000), memory: least('MEMORY_MB', 1) };
    return { hosts: hosts.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true })), overcommit };
  }

  async #vmsByHost(servers: Server[]): Promise<Map<string, VmReading[]>> {
    // A cell that is down gives only its servers' ids, and its hosts would look empty.
    if (servers.some(({ flavor }) => !flavor)) throw new Error('Nova cannot reach one of its cells');
    const placed = servers.filter((server) => server['OS-EXT-SRV-ATTR:host']);
    const moving = placed.filter(({ status }) => MOVING.includes(status));
    const found = await Promise.all(moving.map(({ id }) => this.#limit(() => this.#targetOf(id))));
    const targets = new Map(moving.map(({ id }, i) => [id, found[i]]));
    const names = distinctNames(placed);
    this.ids = new Map([...names].map(([id, name]) => [name, id]));
    const vmsOn = new Map([...this.services.keys()].map((host) => [host, [] as VmReading[]]));
    for (const server of placed) {
      const service = this.services.get(server['OS-EXT-SRV-ATTR:host']!);
      const vm = service && { ...vmOf(server, service), name: names.get(server.id)!, movingTo: targets.get(server.id) };
      if (vm) vmsOn.get(service.host)!.push(vm);
    }
    return vmsOn;
  }

  async #targetOf(id: string): Promise<string | undefined> {
    const call = { ...COMPUTE, query: { instance_uuid: id, limit: 1 } };
    type Answer = { migrations: { dest_compute: string | null }[] };
    const { migrations } = await this.client.request<Answer>('compute', '/os-migrations', call);
    return migrations[0]?.dest_compute ?? undefined;
  }

  async #provider(id: string): Promise<Provider> {
    const readAtS = wallClock.nowS();
    const kept = this.#providers.get(id);
    if (kept?.stocks.VCPU && readAtS - kept.readAtS < HARDWARE_KEPT_S) return kept;
    const get = <T>(part: string): Promise<T> =>
      this.client.request('placement', `/resource_providers/${id}/${part}`, PLACEMENT);
    const { inventories: stocks } = await get<{ inventories: Stocks }>('inventories');
    const provider = { readAtS, stocks, traits: (await get<{ traits: string[] }>('traits')).traits };
    this.#providers.set(id, provider);
    return provider;
  }

  #list<T>(path: string, key: string, query = {}): Promise<T[]> {
    return this.client.list<T>('compute', path, key, { ...COMPUTE, query });
  }
}

function hostOf({ host: name, zone, state, status, disabled_reason }: Service, provider: Provider): HostReading {
  const amount = (resource: string, unit = 1): number | undefined => {
    const stock = provider.stocks[resource];
    return (stock && (stock.total - stock.reserved) / unit) || undefined;
  };
  const features = [zoneNeed(zone), ...provider.traits.filter((trait) => trait !== 'COMPUTE_STATUS_DISABLED').sort()];
  const sizes = { cores: amount('VCPU'), memoryGib: amount('MEMORY_MB', 1024), diskGib: amount('DISK_GB') };
  const hardware = { ...sizes, location: zone, features };
  if (state === 'down') return { name, hardware, state: 'silent', note: 'its compute service is down' };
  if (status === 'enabled') return { name, hardware, state: 'on' };
  return {
    name,
    hardware,
    state: 'disabled',
    note: `its compute service is disabled: ${disabled_reason ?? 'no reason'}`,
  };
}

function vmOf(server: Server, { zone }: Service): Omit<VmReading, 'name'> {
  const { original_name: kind, vcpus, ram, disk, ephemeral, swap, extra_specs = {} } = server.flavor;
  const traits = Object.keys(extra_specs).filter((key) => key.startsWith('trait:') && extra_specs[key] === 'required');
  return {
    id: server.id,
    kind: kind.slice(0, 200),
    cores: vcpus,
    memoryGib: ram / 1024,
    // A server that boots from a volume has no image, and no root disk on its host.
    diskGib: (server.image ? disk : 0) + ephemeral + swap / 1024,
    needs: [zoneNeed(zone), ...traits.map((key) => key.slice('trait:'.length))],
    ageS: Math.max(0, wallClock.nowS() - Date.parse(server.created) / 1000),
    pinned: server.status !== 'ACTIVE' || server.locked || server['OS-EXT-STS:task_state'] !== null,
  };
}

/** Servers stay in their availability zone. */
const zoneNeed = (zone: string): string => `zone:${zone}`;
