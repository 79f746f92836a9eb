import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { slurm } from 'mapek/slurm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { button, dashboard, link } from '../../browser/dashboard.js';
import { served } from '../../support/served.js';
import { unreachableConf } from './unreachable.js';

test("a job's page follows a job on Slurm, also through a time when Slurm cannot be reached", async () => {
  const application = { name: 'ticker', command: ['sh', '-c', 'echo started; sleep 600'] };
  const resources = [{ name: 'cluster', backend: 'slurm', parameters: { vcpus: 1, memoryGib: 1 } }];
  const { url, folder } = await served({
    applications: [{ job: { application, resources } }],
    plugins: [slurm({ pollS: 1 })],
  });
  const page = await dashboard(url, 'plan');
  page.setDefaultTimeout(120_000);
  await button(page, 'Plan').click();
  await button(page, 'Run on cluster').click();
  await page.getByText('running', { exact: true }).waitFor();
  const log = page.getByRole('region', { name: 'Standard output' });
  await log.getByText('started').waitFor();

  writeFileSync(join(folder, 'slurm.conf'), unreachableConf());
  vi.stubEnv('SLURM_CONF', join(folder, 'slurm.conf'));
  onTestFinished(() => vi.unstubAllEnvs());
  const notice = page.getByText('the backend cannot be reached, so this is the last known state');
  await notice.waitFor();
  expect(await log.textContent()).toBe('started\n');

  vi.unstubAllEnvs();
  await notice.waitFor({ state: 'hidden' });
  await button(page, 'Cancel job').click();
  await link(page, 'Run again').waitFor();
  expect(await page.getByRole('region', { name: 'Requested and used' }).textContent()).toContain('Memory1 GiB');
});
