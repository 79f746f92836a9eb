import { CREDENTIALS } from '../support/served.js';
import { visit } from './browser.js';

export const PATIENTLY = { timeout: 20_000 };

/** Opens the dashboard as the operator, and goes to the page that `hash` names. */
export async function dashboard(url, hash, options) {
  const page = await visit(`${url}/#token=${CREDENTIALS.token}`, options);
  page.on('dialog', (dialog) => dialog.accept());
  await link(page, 'Jobs').waitFor();
  if (hash) await page.goto(`${url}/#${hash}`);
  return page;
}

export const link = (page, name) => page.getByRole('link', { name, exact: true });
export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const chart = (page, name) => page.getByRole('img', { name }).locator('svg');
export const text = (name, content) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(content) });

/** The page's figures by their titles, without their notes. */
export const tiles = (page) =>
  page
    .locator('.tiles > div')
    .evaluateAll((all) =>
      Object.fromEntries(all.map((tile) => [tile.firstChild.textContent, tile.lastChild.firstChild.textContent])),
    );
