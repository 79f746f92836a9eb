import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { local } from 'mapek';
import { expect, test } from 'vitest';
import { nap, served, shout, solver } from '../support/served.js';
import { screenshot } from './browser.js';
import { button, chart, dashboard, link, text } from './dashboard.js';

const log = (page) => page.getByRole('region', { name: 'Standard output' });

test('any edit withdraws the plan, and what runs is what the form holds', async () => {
  const page = await dashboard((await served()).url, 'plan');
  const edits = [
    () => page.getByLabel('texts').setInputFiles(text('new.txt', 'b')),
    () => page.getByLabel('label', { exact: true }).fill('second'),
    () => page.getByLabel('Job name').fill('renamed'),
  ];
  await page.getByLabel('texts').setInputFiles(text('old.txt', 'a'));
  await page.getByLabel('Priority').fill('3');
  for (const edit of edits) {
    await button(page, 'Plan').click();
    await button(page, 'Run on here').waitFor();
    await edit();
    await page.getByText('The form has changed').waitFor();
    expect(await button(page, 'Run on here').count()).toBe(0);
  }
  await button(page, 'Dry run').click();
  await button(page, 'Run on here').click();
  await page.getByRole('heading', { name: 'renamed' }).waitFor();
  await page.getByText('priority 3').waitFor();
  await log(page).getByText('second uploads/texts/new.txt').waitFor();
});

test('an upload shows its progress, and choosing another application abandons it', async () => {
  const { url, controller } = await served();
  const page = await dashboard(url, 'plan');
  await page.route('**/uploads', () => {});
  await page.getByLabel('texts').setInputFiles(text('slow.txt', 'abc'));
  await button(page, 'Plan').click();
  await page.getByText('Uploading slow.txt: 0 B of 3 B').waitFor();
  await page.getByLabel('Application').selectOption('nap');
  await button(page, 'Plan').click();
  await button(page, 'Run on here').click();
  await page.getByRole('heading', { name: 'nap' }).waitFor();
  expect(await controller.jobs()).toMatchObject([{ application: 'nap' }]);
});

test('an upload that expires after the plan is sent again, and a job can be run again from its page', async () => {
  const { url, folder } = await served();
  const expire = () =>
    readdirSync(join(folder, 'uploads')).forEach((name) => rmSync(join(folder, 'uploads', name), { recursive: true }));
  const page = await dashboard(url, 'plan');
  await page.getByLabel('texts').setInputFiles(text('a.txt', 'a'));
  await page.getByLabel('label', { exact: true }).fill('first');
  await page.getByLabel('Priority').fill('3');
  await button(page, 'Plan').click();
  await button(page, 'Run on here').waitFor();
  expire();
  await button(page, 'Run on here').click();
  await page.getByRole('region', { name: 'Inputs' }).getByText('a.txt').waitFor();

  await link(page, 'Run again').click();
  await page.getByText('Unless you choose others: a.txt').waitFor();
  expect(await page.getByLabel('label', { exact: true }).inputValue()).toBe('first');
  expect(await page.getByLabel('Priority').inputValue()).toBe('3');
  await page.getByLabel('label', { exact: true }).fill('second');
  await button(page, 'Plan').click();
  await button(page, 'Run on here').click();
  await log(page).getByText('second uploads/texts/a.txt').waitFor();

  await link(page, 'Run again').waitFor();
  expire();
  await link(page, 'Run again').click();
  await page.getByText('No longer on the server, so choose again: a.txt').waitFor();
});

