import { createApi, listen } from 'mapek/http';
import { expect, onTestFinished, test } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { CREDENTIALS, nap, served, shout, solver, watchedHall } from '../support/served.js';
import { downloadOf, overflowOf, PHONE, screenshot, tabTo, visit } from './browser.js';
import { button, chart, dashboard, link } from './dashboard.js';

const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';

/** A month of the solver's runs by Amdahl's law, each stored with the estimate that the runs before it gave. */
async function withHistory(api) {
  const server = await served({ applications: [solver, shout, nap], api });
  const { controller } = server;
  const random = seededRandom(1);
  for (let day = 0; day < 30; day++) {
    const [cells, nodes] = [30 + Math.floor(30 * random()), 1 + Math.floor(12 * random())];
    const [resource, speed] = day % 2 ? ['cloud', 1.7] : ['cluster', 1];
    const job = { ...solver.job, application: { name: 'solver', parameters: { cells } } };
    const {
      runtimeS: expected,
      configuration,
      guess,
    } = await controller.predict(job, { resource, parameters: { nodes } });
    const runtimeS = (cells * (25 + 300 / nodes) * (0.9 + 0.2 * random())) / speed;
    const estimate = guess ? undefined : { runtimeS: expected, utility: 1 };
    const endedAtS = Date.now() / 1000 - (30 - day) * 86_400;
    const run = { key: `${day}`, application: 'solver', status: 'succeeded', ...configuration };
    await controller.history.append([{ ...run, runtimeS, endedAtS, estimate }]);
  }
  return server;
}

test('by keyboard alone, one signs in, plans, runs, cancels and downloads', async () => {
  const { url, operator } = await served({ applications: [nap, shout] });
  await operator.run({ application: 'shout', name: 'earlier', files: { texts: await operator.file('a.txt', 'keys') } });
  const page = await visit(url);
  page.on('dialog', (dialog) => dialog.accept());
  const { keyboard } = page;
  const press = (locator) => tabTo(locator).then(() => keyboard.press('Enter'));

  await page.getByLabel('Token').waitFor();
  await keyboard.type('wrong\n');
  await page.getByText('the token is not valid').waitFor();
  await screenshot(page, 'sign-in');
  await keyboard.press('Control+A');
  await keyboard.type(`${CREDENTIALS.token}\n`);

  await press(link(page, 'Plan'));
  await tabTo(page.getByLabel('seconds'));
  await keyboard.type('60\n');
  await press(button(page, 'Run on here'));
  await page.getByText('running', { exact: true }).waitFor();
  await press(button(page, 'Cancel job'));
  await page.getByText('cancelled', { exact: true }).first().waitFor();

  await press(link(page, 'Jobs'));
  await tabTo(link(page, 'earlier'));
  await operator.post('/v1/jobs', { application: 'nap', name: 'newcomer' });
  await link(page, 'newcomer').waitFor();
  // The list has changed, and the focus has stayed.
  await keyboard.press('Enter');
  const saved = await downloadOf(page, () => press(button(page, 'Download loud.txt')));
  expect(saved).toEqual({ name: 'loud.txt', text: 'KEYS' });
});

test("markup in a job's name, owner, file and log stays text", async () => {
  const { url, operator } = await served({
    applications: [{ ...shout, values: { label: { type: 'text', pattern: '.*' } } }],
  });
  const page = await dashboard(url);
  await link(page, 'Plan').click();
  await page.getByLabel('texts').setInputFiles({ name: '<b>a.txt', mimeType: 'text/plain', buffer: Buffer.from('a') });
  for (const field of ['label', 'Job name']) await page.getByLabel(field).fill(MARKUP);
  await button(page, 'Plan').click();
  await button(page, 'Run on here').click();
  await page.getByRole('heading', { name: MARKUP }).waitFor();
  await page.getByRole('region', { name: 'Standard output' }).getByText(`${MARKUP} uploads/texts/<b>a.txt`).waitFor();
  await button(page, 'Download loud.txt').waitFor();
  expect(await page.locator('main img, main b').count()).toBe(0);
  await screenshot(page, 'job');

  const headers = { 'mapek-owner': MARKUP };
  const upload = (await operator.send('/v1/uploads', { method: 'POST', body: 'a', headers })).body.id;
  const request = { application: 'shout', values: { label: 'a' }, files: { texts: { name: 'a.txt', upload } } };
  await operator.post('/v1/jobs', request, headers);
  await link(page, 'Jobs').click();
  await expect.poll(() => page.getByText(MARKUP, { exact: true }).count(), { timeout: 20_000 }).toBe(2);
  expect(await page.locator('main img, main b').count()).toBe(0);
});

