import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { backoff, didYouMean, errorMessage, finding, NoCapacityError, QuotaError, RefusedError } from 'mapek/plugin';
import type { Capacity } from 'mapek/plugin';
import { OpenStackError, type OpenStackRequest, type OpenStackClient } from '../../sdk/openstack/client.js';
import { checkSshRules, nameList, ThrottledError } from '../../sdk/cloud/index.js';
import type { Instance, Launch, MachineType, Provider } from '../../sdk/cloud/index.js';

/** The first microversion with a flavor's extra specs in its listing (Rocky, 2018). */
const VERSION = '2.61';
const TAG = 'mapek';
const TOKEN_KEY = 'mapek-token';
const PLACEMENT_TIMEOUT_MS = 15_000;

const site = z.strictObject({
  image: z.string(),
  flavor: nameList.optional(),
  network: z.string().optional(),
  securityGroups: nameList.optional(),
  availabilityZone: z.string().optional(),
  diskGib: z.int().positive().optional(),
});
export type NovaSite = z.output<typeof site>;

interface Named {
  id: string;
  name: string;
}

interface Flavor extends Named {
  vcpus: number;
  ram: number;
  /** GiB. With 0, a server must boot from a volume. */
  disk: number;
  extra_specs?: Record<string, string>;
}

interface Image {
  /** GiB and MiB. */
  min_disk?: number;
  min_ram?: number;
  /** Bytes. */
  size?: number | null;
  virtual_size?: number | null;
}

interface Server {
  id: string;
  status: string;
  /** Empty until the scheduler has found it a host. */
  hostId?: string;
  metadata?: Record<string, string>;
  fault?: { message: string };
  addresses?: Record<string, { addr: string; version: number; 'OS-EXT-IPS:type'?: string }[]>;
}

interface SecurityGroupRule {
  direction: string;
  protocol: string | null;
  port_range_min: number | null;
  port_range_max: number | null;
}

type QuotaLimits = Record<`maxTotal${'Instances' | 'Cores' | 'RAMSize'}` | 'totalCoresUsed', number>;

const STATES: Record<string, Instance['state']> = {
  BUILD: 'starting',
  ERROR: 'down',
  SHUTOFF: 'down',
  SHELVED: 'down',
  SHELVED_OFFLOADED: 'down',
  SOFT_DELETED: 'gone',
  DELETED: 'gone',
};