test('a bad value, file, deadline or budget is explained beside its field', async () => {
  const { url, controller } = await served({ applications: [shout, solver, nap] });
  const job = { ...solver.job, application: { name: 'solver', parameters: { cells: 40 } } };
  const runs = Array.from({ length: 24 }, (_, i) => ({
    resource: i % 2 ? 'cloud' : 'cluster',
    parameters: { nodes: 1 + (i % 12) },
  }));
  await controller.record(runs.map((configuration) => ({ job, configuration, runtimeS: 3600 })));
  const page = await dashboard(url, 'plan');
  const problem = (label) =>
    page
      .locator('.field', { has: page.getByLabel(label) })
      .getByRole('alert')
      .textContent();

  await page.getByLabel('texts').setInputFiles([text('a.txt', 'a'), text('paper.pdf', 'b')]);
  await page.getByLabel('label', { exact: true }).fill('a; b');
  await button(page, 'Plan').click();
  expect(await problem('texts')).toBe('"paper.pdf" must end in .txt');
  expect(await problem('label')).toMatch(/^Can hold only letters/);

  await page.getByLabel('Application').selectOption('solver');
  for (const [label, cause] of [
    ['Deadline', /0\.6 s/],
    ['Budget', /0\.01/],
  ]) {
    await page.getByLabel(label).fill('0.01');
    await button(page, 'Plan').click();
    expect(await problem(label)).toMatch(cause);
    await screenshot(page, `refused-${label}`);
    expect(await page.locator('form').textContent()).not.toMatch(/resources\[|rejected by/);
    await page.getByLabel(label).fill(/([\d.]+) (minutes )?would do/.exec(await problem(label))[1]);
    await button(page, 'Plan').click();
    await page.getByRole('region', { name: 'Candidates' }).waitFor();
    await page.getByLabel(label).fill('');
  }
});

test("a dry run keeps the plan, and a chart's small labels fit", async () => {
  const resources = [{ name: 'tiny', parameters: { nodes: { min: 1, max: 4 }, pricePerHour: 1e-7 } }];
  const page = await dashboard(
    (await served({ applications: [{ job: { ...solver.job, resources, constraints: [] } }] })).url,
    'plan',
  );
  await button(page, 'Plan').click();
  await chart(page, 'time and cost').waitFor();
  await button(page, 'Dry run').click();
  await chart(page, 'distribution').waitFor();
  const plot = chart(page, 'time and cost');
  const [whole, labels] = [
    await plot.boundingBox(),
    await plot.locator('[aria-label="y-axis tick label"]').boundingBox(),
  ];
  expect(labels.width).toBeGreaterThan(48);
  expect(labels.x).toBeGreaterThanOrEqual(whole.x);
});

test('an input may be named by URL, under the prefixes that the form states', async () => {
  const entry = { ...shout, files: { texts: { many: true, prefixes: ['s3://data/shared/'] } } };
  const page = await dashboard((await served({ applications: [entry] })).url, 'plan');
  await page.getByText('under s3://data/shared/').waitFor();
  await page.getByLabel('texts, by URL').fill('s3://data/private/a.txt\n');
  await button(page, 'Plan').click();
  await page.getByRole('alert').getByText('Must start with s3://data/shared/').waitFor();
});

test('soft targets are checked, planned for, and kept when the job is run again', async () => {
  const page = await dashboard((await served({ applications: [nap] })).url, 'plan');
  const [content, worthless] = ['Content within', 'Worthless after'].map((label) => page.getByLabel(label));
  const toggle = () => page.getByText('Soft targets').click();
  await toggle();
  await content.fill('30');
  await toggle();
  await button(page, 'Plan').click();
  // The half that is missing is brought back into view.
  await worthless.fill('10');
  await button(page, 'Plan').click();
  await page.getByRole('alert').getByText('must be above').waitFor();
  await screenshot(page, 'targets');

  await worthless.fill('60');
  await button(page, 'Plan').click();
  await page.getByRole('heading', { name: 'content at 30 min, worthless at 60 min' }).waitFor();
  await button(page, 'Run on here').click();
  await link(page, 'Run again').click();
  await content.waitFor();
  expect([await content.inputValue(), await worthless.inputValue()]).toEqual(['30', '60']);
});

test("the wait for a full machine is part of a plan's time", async () => {
  const resources = [{ name: 'here', backend: 'local', parameters: { vcpus: 1 } }];
  const entry = { ...nap, job: { ...nap.job, resources } };
  const { url, ada, controller } = await served({ applications: [entry], plugins: [local({ vcpus: 1 })] });
  const job = (seconds) => ({ resources, application: { ...nap.job.application, parameters: { seconds } } });
  const runs = [1, 1, 10, 10, 60, 60].map((s) => ({ job: job(s), configuration: { resource: 'here' }, runtimeS: s }));
  await controller.record(runs);
  const page = await dashboard(url, 'plan');
  await ada.post('/v1/jobs', { application: 'nap', values: { seconds: 60 } });
  await page.getByLabel('seconds').fill('10');
  await button(page, 'Plan').click();
  const cell = await page.getByRole('cell', { name: 'waiting' }).textContent();
  const [timeS, waitS] = cell.match(/[\d.]+/g).map(Number);
  expect(waitS).toBeGreaterThan(30);
  expect(timeS - waitS).toBeCloseTo(10, -1);
});

test('a chance just short of certainty is not shown as 100%', async () => {
  const page = await dashboard((await served({ applications: [solver] })).url, 'plan');
  await page.route('**/dry-runs', async (route) => {
    const json = await (await route.fetch()).json();
    json.candidates[0].success = 0.996;
    await route.fulfill({ json });
  });
  await button(page, 'Dry run').click();
  await page.getByRole('cell', { name: '99.6%' }).waitFor();
});
