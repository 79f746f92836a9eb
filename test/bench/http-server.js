// The config that http.bench.js gives to `mapek serve`. SCALE multiplies each size.
import { local } from 'mapek';
import { simulatedSite } from 'mapek/site';
import { fakeBackend } from 'mapek/testing';

const scale = Number(process.env.SCALE ?? 1);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

/** Runs as real processes, and has 200 configurations at scale 1. */
const solver = {
  application: { name: 'solver', command: ['sleep', '0.5'], parameters: { block: { min: 1, max: 10 * scale } } },
  resources: [{ name: 'here', backend: 'local', parameters: { vcpus: { min: 1, max: 20 } } }],
};
const copier = {
  application: { name: 'copier', command: ['sh', '-c', 'cat "$@" | tee copy', 'sh', '${data}'], outputs: ['copy'] },
  resources: [{ name: 'here', backend: 'local' }],
};
/** Stays in a fake backend's queue. */
const idler = { application: { name: 'idler', command: ['true'] }, resources: [{ name: 'far', backend: 'fake' }] };

const chain = {
  name: 'chain',
  resources: idler.resources,
  steps: Object.fromEntries(
    times(10 * scale, (i) => [`s${i}`, { application: idler.application, after: i ? [`s${i - 1}`] : [] }]),
  ),
};

const hall = {
  hosts: [{ name: 'host', count: 100 * scale, cores: 32, memoryGib: 128, watts: [120, 280] }],
  vms: times(100 * scale, (i) => ({
    name: `vm${i}`,
    host: `host-${i}`,
    count: 1 + (i % 7),
    cores: 2 + (i % 3),
    load: 0.5,
  })),
};

// The benchmark asks for these between its rounds.
process.on('message', (question) => {
  if (question === 'memory') globalThis.gc();
  const { user, system } = process.cpuUsage();
  process.send({ ...process.memoryUsage(), cpuMs: (user + system) / 1000 });
});
process.channel?.unref();

export default {
  plugins: [local({ vcpus: 1000 }), { name: 'fake', backends: [fakeBackend({ script: () => ({ runtimeS: 300 }) })] }],
  catalogue: {
    applications: [
      { job: solver, values: { cells: { type: 'integer', min: 1 } } },
      { job: copier, files: { data: { many: true } } },
      { job: chain },
      ...times(10 * scale, (i) => ({ name: `idler-${i}`, job: idler })),
    ],
  },
  // Only this owner has one, so that the other figures are without it.
  quotas: (owner) => (owner === 'ada' ? { coreHours: 1e9, days: 30, diskGib: 1000 } : []),
  site: { driver: simulatedSite(hall) },
  serve: { requestsPerS: 1e6, mostStreams: 1000 },
};
