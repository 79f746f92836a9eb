import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { downloadOf, visit } from '../../browser/browser.js';
import { button, link, text } from '../../browser/dashboard.js';
import { clientOf, startServer } from '../../support/http.js';
import { scratch } from '../../support/scratch.js';
import { unreachableConf } from './unreachable.js';

const example = (file) => fileURLToPath(new URL(`../../../examples/portal/${file}`, import.meta.url));

async function startPortal(env) {
  const options = { cwd: scratch(), env: { ...process.env, PORT: '0', ...env } };
  const portal = await startServer([example('main.js'), example('slurm.config.js')], options);
  onTestFinished(() => portal.stop());
  return portal;
}

test('the portal example runs on Slurm by its config alone', async () => {
  const portal = await startPortal();
  const cookie = (await fetch(portal.url)).headers.get('set-cookie').split(';')[0];
  const visitor = clientOf(`${portal.url}/mapek`, { cookie });

  const texts = [await visitor.file('a.txt', 'One more time.'), await visitor.file('b.txt', 'One more.')];
  const configuration = { resource: 'cluster', parameters: { splits: 2 } };
  const job = await visitor.run({ application: 'phrases', files: { texts }, configuration });
  expect(job).toMatchObject({ status: 'succeeded', attempts: [{ backend: 'slurm' }, { kind: 'merge' }] });
  expect((await visitor.get(`/v1/jobs/${job.id}/outputs/phrases.csv`)).body).toBe(
    'phrase,count\none more,2\nmore time,1\n',
  );
});

test("the portal's page follows a job on Slurm, also through a time when Slurm cannot be reached", async () => {
  const folder = scratch();
  const [conf, pause, preload] = ['slurm.conf', 'pause', 'pause.cjs'].map((name) => join(folder, name));
  const reachable = readFileSync(process.env.SLURM_CONF, 'utf8');
  writeFileSync(conf, reachable);
  // Jobs inherit this preload, so they last for as long as the file `pause` exists.
  const wait = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100)';
  writeFileSync(preload, `while (require('fs').existsSync(${JSON.stringify(pause)})) ${wait};`);
  const portal = await startPortal({ SLURM_CONF: conf, NODE_OPTIONS: `--require ${JSON.stringify(preload)}` });
  await expect.poll(() => portal.stdout + portal.stderr, { timeout: 120_000 }).toContain('Estimates are ready');
  writeFileSync(pause, '');

  const page = await visit(portal.url);
  page.setDefaultTimeout(120_000);
  await page.getByLabel('Texts').setInputFiles(text('a.txt', 'One more.'));
  await button(page, 'Estimate').click();
  await button(page, 'Run cheap').click();
  const job = page.getByRole('listitem');
  await job.getByText('running').waitFor();

  writeFileSync(conf, unreachableConf());
  await job.getByText('the cluster cannot be reached').waitFor();
  expect(await job.locator('.status').textContent()).toBe('running');

  writeFileSync(conf, reachable);
  rmSync(pause);
  await job.getByText('succeeded').waitFor();
  expect((await downloadOf(page, () => link(page, 'Download').click())).text).toBe('phrase,count\none more,1\n');
});
