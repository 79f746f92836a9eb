import { fakeBackend } from 'mapek/testing';
import { expect, test, vi } from 'vitest';
import { nap, served } from '../support/served.js';
import { downloadOf, screenshot } from './browser.js';
import { button, dashboard, link, PATIENTLY, tiles } from './dashboard.js';

const script = (name, code, rest) => ({
  job: { application: { name, command: ['sh', '-c', code], ...rest }, resources: nap.job.resources },
});

test('a job is found among many by name, owner, application and date, and the totals are of all pages', async () => {
  const backend = fakeBackend({ pollS: 0.1, script: ({ name }) => ({ runtimeS: name === 'slow' ? 1000 : 0 }) });
  const entry = (name) => ({
    job: { application: { name, command: ['true'] }, resources: [{ name: 'far', backend: 'fake' }] },
  });
  const { url, catalogue } = await served({
    applications: ['slow', 'quick'].map(entry),
    plugins: [{ name: 'fake', backends: [backend] }],
  });
  const [ada, bob] = ['ada', 'bob'].map((owner) => catalogue.as(owner));
  for (const name of ['Wing study', 'Tail study']) await ada.submit({ application: 'slow', name });
  await Promise.all(Array.from({ length: 60 }, async () => bob.wait((await bob.submit({ application: 'quick' })).id)));
  const page = await dashboard(url);
  await expect.poll(() => tiles(page), PATIENTLY).toMatchObject({ Running: '2', Succeeded: '60' });
  await page.getByRole('heading', { name: '62 jobs' }).waitFor();

  // A page of jobs is shown whole, so that none is skipped, and the next one from its top.
  const list = page.getByRole('region', { name: 'Jobs' });
  expect(await list.evaluate((box) => box.scrollHeight - box.clientHeight)).toBe(0);
  await link(page, 'Older jobs').click();
  await link(page, 'Wing study').waitFor();
  expect([await list.locator('tbody tr').count(), await page.evaluate(() => scrollY)]).toEqual([12, 0]);
  await link(page, 'Newest jobs').click();
  await link(page, 'Older jobs').waitFor();

  const filters = [
    ['Name', 'wing', '1 job'],
    ['Owner', 'ada', '2 jobs'],
    ['To', '2020-01-01', 'No job matches'],
  ];
  for (const [label, value, heading] of filters) {
    await page.getByLabel(label, { exact: true }).fill(value);
    await page.getByRole('heading', { name: heading, exact: true }).waitFor();
    await page.getByLabel(label, { exact: true }).fill('');
    await page.getByRole('heading', { name: '62 jobs' }).waitFor();
  }

  const application = page.getByRole('combobox', { name: 'Application' });
  await application.focus();
  for (const heading of ['60 jobs', '2 jobs']) {
    await page.keyboard.press('ArrowDown');
    await page.getByRole('heading', { name: heading, exact: true }).waitFor();
  }
  await link(page, 'Wing study').waitFor();
});

test('a long log is followed at its end, outlasts an error, and downloads whole; a cancel shows at once', async () => {
  const chatty = script('chatty', 'trap "" TERM; seq 1 50000; while :; do echo tick $((i += 1)); sleep 0.2; done');
  const { url, ada, controller } = await served({ applications: [chatty], api: { onError() {} } });
  const { id } = (await ada.post('/v1/jobs', { application: 'chatty' })).body;
  const page = await dashboard(url, `jobs?id=${id}`);
  const log = page.getByRole('region', { name: 'Standard output' });
  await log.getByText('tick 12').waitFor();
  await page.getByText('The last 64 KiB').waitFor();
  expect(await log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)).toBeLessThan(2);
  expect((await tiles(page))['Running for']).toMatch(/^\d+ s$/);
  await screenshot(page, 'job-running');

  const logs = vi.spyOn(controller, 'logs').mockRejectedValue(new Error('the backend is away'));
  await page.getByText('so it may be out of date').waitFor();
  expect(await log.textContent()).toContain('tick 12');
  logs.mockRestore();

  // The button is the same element after the page has been updated, so no click on it is lost.
  const cancel = await button(page, 'Cancel job').elementHandle();
  await page.getByText('so it may be out of date').waitFor({ state: 'hidden' });
  const asked = page.waitForEvent('dialog');
  await cancel.click();
  expect((await asked).message()).toBe('Cancel "chatty"?');
  await page.getByText('stopping', { exact: true }).waitFor();
  await link(page, 'Run again').waitFor();
  const { text } = await downloadOf(page, () => button(page, 'Download standard output').click());
  expect(text).toMatch(/^1\n2\n[^]*\n50000\ntick 1\n/);
});

