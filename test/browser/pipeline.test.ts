import { expect, test } from 'vitest';
import { chorus } from '../support/pipeline-entry.js';
import { served } from '../support/served.js';
import { downloadOf, overflowOf, PHONE, screenshot } from './browser.js';
import { button, chart, dashboard, link, text } from './dashboard.js';

test("a pipeline is shown as a graph, with each step's forecast and then its state", async () => {
  const { url, ada } = await served({ applications: [chorus] });
  await ada.run({ application: 'chorus', files: { texts: await ada.file('first.txt', 'first') } });
  const page = await dashboard(url, 'plan');
  const [shout, join] = ['shout', 'join, after shout'].map((name) => page.getByRole('group', { name, exact: true }));
  await page.getByLabel('texts').setInputFiles([text('a.txt', 'one\n'), text('b.txt', 'two\n')]);
  await page.getByLabel('Job name').fill('duet');
  await button(page, 'Plan').click();
  expect(await shout.textContent()).toMatch(/2 jobsForecast [\d.]+ s$/);
  await button(page, 'Dry run').click();
  await chart(page, 'distribution').waitFor();
  await screenshot(page, 'pipeline-plan');

  await button(page, 'Run the pipeline').click();
  await join.getByText('succeeded').waitFor();
  expect(await shout.textContent()).toContain('2 of 2 jobs done');
  expect((await downloadOf(page, () => button(page, 'Download all.txt').click())).text).toBe('Untitled\nONE\nTWO\n');
  await screenshot(page, 'pipeline');

  await page.setViewportSize(PHONE.viewport);
  expect(await overflowOf(page)).toEqual([]);
  await link(page, 'Jobs').click();
  await page.getByRole('region', { name: 'Pipelines' }).getByText('duet').waitFor();
});

test("a pipeline is found by a step's application, run again with its inputs, and deleted", async () => {
  const { url, operator } = await served({ applications: [chorus] });
  const files = { texts: await operator.file('a.txt', 'one') };
  await operator.run({ application: 'chorus', name: 'solo', values: { title: 'Song' }, files });
  const page = await dashboard(url);
  const application = page.getByRole('combobox', { name: 'Application' });
  await application.selectOption('join');
  expect(await application.getByRole('option').allTextContents()).toEqual(['All', 'join', 'shout-one']);
  await link(page, 'solo: join').click();
  await link(page, 'Its pipeline').click();
  await page.getByRole('region', { name: 'Inputs' }).getByText('a.txt').waitFor();

  await link(page, 'Run again').click();
  expect(await page.getByLabel('title').inputValue()).toBe('Song');
  await page.getByLabel('title').fill('Encore');
  await button(page, 'Plan').click();
  await button(page, 'Run the pipeline').click();
  expect((await downloadOf(page, () => button(page, 'Download all.txt').click())).text).toBe('Encore\nONE');
  await button(page, 'Delete pipeline').click();
  await page.getByRole('heading', { name: '2 jobs' }).waitFor();
});

test("no line of a pipeline's graph passes behind a step", async () => {
  const needs = { a: [], b1: ['a'], b2: ['a'], b3: ['a'], c: ['b1'], d: ['a', 'b2', 'c'] };
  const step = ([name, after]) => [name, { after, application: { name, command: ['true'] } }];
  const job = { resources: chorus.job.resources, steps: Object.fromEntries(Object.entries(needs).map(step)) };
  const page = await dashboard((await served({ applications: [{ job }] })).url, 'plan');
  await button(page, 'Plan').click();
  await page.getByRole('group', { name: 'd, after' }).waitFor();
  await screenshot(page, 'pipeline-graph');
  const hidden = await page.locator('.graph path').evaluateAll((paths) => {
    const isOn = ({ x, y }, { offsetLeft, offsetTop, offsetWidth, offsetHeight }) =>
      x > offsetLeft && x < offsetLeft + offsetWidth && y > offsetTop + 1 && y < offsetTop + offsetHeight - 1;
    const points = (path) => Array.from({ length: path.getTotalLength() }, (_, i) => path.getPointAtLength(i));
    const steps = [...document.querySelectorAll('.step')];
    return paths.map((path) => points(path).some((point) => steps.some((step) => isOn(point, step))));
  });
  expect(hidden).toEqual(Array(7).fill(false));
});
