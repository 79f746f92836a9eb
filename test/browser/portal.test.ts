import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { startServer } from '../support/http.js';
import { scratch } from '../support/scratch.js';
import { downloadOf, overflowOf, PHONE, screenshot, visit } from './browser.js';
import { proxyTo } from './proxy.js';

const MAIN = fileURLToPath(new URL('../../examples/portal/main.js', import.meta.url));
const MARKUP = '<img src=x onerror=alert(1)>';

const text = (name, content) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(content) });

async function startPortal(cwd = scratch()) {
  const portal = await startServer([MAIN], { cwd, env: { ...process.env, PORT: '0' } });
  onTestFinished(() => portal.stop());
  return portal;
}

async function runOn(page, texts) {
  await page.getByLabel('Texts').setInputFiles(texts);
  await page.getByRole('button', { name: 'Estimate' }).click();
  await page.getByRole('button', { name: 'Run fast' }).click();
}

const resultOf = async (page) =>
  (await downloadOf(page, () => page.getByRole('link', { name: 'Download' }).click())).text;

test(
  'a visitor uploads texts, sees estimates, runs the job and downloads its result',
  { timeout: 120_000 },
  async () => {
    const portal = await startPortal();
    const page = await visit(portal.url);
    await page.getByLabel('Texts').setInputFiles(text('picture.png', ''));
    await page.getByRole('button', { name: 'Estimate' }).click();
    await page.getByRole('alert').getByText('picture.png must end in .txt or .md').waitFor();

    await expect.poll(() => portal.stdout + portal.stderr, { timeout: 60_000 }).toContain('Estimates are ready');
    const texts = [
      text(`${MARKUP}.txt`, 'To be or not to be.\n'.repeat(20_000)),
      text('b.md', 'Not to worry.\n'.repeat(20_000)),
    ];
    await page.getByLabel('Texts').setInputFiles(texts);
    await page.getByLabel('Words in a phrase').fill('2');
    await page.getByRole('button', { name: 'Estimate' }).click();
    await page.getByRole('button', { name: 'Run cheap' }).waitFor();
    const estimate = expect.stringMatching(/^About [\d.]+ s$/);
    expect(await page.locator('.time').allTextContents()).toEqual([estimate, estimate]);
    await screenshot(page, 'portal-estimates');

    // The job is too quick to be caught running by polling.
    const shown = await page.evaluateHandle(() => {
      const statuses = new Set();
      const note = () => statuses.add(document.querySelector('.status').textContent);
      new MutationObserver(note).observe(document.getElementById('jobs'), { childList: true, subtree: true });
      return statuses;
    });
    await page.getByRole('button', { name: 'Run fast' }).dblclick();
    const job = page.getByRole('listitem');
    const link = job.getByRole('link', { name: 'Download' });
    expect(await downloadOf(page, () => link.click())).toEqual({
      name: 'phrases.csv',
      text: 'phrase,count\nnot to,40000\nto be,40000\nbe or,20000\nor not,20000\nto worry,20000\n',
    });

    expect(await shown.evaluate((statuses) => [...statuses].join())).toMatch(/(queued|running).*,succeeded$/);

    await page.reload();
    await job.getByText(`${MARKUP}.txt and 1 more`).waitFor();
    expect([await job.count(), await page.locator('img').count()]).toEqual([1, 0]);
    await screenshot(page, 'portal-result');

    const stranger = await visit(portal.url, PHONE);
    expect(await overflowOf(stranger)).toEqual([]);
    await screenshot(stranger, 'portal-phone');
    const address = await link.evaluate(({ href }) => href);
    expect(await stranger.evaluate(async (href) => (await fetch(href)).status, address)).toBe(404);
    await stranger.getByRole('link', { name: 'dashboard' }).click();
    await stranger.getByText('No jobs yet').waitFor();

    expect(await portal.stop()).toBe(0);
    await page.getByText('The portal cannot be reached').waitFor();
  },
);

