import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { slurm } from 'mapek/slurm';
import { expect, test } from 'vitest';
import { CLI, mapek } from '../../support/cli.js';
import { checkCycle, controllerIn, outputOf, STUDY_FILES } from '../../support/cluster-cycle.js';
import { buildRanks, numbers } from '../../support/mpi.js';
import { scratch } from '../../support/scratch.js';
import { ssh } from '../../support/ssh.js';

const options = { ssh, pollS: 0.5 };
const cluster = { name: 'cluster', backend: 'slurm' };

test('a study is planned, run and learnt', async () => {
  const folder = scratch(STUDY_FILES);
  await checkCycle(await controllerIn(folder, [slurm(options)]), folder, cluster);
});

test('an MPI program runs on three nodes, with its files staged in and its result brought back', async () => {
  const directory = scratch({ numbers });
  buildRanks(directory);
  const controller = await controllerIn(directory, [slurm(options)]);
  const { id } = await controller.submit({
    directory,
    application: {
      name: 'sum',
      launch: 'mpi',
      command: ['./ranks', '${numbers}', 'sum'],
      inputs: { program: 'ranks', numbers: 'numbers' },
      outputs: ['sum'],
    },
    resources: [{ ...cluster, parameters: { nodes: 3, vcpus: 2 } }],
  });
  expect(outputOf(await controller.wait(id), 'sum')).toBe('500500 from 6 ranks\n');
  expect(new Set((await controller.logs(id)).match(/^node\d$/gm)).size).toBe(3);
});

test('a job that hits its time limit is planned again, and finishes from its kept folder', async () => {
  const controller = await controllerIn(scratch(), [slurm(options)]);
  const { id } = await controller.submit({
    application: {
      name: 'stints',
      command: ['sh', '-c', 'echo first >state; sleep 600'],
      resumeCommand: ['sh', '-c', 'echo second >>state'],
      outputs: ['state'],
    },
    resources: [{ ...cluster, maxRuntimeS: 4 }],
  });
  const job = await controller.wait(id);
  expect(job.attempts.map(({ end }) => end)).toEqual(['timeout', 'succeeded']);
  expect(outputOf(job, 'state')).toBe('first\nsecond\n');
});

test('a job that hits its time limit is planned again with more cores, and finishes', async () => {
  const controller = await controllerIn(scratch(), [slurm(options)]);
  const { id } = await controller.submit({
    application: { name: 'slow alone', command: ['sh', '-c', '[ $SLURM_CPUS_PER_TASK -gt 1 ] || sleep 600'] },
    resources: [
      { ...cluster, maxRuntimeS: 4, parameters: { vcpus: { values: [1, 4] }, pricePerHour: { formula: 'vcpus ^ 3' } } },
    ],
    utility: { cost: 1 },
  });
  const { attempts } = await controller.wait(id);
  expect(attempts.map(({ end, configuration }) => [end, configuration.parameters.vcpus])).toEqual([
    ['timeout', 1],
    ['succeeded', 4],
  ]);
});

test('a controller that is killed and restarted adopts its job, and keeps no credential', async () => {
  const folder = scratch();
  const plugin = new URL('../../../dist/slurm.js', import.meta.url);
  const config = `import { slurm } from '${plugin}'; export default { leaseS: 2, plugins: [slurm(${JSON.stringify(options)})] };`;
  const command = ['sh', '-c', 'env; until [ -e "$0" ]; do sleep 0.2; done; echo ran >>"$0"', join(folder, 'go')];
  writeFileSync(join(folder, 'config.mjs'), config);
  writeFileSync(
    join(folder, 'job.json'),
    JSON.stringify({ application: { name: 'patient', command }, resources: [cluster] }),
  );
  const common = ['--config', 'config.mjs', '--knowledge', 'knowledge.db', '--json'];
  const env = { ...process.env, PGPASSWORD: 'hunter2' };
  const first = spawn(process.execPath, [CLI, 'run', 'job.json', ...common], { cwd: folder, env, stdio: 'ignore' });
  const running = () => execFileSync('squeue', ['--noheader', '--states=running', '--format=%j']).toString().trim();
  await expect.poll(running, { timeout: 60_000, interval: 200 }).toMatch(/^mapek-/);
  const [token] = running().split('.');
  first.kill('SIGKILL');
  await once(first, 'exit');

  writeFileSync(join(folder, 'go'), '');
  const controller = await controllerIn(folder, [slurm(options)]);
  const job = await controller.wait((await controller.jobs())[0].id);
  expect(job).toMatchObject({ status: 'succeeded', attempts: [{ token }] });
  expect(readFileSync(join(folder, 'go'), 'utf8')).toBe('ran\n');
  expect(await controller.logs(job.id)).toContain('SLURM_JOB_ID');

  const doctor = await mapek(['doctor', 'job.json', ...common], { cwd: folder, env });
  expect(doctor.stdout).toContain('takes jobs of up to 4 nodes');
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const written = [
    doctor.stdout,
    doctor.stderr,
    ...files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')),
  ];
  const key = readFileSync(ssh.identityFile, 'utf8').split('\n')[4];
  expect(written.filter((text) => text.includes('hunter2') || text.includes(key))).toEqual([]);
});
