// Queries and deletions of ended jobs, through the library and as whole commands. Every figure is CPU time.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { advise, createController } from 'mapek';
import { fakeBackend } from 'mapek/testing';
import { cpuMs, report, runCommand } from './measure.js';

const OWNERS = 10;
const quotas = { coreHours: 1e9, days: 30, diskGib: 1000 };

const jobOf = (i) => ({
  name: `sample ${i}`,
  application: { name: `tool-${i % 7}`, command: ['run'], parameters: { size: 1 + (i % 50) } },
  resources: [{ name: 'cluster', backend: 'fake', maxRuntimeS: 3600, parameters: { vcpus: 4, memoryGib: 16 } }],
});

async function measure(cwd, count) {
  const script = () => ({ runtimeS: 0.001, peakMemoryGib: 1 + Math.random() / 100 });
  const plugins = [{ name: 'fake', backends: [fakeBackend({ pollS: 0.01, script })] }];
  const controller = await createController({ knowledge: join(cwd, 'k.db'), plugins, quotas });
  writeFileSync(join(cwd, 'mapek.config.mjs'), `export default ${JSON.stringify({ knowledge: 'k.db', quotas })};`);
  const label = (what) => `${count.toLocaleString('en')} jobs: ${what}`;

  const [ids, numbers] = [[], Array(count).keys()];
  const client = async () => {
    for (const i of numbers) {
      ids[i] = (await controller.submit(jobOf(i), { owner: `user-${i % OWNERS}` })).id;
      await controller.wait(ids[i]);
    }
  };
  const fillMs = await cpuMs(() => Promise.all(Array.from({ length: 100 }, client)), 1);
  report(label('run one under a quota, library'), fillMs / count, 'ms');

  async function both(what, library, args, times = 5) {
    report(label(`${what}, library`), await cpuMs(library, times), 'ms');
    report(label(`${what}, command`), runCommand(args, cwd).cpuMs, 'ms');
  }
  await both('search by name', () => controller.jobs({ name: 'sample 77' }), ['jobs', '--name', 'sample 77']);
  await both('totals', () => controller.totals(), ['jobs', '--totals']);
  await both('usage by owner', () => controller.usage({ by: ['owner'] }), ['usage', '--by', 'owner']);
  await both("an owner's quotas", () => controller.quotas('user-1'), ['usage', '--owner', 'user-1']);
  await both('advice from their runs', () => advise(controller.history), ['advise'], 1);
  await both('remove one', (i) => controller.remove(ids[i]), ['remove', ids[9]]);
  const removeEnded = () => controller.removeEnded({ endedBeforeS: Date.now() / 1000, owner: 'user-1' });
  await both('remove a tenth', removeEnded, ['remove', '--older-than', '0', '--owner', 'user-2'], 1);
  await both('erase an owner of a tenth', () => controller.erase('user-3'), ['remove', '--erase', 'user-4'], 1);
  await controller.close();
}

for (const count of [1000, 10_000]) {
  const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
  await measure(folder, count).finally(() => rmSync(folder, { recursive: true }));
}