export function novaProvider(client: OpenStackClient): Provider<NovaSite> {
  const nova = <T>(path: string, call?: OpenStackRequest): Promise<T> =>
    client.request<T>('compute', path, { version: VERSION, ...call }).catch(markThrottled);
  const listAll = <T>(service: string, path: string, key: string, call?: OpenStackRequest): Promise<T[]> =>
    client.list<T>(service, path, key, call).catch(markThrottled);
  const servers = (query: OpenStackRequest['query']): Promise<Server[]> =>
    listAll('compute', '/servers/detail', 'servers', { version: VERSION, query });

  /** Users know images and networks by name, and Nova only by id. */
  async function resolveId(kind: 'image' | 'network', name: string): Promise<string> {
    if (z.guid().safeParse(name).success) return name;
    const path = kind === 'image' ? '/v2/images' : '/v2.0/networks';
    const found = await listAll<Named>(kind, path, `${kind}s`, { query: { name } });
    if (found.length === 1) return found[0]!.id;
    if (found.length > 1) throw new RefusedError(`OpenStack has ${found.length} ${kind}s named "${name}": give the id`);
    const known = (await listAll<Named>(kind, path, `${kind}s`)).flatMap((each) => each.name ?? []);
    throw new RefusedError(`OpenStack has no ${kind} "${name}"${didYouMean(name, known)}`);
  }

  async function findImage({ image }: NovaSite): Promise<Image> {
    return client.request<Image>('image', `/v2/images/${await resolveId('image', image)}`).catch((error: unknown) => {
      if (error instanceof OpenStackError && error.status === 404)
        throw new RefusedError(`OpenStack has no image ${image}`);
      return markThrottled(error);
    });
  }

  async function buildServer({ token, tags, count, type, userData, site }: Launch<NovaSite>): Promise<object> {
    const uuid = await resolveId('image', site.image);
    const volume = { source_type: 'image', destination_type: 'volume', boot_index: 0, delete_on_termination: true };
    return {
      name: token,
      flavorRef: type.id,
      ...(site.diskGib
        ? { block_device_mapping_v2: [{ ...volume, uuid, volume_size: site.diskGib }] }
        : { imageRef: uuid }),
      networks: site.network ? [{ uuid: await resolveId('network', site.network) }] : 'auto',
      security_groups: site.securityGroups?.map((name) => ({ name })),
      availability_zone: site.availabilityZone,
      min_count: count,
      max_count: count,
      tags: [TAG],
      metadata: { ...tags, [TOKEN_KEY]: token },
      user_data: userData,
      return_reservation_id: true,
    };
  }

  /** Nova accepts a launch first, and finds out a moment later that no host has room. */
  async function awaitPlacement({ token, count }: Launch<NovaSite>): Promise<Server[]> {
    const deadlineMs = performance.now() + PLACEMENT_TIMEOUT_MS;
    for (let tries = 1; ; tries++) {
      const made = await servers({ tags: TAG, name: `^${token}(-[0-9]+)?$` }).catch((error: unknown) => {
        // The servers exist, so no error here may be taken for a rejected launch.
        throw new Error(errorMessage(error), { cause: error });
      });
      const failed = made.find(({ status }) => status === 'ERROR');
      if (failed) throw new NoCapacityError(`OpenStack: ${failed.fault?.message ?? 'a server did not start'}`);
      if (made.filter(({ hostId }) => hostId).length >= count || performance.now() > deadlineMs) return made;
      await sleep(backoff(tries, 250, 2000));
    }
  }

  async function admitsSsh({ securityGroups = ['default'] }: NovaSite): Promise<boolean> {
    const groups = await listAll<Named & { security_group_rules: SecurityGroupRule[] }>(
      'network',
      '/v2.0/security-groups',
      'security_groups',
    );
    const rules = groups.flatMap((group) => (isAmong(securityGroups, group) ? group.security_group_rules : []));
    const admits = ({ direction, protocol, port_range_min, port_range_max }: SecurityGroupRule): boolean =>
      direction === 'ingress' &&
      ['tcp', '6', null].includes(protocol) &&
      (port_range_min ?? 22) <= 22 &&
      22 <= (port_range_max ?? 22);
    return rules.some(admits);
  }

  return {
    site,
    // Nova lists a server as soon as it has accepted it, but may still be working on a request that timed out.
    graceS: 60,
    accessFix: "Source the project's openrc file, or pass its values as options.",

    // Nova refuses a flavor whose disk or memory is too small for the image.
    async types(site) {
      const { min_disk = 0, min_ram = 0, size, virtual_size } = await findImage(site);
      const minDiskGib = Math.max(min_disk, Math.max(size ?? 1, virtual_size ?? 1) / 2 ** 30);
      if (site.diskGib! < minDiskGib)
        throw new RefusedError(`the image ${site.image} needs a diskGib of ${Math.ceil(minDiskGib)}`);
      const flavors = await listAll<Flavor>('compute', '/flavors/detail', 'flavors', { version: VERSION });
      return flavors
        .filter((flavor) => (!site.flavor || isAmong(site.flavor, flavor)) && flavor.ram >= min_ram)
        .filter(({ disk }) => (site.diskGib ?? disk) >= minDiskGib)
        .map((flavor) => ({
          ...toMachineType(flavor),
          diskGib: (site.diskGib ?? flavor.disk) - (size ?? 0) / 2 ** 30,
        }));
    },

    async launch(launch) {
      await nova('/servers', { body: { server: await buildServer(launch) } }).catch((error: unknown) => {
        if (!(error instanceof OpenStackError) || error.service !== 'compute') throw error;
        if ([403, 413].includes(error.status) && /quota|exceeded/i.test(error.message)) {
          throw new (exceedsWholeQuota(error.message) ? NoCapacityError : QuotaError)(error.message);
        }
        throw [400, 403, 404, 409].includes(error.status) ? new RefusedError(error.message) : error;
      });
      return (await awaitPlacement(launch)).map(({ id }) => id);
    },

    async list(expected) {
      const instances = new Map((await servers({ tags: TAG })).map((server) => [server.id, toInstance(server)]));
      // A filtered list silently leaves out the servers of a cell that is down. Only a 404 shows that one is gone.
      for (const { id, token } of expected.filter(({ id }) => !instances.has(id))) {
        const found = await nova<{ server: Server }>(`/servers/${id}`).catch(ignoreNotFound);
        instances.set(
          id,
          found ? { ...toInstance(found.server), token } : { id, token, state: 'gone', reason: 'deleted' },
        );
      }
      return [...instances.values()].filter(({ token }) => token);
    },

    async terminate(ids) {
      const failures: unknown[] = [];
      for (const id of ids) {
        await nova(`/servers/${id}`, { method: 'DELETE' })
          .catch(ignoreNotFound)
          .catch((error: unknown) => {
            if (!(error instanceof OpenStackError)) throw error;
            failures.push(error); // One locked server must not keep the others running.
          });
      }
      if (failures.length > 0) throw failures[0];
    },

    async offer(_, types) {
      const { limits } = await nova<{ limits: { absolute: QuotaLimits } }>('/limits');
      return quotaCapacity(limits.absolute, types);
    },

    doctor: (site) =>
      Promise.all([
        finding('the network is known', 'Set the option network to a name from `openstack network list`.', async () => {
          if (site.network)
            return client.request('network', `/v2.0/networks/${await resolveId('network', site.network)}`);
          const { length } = await listAll('network', '/v2.0/networks', 'networks', {
            query: { 'router:external': false },
          });
          if (length > 1) throw new Error(`the project has ${length} networks`);
        }),
        checkSshRules(() => admitsSsh(site)),
      ]),
  };
}