test("each attempt's and each part's log can be read", async () => {
  const split = { over: 'texts', parts: 2, merge: { command: ['echo', 'merged'] } };
  const study = {
    job: { ...nap.job, application: { name: 'study', command: ['echo', 'part', '${part}'], split } },
    files: { texts: { many: true } },
  };
  const { url, ada } = await served({ applications: [study] });
  const { id } = await ada.run({
    application: 'study',
    files: { texts: [await ada.file('a', 'a'), await ada.file('b', 'b')] },
  });
  const page = await dashboard(url, `jobs?id=${id}`);
  const log = page.getByRole('region', { name: 'Standard output' });
  await log.getByText('merged').waitFor();
  await page.getByRole('combobox', { name: 'Attempt' }).selectOption('1');
  await log.getByText('part 0').waitFor();
  await page.getByRole('combobox', { name: 'Part' }).selectOption('1');
  await log.getByText('part 1').waitFor();
  await screenshot(page, 'job-study');
});

test("a job's page says why it waits, and what it requested and used", async () => {
  const backend = fakeBackend({ pollS: 0.1, script: () => ({ runtimeS: 0.5, peakMemoryGib: 1 }) });
  const resources = [{ name: 'far', backend: 'fake', maxRuntimeS: 10, parameters: { memoryGib: 4 } }];
  const sized = { job: { application: { name: 'sized', command: ['true'] }, resources } };
  const { url, ada } = await served({ applications: [nap, sized], plugins: [{ name: 'fake', backends: [backend] }] });
  const first = (await ada.post('/v1/jobs', { application: 'nap', values: { seconds: 60 } })).body;
  const waiting = (await ada.post('/v1/jobs', { application: 'sized', after: [first.id] })).body;
  const page = await dashboard(url, `jobs?id=${waiting.id}`);
  await page.getByText(/^Why it waits: ./).waitFor();

  await page.goto(`${url}/#jobs?id=${(await ada.run({ application: 'sized' })).id}`);
  const rows = page.getByRole('region', { name: 'Requested and used' }).locator('tbody tr');
  await expect.poll(() => rows.allTextContents(), PATIENTLY).toEqual(['Time10 s0.5 s5%', 'Memory4 GiB1 GiB25%']);
});

test('a job that ran out of time says so in plain words', async () => {
  const late = { ...nap, job: { ...nap.job, resources: [{ name: 'here', backend: 'local', maxRuntimeS: 1 }] } };
  const { url, ada } = await served({ applications: [late] });
  const { id } = await ada.run({ application: 'nap', values: { seconds: 60 } });
  const page = await dashboard(url, `jobs?id=${id}`);
  expect(await page.getByRole('alert').textContent()).toMatch(
    /^Ran out of time at 1 s; it cannot be tried again: [\w ]+$/,
  );
});

test("a study is running until its merge ends, and its runtime includes the merge's", async () => {
  const split = { over: 'texts', parts: 2, merge: { command: ['sleep', '2'] } };
  const study = { ...script('study', 'sleep 1', { split }), files: { texts: { many: true } } };
  const { url, ada } = await served({ applications: [study] });
  const page = await dashboard(url);
  const texts = [await ada.file('a', 'a'), await ada.file('b', 'b')];
  const { id } = (await ada.post('/v1/jobs', { application: 'study', files: { texts } })).body;
  await page.goto(`${url}/#jobs?id=${id}`);
  await link(page, 'Run again').waitFor();
  expect(parseFloat((await tiles(page)).Runtime)).toBeGreaterThanOrEqual(3);
  const { changes } = (await ada.get('/v1/changes?after=0')).body;
  expect(changes.map(({ status }) => status).join()).toMatch(/^(waiting,|queued,)*running,succeeded$/);
});

test('a job that is tried again has been running since that attempt started', async () => {
  const script = ({ token }) => (token.endsWith('-1') ? { runtimeS: 0.5, status: 'lost' } : { runtimeS: 1000 });
  const job = { application: { name: 'unlucky', command: ['true'] }, resources: [{ name: 'far', backend: 'fake' }] };
  const plugins = [{ name: 'fake', backends: [fakeBackend({ pollS: 0.1, script })] }];
  const { url, ada } = await served({ applications: [{ job }], plugins });
  const { id } = (await ada.post('/v1/jobs', { application: 'unlucky' })).body;
  const read = async () => (await ada.get(`/v1/jobs/${id}`)).body;
  await expect.poll(async () => (await read()).attempts[1]?.startedAtS, PATIENTLY).toBeDefined();
  const { attempts } = await read();

  const page = await dashboard(url, `jobs?id=${id}`);
  await page.clock.setFixedTime(1000 * (attempts[1].startedAtS + 59.99));
  await expect.poll(() => tiles(page), PATIENTLY).toMatchObject({ 'Running for': '59 s' });
});

test('a job that is deleted while its page is open is no longer shown', async () => {
  const { url, ada } = await served();
  const { id } = await ada.run({ application: 'nap' });
  const page = await dashboard(url, `jobs?id=${id}`);
  await button(page, 'Delete job').waitFor();
  await ada.send(`/v1/jobs/${id}`, { method: 'DELETE' });
  await page.getByRole('alert').getByText('There is no job').waitFor();
  expect(await button(page, 'Delete job').count()).toBe(0);
});
