import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, didYouMean, formatDuration, InputError, wallClock, type SiteDriver, type VmSpec } from 'mapek/plugin';
import { openStackClient, type OpenStackClient, type OpenStackOptions } from '../../sdk/openstack/client.js';
import { COMPUTE, NovaInventory, type Server } from './inventory.js';

const DISABLED_REASON = 'disabled by mapek';

export interface NovaOptions extends OpenStackOptions {
  /** The fields of a request for a new server besides its name, flavour and host, such as `imageRef` and `networks`. */
  server?: object | ((vm: VmSpec) => object);
  /** How long a server may take to start or migrate. Default 1800. */
  actionTimeoutS?: number;
}

interface Flavor {
  id: string;
  name: string;
  vcpus: number;
  ram: number;
}

/** Monitors an OpenStack cloud's compute hosts and acts on them. It needs an administrator's credentials. */
export function nova({ server, actionTimeoutS = 1800, ...options }: NovaOptions = {}): SiteDriver {
  const client = openStackClient(options);
  const inventory = new NovaInventory(client);
  const send = <T>(path: string, body: unknown, method = 'POST'): Promise<T> =>
    client.request('compute', path, { ...COMPUTE, body, method });

  /** Polls a server until Nova has no task running on it. */
  async function settled(id: string): Promise<Server> {
    const deadlineS = wallClock.nowS() + actionTimeoutS;
    for (let polls = 1; wallClock.nowS() < deadlineS; polls++) {
      await sleep(backoff(polls, 200, 5000));
      const { server } = await client.request<{ server: Server }>('compute', `/servers/${id}`, COMPUTE);
      if (server.status !== 'BUILD' && server['OS-EXT-STS:task_state'] === null) return server;
    }
    throw new Error(`Nova is still busy with the server ${id} after ${formatDuration(actionTimeoutS)}`);
  }

  return {
    name: 'nova',
    read: () => inventory.read(),

    async migrate(vm, from, to) {
      const id = inventory.ids.get(vm);
      if (!id) throw new Error(`${vm} is no longer on ${from}`);
      await send(`/servers/${id}/action`, { 'os-migrateLive': { host: to, block_migration: 'auto' } });
      const { status, 'OS-EXT-SRV-ATTR:host': host } = await settled(id);
      if (status === 'ACTIVE' && host === to) return;
      throw new Error(`Nova left ${vm} ${status} on ${host}; "openstack server event list ${id}" says why`);
    },

    async start(vm, host) {
      if (!server)
        throw new InputError('placing a VM through Nova needs the option server, with imageRef and networks');
      const create = async (): Promise<string> => {
        const flavorRef = (await findFlavor(vm, client)).id;
        const request = {
          ...(typeof server === 'function' ? (server(vm) as object) : server),
          name: vm.name,
          flavorRef,
          host,
        };
        const group = inventory.groups.find(({ id }) => id === vm.spread)?.id;
        const body = { server: request, ...(group && { 'os:scheduler_hints': { group } }) };
        return (await send<{ server: Server }>('/servers', body)).server.id;
      };
      // A server that an interrupted plan asked for has no host, and so is in no reading, until it is scheduled.
      const building = await client.list<Server>('compute', '/servers', 'servers', { query: { status: 'BUILD' } });
      const { id, status, fault } = await settled(
        building.find(({ name }) => name === vm.name)?.id ?? (await create()),
      );
      if (status !== 'ACTIVE')
        throw new Error(`Nova left the server ${id} ${status}: ${fault?.message ?? 'no reason'}`);
    },

    async cordon(host, isClosed) {
      const { id, status, disabled_reason } = inventory.services.get(host)!;
      // A service that an operator has disabled stays disabled.
      if (status === 'disabled' && !disabled_reason?.endsWith(' by mapek')) return;
      const body = isClosed ? { status: 'disabled', disabled_reason: DISABLED_REASON } : { status: 'enabled' };
      await send(`/os-services/${id}`, body, 'PUT');
    },
  };
}

/** The flavour that the VM's kind names, or else the first of its size. */
async function findFlavor({ kind, cores, memoryGib }: VmSpec, client: OpenStackClient): Promise<Flavor> {
  const flavors = await client.list<Flavor>('compute', '/flavors/detail', 'flavors', {
    query: { is_public: 'None' },
  });
  const sized = flavors.filter(({ vcpus, ram }) => vcpus === cores && ram === Math.round(1024 * (memoryGib ?? 0)));
  const found = sized.find(({ name }) => name === (kind ?? name));
  if (found) return found;
  const named = flavors.find(({ name }) => name === kind);
  const size = (vcpus: number, gib = 0): string => `${vcpus} vCPU and ${gib} GiB`;
  if (named) {
    throw new InputError(
      `the flavour ${kind} has ${size(named.vcpus, named.ram / 1024)}, not ${size(cores, memoryGib)}`,
    );
  }
  const names = flavors.map(({ name }) => name);
  throw new InputError(
    `there is no flavour ${kind ? `"${kind}"${didYouMean(kind, names)}` : `with ${size(cores, memoryGib)}`}`,
  );
}
