import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { virtualClusters } from 'mapek/cloud';
import { localHost } from 'mapek/kit';
import { z } from 'zod';
import { scratch } from '../../../support/scratch.js';

const TYPES = [
  { id: 'gpu', name: 'gpu', vcpus: 4, memoryGib: 16, gpus: 1 },
  { id: 'large', name: 'large', vcpus: 8, memoryGib: 16, gpus: 0 },
  { id: 'small', name: 'small', vcpus: 2, memoryGib: 4, gpus: 0 },
];

/** A cloud whose machines are folders of this host. `before` and `after` hooks make its calls fail. */
export function fakeCloud() {
  const disks = scratch();
  const cloud = {
    nowS: 1e9,
    machines: [],
    calls: { types: 0, launch: 0, list: 0, terminate: 0 },
    before: {},
    after: {},
    types: TYPES,
    /** What a new machine starts as. */
    birth: () => ({}),
    live: () => cloud.machines.filter(({ state }) => state !== 'gone'),
    create: (options = {}) => virtualClusters(provider, { name: 'cloud', clock, connect, ...options }),
  };
  const clock = { nowS: () => cloud.nowS };

  const effects = {
    types: () => cloud.types,
    launch: ({ token, count, type, userData }) =>
      Array.from({ length: count }, (_, i) => {
        const id = `m${String(cloud.machines.length).padStart(4, '0')}`;
        cloud.machines.push({ id, token, type, userData, state: 'running', privateAddress: id, ...cloud.birth(i) });
        return id;
      }),
    list: () =>
      cloud.machines.filter(({ listedAtS = 0 }) => listedAtS <= cloud.nowS).map((machine) => ({ ...machine })),
    terminate: (ids) => cloud.machines.forEach((machine) => ids.includes(machine.id) && (machine.state = 'gone')),
  };
  const provider = {
    site: z.strictObject({}),
    graceS: 300,
    accessFix: '',
    offer: async () => ({}),
    doctor: async () => [],
  };
  for (const [name, effect] of Object.entries(effects)) {
    provider[name] = async (argument) => {
      cloud.calls[name]++;
      await cloud.before[name]?.();
      const result = effect(argument);
      await cloud.after[name]?.();
      return result;
    };
  }

  function connect({ host: name }) {
    const home = join(disks, name);
    const machine = cloud.machines.find(({ id }) => id === name);
    async function run(command, options) {
      if (machine.state !== 'running' || machine.isDeaf) throw new Error(`ssh to ${name} failed`);
      if (command.includes('/proc/vmstat')) return { code: machine.hasKilled ? 0 : 1, stdout: '', stderr: '' };
      if (command.join().includes('cloud-init')) return { code: machine.isBooting ? 1 : 0, stdout: '', stderr: '' };
      if (machine.isFull && options?.input) return { code: 2, stdout: '', stderr: 'No space left on device' };
      if (machine.hasNoTar && options?.output) return { code: 1, stdout: '', stderr: 'tar: bad option' };
      mkdirSync(home, { recursive: true });
      return localHost({ HOME: home }).run(['sh', '-c', 'cd && exec "$@"', 'sh', ...command], options);
    }
    return { name, run, close: async () => {} };
  }

  return cloud;
}

/** A hook that throws the first `times` that it is called. */
export const failing =
  (times, error = new Error('no answer')) =>
  () => {
    if (times-- > 0) throw error;
  };
