import { fakeBackend } from 'mapek/testing';
import { expect, test } from 'vitest';
import { served } from '../support/served.js';
import { downloadOf, screenshot } from './browser.js';
import { button, dashboard, link, PATIENTLY, tiles } from './dashboard.js';

test('usage and quotas are shown; a deleted job still counts, and an erased owner does not', async () => {
  const backend = fakeBackend({ pollS: 0.1, script: () => ({ runtimeS: 0.36 }) });
  const job = {
    application: { name: 'wide', command: ['true'] },
    resources: [{ name: 'far', backend: 'fake', parameters: { vcpus: 100 } }],
  };
  const quotas = { coreHours: 1000, days: 30, diskGib: 1 };
  const { url, ada, bob } = await served({
    applications: [{ job }],
    plugins: [{ name: 'fake', backends: [backend] }],
    quotas,
  });
  const [{ id }] = await Promise.all([ada, ada, bob].map((client) => client.run({ application: 'wide' })));
  const page = await dashboard(url, `jobs?id=${id}`);
  await button(page, 'Delete job').click();
  await page.getByRole('heading', { name: '2 jobs' }).waitFor();

  await link(page, 'Usage').click();
  await expect.poll(() => tiles(page), PATIENTLY).toMatchObject({ 'Core-hours': '0.03', Attempts: '3' });
  const { text } = await downloadOf(page, () => button(page, 'Export CSV').click());
  expect(text).toMatch(/\nada,2,.*\nbob,1,/s);

  await link(page, 'ada').click();
  const quota = page.getByRole('row', { name: 'Core-hours, over 30 days' }).getByRole('cell');
  await expect.poll(async () => (await quota.allTextContents()).slice(1, 3), PATIENTLY).toEqual(['0.02', '1,000']);
  await screenshot(page, 'usage');
  await button(page, 'Erase owner').click();
  await page.getByText('Nothing was used').waitFor();
});
