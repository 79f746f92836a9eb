import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { slurm } from 'mapek/slurm';
import { expect, test, vi } from 'vitest';
import { controllerIn } from '../../support/cluster-cycle.js';
import { scratch } from '../../support/scratch.js';

const RUNTIME_S = 12;
/** Slurm counts whole seconds, and includes the time that it takes to start and stop a job. */
const MAX_DIFFERENCE_S = 3;

/** What sacct says that each of an owner's jobs, or each task of an array, was allocated and for how long. */
function recordsFor(owner) {
  const text = execFileSync('sacct', ['-XnP', '--format=JobName,ElapsedRaw,AllocTRES']).toString();
  const rows = text.split('\n').map((line) => line.split('|'));
  return rows
    .filter(([name]) => name.endsWith(`.${owner}`))
    .map(([, elapsed, granted]) => {
      const [, memory, unit] = /\bmem=([\d.]+)([MG])/.exec(granted);
      const coreHours = Number(/\bcpu=(\d+)/.exec(granted)[1]) / 3600;
      return {
        elapsedS: Number(elapsed),
        perSecond: { coreHours, gibHours: memory / (unit === 'M' ? 1024 : 1) / 3600 },
      };
    });
}

const wait = `sleep ${RUNTIME_S}`;

const CASES = [
  ['plain', 'succeeded', { script: wait, parameters: { vcpus: 2 } }],
  ['fraction', 'succeeded', { script: wait, parameters: { vcpus: 0.5 } }],
  ['exclusive', 'succeeded', { script: wait, options: { exclusive: true } }],
  ['mpi', 'succeeded', { script: wait, launch: 'mpi', parameters: { nodes: 2, vcpus: 2 } }],
  ['study', 'succeeded', { script: wait, inputs: { files: '*.txt' }, split: { over: 'files', parts: 3 } }],
  ['failing', 'failed', { script: `${wait}; exit 3` }],
  ['cancelling', 'cancelled', { script: 'touch "$0"; sleep 600', options: { exclusive: true } }],
];

test('usage agrees with sacct, however a job is laid out and however it ends', async () => {
  const directory = scratch({ 'a.txt': '', 'b.txt': '', 'c.txt': '' });
  const controller = await controllerIn(directory, [slurm({ pollS: 0.5 })]);
  await Promise.all(CASES.map((each) => compareUsage(controller, directory, each)));
});

async function compareUsage(controller, directory, [owner, status, given]) {
  const { script, parameters, options, ...application } = given;
  const job = {
    directory,
    application: { name: 'usage', command: ['sh', '-c', script, `${directory}/started`], ...application },
    resources: [{ name: 'cluster', backend: 'slurm', options, parameters: { memoryGib: 2, ...parameters } }],
  };
  const { id } = await controller.submit(job, { owner });
  if (status === 'cancelled') {
    while (!existsSync(`${directory}/started`)) await sleep(200);
    await sleep(RUNTIME_S * 1000);
    await controller.cancel(id);
  }
  expect(await controller.wait(id)).toMatchObject({ status });

  const [usage, records] = [await controller.usage({ owner }), recordsFor(owner)];
  expect(records).toHaveLength(application.split?.parts ?? 1);
  for (const measure of ['coreHours', 'gibHours']) {
    const total = (extraS) =>
      records.reduce((sum, { elapsedS, perSecond }) => sum + (elapsedS + extraS) * perSecond[measure], 0);
    expect(usage[measure], `${measure} of ${owner}`).toBeGreaterThan(total(-MAX_DIFFERENCE_S));
    expect(usage[measure], `${measure} of ${owner}`).toBeLessThan(total(1));
  }
}

test('in an exclusive partition, a quota reserves the whole node for a job of one core', async () => {
  const controller = await controllerIn(scratch(), [slurm({ pollS: 0.5 })], { quotas: { coreHours: 1000 } });
  const reservedIn = async (partition) => {
    const resource = {
      name: 'cluster',
      backend: 'slurm',
      maxRuntimeS: 3600,
      options: { partition },
      parameters: { vcpus: 1 },
    };
    const job = { application: { name: 'sleeper', command: ['sleep', '600'] }, resources: [resource] };
    const { id } = await controller.submit(job, { owner: partition });
    await vi.waitFor(async () => expect((await controller.job(id)).status).toBe('running'), { timeout: 30_000 });
    const [{ reserved }] = await controller.quotas(partition);
    const allocated = Number(execFileSync('squeue', ['-h', '-p', partition, '-o', '%C']));
    await controller.cancel(id);
    await controller.wait(id);
    return { reserved, allocated };
  };
  const whole = await reservedIn('whole');
  expect(whole.allocated).toBeGreaterThan(1);
  expect(whole.reserved).toBe(whole.allocated);
  expect(await reservedIn('batch')).toEqual({ reserved: 1, allocated: 1 });
});
