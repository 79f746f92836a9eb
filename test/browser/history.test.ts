import { advise, backtest } from 'mapek';
import { formatPercent } from 'mapek/plugin';
import { expect, test } from 'vitest';
import { served } from '../support/served.js';
import { screenshot } from './browser.js';
import { chart, dashboard, PATIENTLY, tiles } from './dashboard.js';

/** Runs from 2017 with no stored estimate, as an import gives. The older ones of each application are much noisier. */
const imported = (application, count, firstS) =>
  Array.from({ length: count }, (_, i) => ({
    key: `${application}-${i}`,
    application,
    resource: 'cluster',
    parameters: { nodes: 1, cells: 40 },
    status: 'succeeded',
    runtimeS: i < count / 2 ? 100 * 4 ** Math.sin(i) : 100,
    endedAtS: firstS + i,
  }));

test('imported runs are listed with their year and inputs, and scored as a whole, as backtest does', async () => {
  const { url, controller } = await served();
  await controller.history.append([...imported('early', 3, 1.49e9), ...imported('late', 250, 1.5e9)]);
  const page = await dashboard(url, 'history');
  await page.getByRole('heading', { name: 'Runs (253)' }).waitFor();
  const picker = page.getByRole('combobox', { name: 'Application' });
  expect(await picker.getByRole('option').allTextContents()).toEqual(['All', 'early', 'late']);
  expect(await page.locator('tbody tr').first().textContent()).toMatch(/cells 40.*2017/);

  const { overall } = await backtest(controller, { application: 'late' });
  await expect
    .poll(() => tiles(page), PATIENTLY)
    .toEqual({
      'Runs estimated': '249',
      'Median error': formatPercent(overall.medianError),
      'Inside the 90% interval': formatPercent(overall.coverage),
    });
  await chart(page, 'Estimated and measured').waitFor();
  await screenshot(page, 'history-imported');

  await picker.selectOption('early');
  await expect.poll(() => tiles(page), PATIENTLY).toMatchObject({ 'Runs estimated': '2' });
  await page.getByRole('combobox', { name: 'Status' }).selectOption('timeout');
  await page.getByText('No run matches').waitFor();
});

test("each application's advice is shown beside what it requested and used", async () => {
  const { url, controller } = await served();
  const runs = imported('aligner', 60, 1.5e9).map((run, i) => ({
    ...run,
    endedAtS: 1.5e9 + 1000 * i,
    runtimeS: 600,
    peakMemoryGib: 2,
    parameters: { vcpus: 1, memoryGib: 32 },
  }));
  await controller.history.append(runs);
  const [{ advised }] = (await advise(controller.history)).applications;
  const page = await dashboard(url, 'advice');
  const cells = page
    .getByRole('region', { name: 'Advice for aligner' })
    .getByRole('row', { name: 'Memory' })
    .getByRole('cell');
  await expect
    .poll(() => cells.allTextContents(), PATIENTLY)
    .toEqual(['Memory', '32 GiB', '2 GiB', `${advised.memoryGib.toFixed(1)} GiB`]);
  await screenshot(page, 'advice');
});
