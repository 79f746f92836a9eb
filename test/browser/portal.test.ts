import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { startServer } from '../support/http.js';
import { scratch } from '../support/scratch.js';
import { downloadOf, overflowOf, PHONE, screenshot, visit } from './browser.js';

const MAIN = fileURLToPath(new URL('../../examples/portal/main.js', import.meta.url));
const MARKUP = '<img src=x onerror=alert(1)>';

const text = (name, content) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(content) });

test(
  'a visitor uploads texts, sees estimates, runs the job and downloads its result',
  { timeout: 120_000 },
  async () => {
    const portal = await startServer([MAIN], { cwd: scratch(), env: { ...process.env, PORT: '0' } });
    onTestFinished(() => portal.stop());
    const page = await visit(portal.url);
    await page.getByLabel('Texts').setInputFiles(text('picture.png', ''));
    await page.getByRole('button', { name: 'Estimate' }).click();
    await page.getByRole('alert').getByText('must end in .txt or .md').waitFor();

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