const isAmong = (wanted: readonly string[], { id, name }: Named): boolean =>
  wanted.includes(name) || wanted.includes(id);

/** Reads Nova's "Requested 8, 2, but already used 3, 1 of 5, 3 cores, instances". Waiting cannot help such a launch. */
function exceedsWholeQuota(message: string): boolean {
  const [, requested = '', limits = ''] =
    /Requested ([\d, ]+), but already used [\d, ]+ of ([\d, ]+)/.exec(message) ?? [];
  return requested.split(',').some((amount, i) => Number(amount) > Number(limits.split(',')[i]));
}

function markThrottled(error: unknown): never {
  throw error instanceof OpenStackError && error.status === 429 ? new ThrottledError(error.message) : error;
}

function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof OpenStackError && error.service === 'compute' && error.status === 404)) throw error;
}

function toMachineType({ id, name, vcpus, ram, extra_specs = {} }: Flavor): MachineType {
  const virtual = Number(extra_specs['resources:VGPU'] ?? extra_specs['resources:PGPU'] ?? 0);
  // An alias is the site's own name for a device, as in `a100:2`. Nova does not say which kind it is.
  const passed = (extra_specs['pci_passthrough:alias']?.split(',') ?? []).map((alias) =>
    Number(alias.split(':')[1] ?? 1),
  );
  return { id, name, vcpus, memoryGib: ram / 1024, gpus: passed.reduce((a, b) => a + b, virtual) };
}

function toInstance({ id, status, metadata, fault, addresses = {} }: Server): Instance {
  const sorted = Object.values(addresses)
    .flat()
    .sort((a, b) => a.version - b.version);
  return {
    id,
    token: metadata?.[TOKEN_KEY] ?? '',
    state: STATES[status] ?? 'running',
    reason: fault?.message ?? status,
    publicAddress: sorted.find((address) => address['OS-EXT-IPS:type'] === 'floating')?.addr,
    privateAddress: sorted.find((address) => address['OS-EXT-IPS:type'] !== 'floating')?.addr,
  };
}

/** A limit of -1 is no limit. */
function quotaCapacity(limits: QuotaLimits, types: readonly MachineType[]): Capacity {
  const [instances, vcpus, memoryMib] = [limits.maxTotalInstances, limits.maxTotalCores, limits.maxTotalRAMSize].map(
    (limit) => (limit < 0 ? Infinity : limit),
  ) as [number, number, number];
  const nodes = Math.floor(
    Math.max(...types.map((type) => Math.min(instances, vcpus / type.vcpus, memoryMib / 1024 / type.memoryGib))),
  );
  return {
    ...(nodes < Infinity && { nodes }),
    ...(vcpus < Infinity && { totalVcpus: vcpus, freeVcpus: Math.max(0, vcpus - limits.totalCoresUsed) }),
  };
}
