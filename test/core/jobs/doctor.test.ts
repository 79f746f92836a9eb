import { expect, test } from 'vitest';
import { mapek } from '../../support/cli.js';
import { jobOf, World } from '../../support/loop.js';
import { scratch } from '../../support/scratch.js';

test('the doctor names a missing cap, machines that outlive their jobs and those of others, and removes none', async () => {
  const world = await World.forTest({ backend: { rents: true }, spendingCap: 100 });
  const [{ token }] = (await world.finish({ resource: { parameters: { pricePerHour: 1 } } })).attempts;
  const controller = await world.restart({ spendingCap: undefined, adopt: false });
  world.backend.held.add(token).add('foreign');
  expect((await controller.doctor()).filter(({ backend }) => backend === 'fake').slice(1)).toMatchObject([
    { ok: false, what: `machines outlive their jobs: machine-of-${token}` },
    { ok: true, what: 'machines of another knowledge base: machine-of-foreign' },
    { ok: false, fix: 'set spendingCap in the config' },
  ]);
  expect(world.backend.held.size).toBe(2);
});

test('a backend whose check throws is one finding among the others', async () => {
  const world = await World.forTest();
  world.backend.doctor = () => {
    throw new Error('no route to host');
  };
  expect(await (await world.restart()).doctor()).toMatchObject([
    { backend: 'local', ok: true },
    { backend: 'fake', ok: false, what: 'no route to host' },
  ]);
});

test('mapek doctor says what to fix, and fails if there is anything', async () => {
  const resources = [
    { name: 'here', backend: 'local', options: { linkInput: true } },
    { name: 'cluster', backend: 'slurm' },
  ];
  const cwd = scratch({ 'job.json': jobOf({ resources }) });
  expect(await mapek(['doctor', '--json'], { cwd })).toMatchObject({ code: 0, json: { ok: true } });
  const { code, stdout } = await mapek(['doctor', 'job.json'], { cwd });
  expect(code).toBe(1);
  expect(stdout).toMatch(/FAIL {2}local: the resource here: .*linkInput.*\n +fix: /);
  expect(stdout).toContain(
    'FAIL  slurm: the backend "slurm" of cluster is not among the plugins\n      fix: add its plugin',
  );
});