test('a file that is no text is named as soon as it is picked, and phrases are those of the text', async () => {
  const page = await visit((await startPortal()).url);
  const cases = [
    [text('paper.pdf', '%PDF'), 'paper.pdf must end in .txt or .md'],
    [text('empty.txt', ''), 'empty.txt has no words'],
    [text('old.txt', Buffer.from('Größe', 'latin1')), 'old.txt is not UTF-8'],
    [text('wide.txt', Buffer.from('two words', 'utf16le')), 'wide.txt is not UTF-8'],
  ];
  for (const [file, message] of cases) {
    await page.getByLabel('Texts').setInputFiles([text('good.txt', 'Fine words.'), file]);
    await page.getByRole('alert').getByText(message).waitFor();
  }
  await runOn(page, text('prose.txt', 'I don’t. I paid 3,000\ndollars, sadly.\n\nTitle\n\nEnd'));
  expect(await resultOf(page)).toBe('phrase,count\n"3,000 dollars",1\ni don’t,1\ni paid,1\n"paid 3,000",1\n');
  expect(await page.locator('.note').textContent()).toMatch(/\d{4}, \d\d:\d\d, took [\d.]+ s$/);
});

test('files picked during an upload replace the old ones, and a second click does not double the estimates', async () => {
  const page = await visit((await startPortal()).url);
  await page.route('**/uploads', () => {}, { times: 1 });
  await page.getByLabel('Texts').setInputFiles(text('old.txt', 'old words'));
  await page.getByRole('button', { name: 'Estimate' }).click();
  await page.getByRole('status').getByText('Uploading old.txt').waitFor();
  await page.getByLabel('Texts').setInputFiles(text('new.txt', 'new words'));
  await page.getByRole('button', { name: 'Estimate' }).dblclick();
  await page.getByRole('button', { name: 'Run cheap' }).waitFor();
  expect(await page.locator('article').count()).toBe(2);
  await page.getByRole('button', { name: 'Run fast' }).click();
  expect(await resultOf(page)).toBe('phrase,count\nnew words,1\n');
});

test("behind a proxy, a visitor's jobs outlast a restart, the browser's closing and a link from another site", async () => {
  const folder = scratch();
  const first = await startPortal(folder);
  const proxy = await proxyTo(first.url);
  const page = await visit(proxy.url);
  await first.stop();
  await page.getByRole('alert').getByText('The portal cannot be reached').waitFor();
  proxy.target = (await startPortal(folder)).url;
  await expect.poll(() => page.locator('#failure').textContent(), { timeout: 20_000 }).toBe('');
  await runOn(page, text('mine.txt', 'my words'));
  await page.getByRole('listitem').getByText('mine.txt').waitFor();

  // Only a cookie with an expiry date outlasts the browser.
  const cookies = (await page.context().cookies()).filter(({ expires }) => expires > 0);
  const later = await (await visit(proxy.url, { storageState: { cookies, origins: [] } })).context().newPage();
  await later.route('http://other.example/', (route) =>
    route.fulfill({ contentType: 'text/html', body: `<a href="${proxy.url}">portal</a>` }),
  );
  await later.goto('http://other.example/');
  await later.getByRole('link').click();
  await later.getByRole('listitem').getByText('mine.txt').waitFor();
});

test('older jobs are listed on request', async () => {
  const page = await visit((await startPortal()).url);
  const all = Array.from({ length: 130 }, (_, i) => ({
    id: `${i}`,
    name: `job ${i}`,
    status: 'cancelled',
    submittedAtS: 1e9,
    endedAtS: 1e9,
  }));
  await page.route('**/jobs?*', (route) => {
    const query = new URL(route.request().url()).searchParams;
    const jobs = all.slice(Number(query.get('after') ?? -1) + 1).slice(0, Number(query.get('limit')));
    return route.fulfill({ json: { jobs, next: jobs.at(-1) === all.at(-1) ? undefined : jobs.at(-1).id } });
  });
  for (const count of [20, 120, 130]) {
    await expect.poll(() => page.getByRole('listitem').count(), { timeout: 20_000 }).toBe(count);
    if (count < all.length) await page.getByRole('button', { name: 'Show older jobs' }).click();
  }
  expect(await page.getByRole('button', { name: 'Show older jobs' }).count()).toBe(0);
});