test.each([
  ['desktop', {}],
  ['phone', { ...PHONE, colorScheme: 'dark' }],
])('on a %s, each page draws its figures and fits the screen', async (device, options) => {
  const { site, driver } = await watchedHall();
  const { url, ada, bob } = await withHistory({ site });
  await ada.run({ application: 'shout', name: 'Field notes', files: { texts: await ada.file('a.txt', 'a') } });
  await bob.post('/v1/jobs', { application: 'nap', name: `wing_${'0123456789'.repeat(6)}`, values: { seconds: 60 } });
  const page = await dashboard(url, undefined, options);
  expect(page.url()).not.toContain('token');
  async function check(name, sign) {
    await sign.waitFor();
    await screenshot(page, `${name}-${device}`);
    expect(await overflowOf(page), name).toEqual([]);
  }

  await check('jobs', page.getByRole('cell', { name: 'running', exact: true }));
  await link(page, 'Field notes').click();
  await check('job', button(page, 'Download loud.txt'));

  await link(page, 'Plan').click();
  await button(page, 'Plan').click();
  await check('plan', chart(page, 'time and cost'));
  const { body: plan } = await ada.post('/v1/plans', { application: 'solver', top: 40 });
  expect(await chart(page, 'time and cost').locator('[aria-label=dot]').first().locator('circle').count()).toBe(24);
  expect(await page.getByRole('listitem').allTextContents()).toEqual([...plan.reasons, expect.stringContaining('384')]);

  for (const label of ['Deadline', 'Budget']) await page.getByLabel(label).fill('1000');
  await button(page, 'Dry run').click();
  await check('dry-run', chart(page, 'distribution'));
  await page
    .getByRole('cell', { name: /% in time .*% in budget/ })
    .first()
    .waitFor();
  expect(await chart(page, 'distribution').locator('rect').count()).toBeGreaterThan(10);

  await link(page, 'History').click();
  await check('history', chart(page, 'Estimated and measured'));
  const { text } = await downloadOf(page, () => button(page, 'Export CSV').click());
  expect(text.trim().split('\n')).toHaveLength(32);

  await link(page, 'Advice').click();
  await check('advice', page.getByRole('region', { name: 'Advice for solver' }));

  await link(page, 'Usage').click();
  await check('usage', page.getByRole('region', { name: 'Usage' }));

  await link(page, 'Site').click();
  await page.getByText('Nothing has been recommended yet').waitFor();
  driver.fail('node-7');
  await button(page, 'Recommend now').click();
  await page.getByRole('listitem').filter({ hasText: 'node-7' }).getByText('unavailable').waitFor();
  await check('site', page.getByRole('region', { name: 'Steps' }));
  const [{ steps }] = await site.plans();
  expect(await page.getByRole('row').count()).toBe(1 + steps.length);
  expect(await page.getByRole('listitem').count()).toBe(8);
});

test('each page says so when it is empty', async () => {
  const page = await dashboard((await served({ applications: [] })).url);
  const words = {
    Jobs: 'No jobs yet',
    Plan: 'The catalogue is empty',
    History: 'No runs yet',
    Advice: 'No runs to advise on',
    Usage: 'Nothing was used',
    Site: 'No site is watched',
  };
  for (const [name, heading] of Object.entries(words)) {
    await link(page, name).click();
    await page.getByRole('heading', { name: heading }).waitFor();
    expect(await page.getByRole('alert').count()).toBe(0);
  }
  await screenshot(page, 'empty');
});

test('when the server is away the page says so, keeps what it has, and catches up by itself', async () => {
  const { url, listener, catalogue, ada } = await served();
  await ada.run({ application: 'nap', name: 'before' });
  const page = await dashboard(url);
  await link(page, 'before').waitFor();

  await listener.close();
  await page.getByRole('alert').getByText('The server cannot be reached').waitFor();
  expect(await link(page, 'before').isVisible()).toBe(true);
  await screenshot(page, 'disconnected');

  await catalogue.as('ada').submit({ application: 'nap', name: 'meanwhile' });
  const next = await listen(createApi(catalogue, CREDENTIALS), { port: Number(new URL(url).port) });
  onTestFinished(() => next.close());
  await link(page, 'meanwhile').waitFor();
  await page.getByRole('status').getByText('live').waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});

test("the longest names break no page's layout on a phone", async () => {
  const long = `<b>${'name0123456789'.repeat(12)}`;
  const entry = {
    title: long,
    description: long,
    job: {
      application: { name: long, command: ['true'] },
      resources: [{ name: long, backend: 'local', parameters: { block: { min: 1, max: 2 } } }],
    },
    values: { label: { title: long, description: long, type: 'text', pattern: '.*', default: long } },
  };
  const { url } = await served({ applications: [entry], api: { tokens: { [long]: 'long' } }, quotas: { diskGib: 1 } });
  const page = await visit(`${url}/#token=long`, PHONE);
  const steps = [
    [link(page, 'Plan'), page.getByLabel('Job name')],
    [button(page, 'Plan'), page.getByRole('region', { name: 'Candidates' })],
    [button(page, 'Dry run'), chart(page, 'distribution')],
    [page.getByRole('button', { name: 'Run on' }).first(), link(page, 'Run again')],
    [link(page, 'Jobs'), page.getByRole('region', { name: 'Jobs' })],
    [link(page, 'History'), page.getByRole('region', { name: 'Runs' })],
    [link(page, 'Advice'), page.getByRole('region', { name: 'Advice' })],
    [link(page, 'Usage'), page.getByRole('region', { name: 'Usage' })],
  ];
  for (const [i, [control, sign]] of steps.entries()) {
    await control.click();
    await sign.waitFor();
    await screenshot(page, `long-names-${i}`);
    expect(await overflowOf(page), `${sign}`).toEqual([]);
  }
});
