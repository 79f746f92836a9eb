import { once } from 'node:events';
import express from 'express';
import { createApi, listen } from 'mapek/http';
import { expect, onTestFinished, test } from 'vitest';
import { catalogueOf, CREDENTIALS, nap, served } from '../support/served.js';
import { downloadOf, visit } from './browser.js';
import { button, dashboard, link, PATIENTLY, text } from './dashboard.js';
import { proxyTo } from './proxy.js';

async function runShout(page) {
  await link(page, 'Plan').click();
  await page.getByLabel('texts').setInputFiles(text('a.txt', 'hello'));
  await button(page, 'Plan').click();
  await button(page, 'Run on here').click();
  return (await downloadOf(page, () => button(page, 'Download loud.txt').click())).text;
}

test('a link with a wrong token says so and ends no session, and one can sign out', async () => {
  const { url } = await served();
  const page = await visit(`${url}/#token=old`);
  await page.getByRole('alert').getByText('the token is not valid').waitFor();
  await page.getByLabel('Token').waitFor();

  await page.goto(`${url}/#token=ada-token`);
  await page.getByRole('banner').getByText('ada').waitFor();
  await page.goto(`${url}/#token=old`);
  await page.getByRole('alert').getByText('This link did not sign you in').waitFor();
  await page.getByText('No jobs yet').waitFor();

  await button(page, 'Sign out').click();
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
});

test('more tabs than the browser has connections all stay current', async () => {
  const { url, ada } = await served();
  const pages = [await dashboard(url)];
  while (pages.length < 7) {
    pages.push(await pages[0].context().newPage());
    await pages.at(-1).goto(`${url}/#token=ada-token`);
  }
  await ada.run({ application: 'nap', name: 'seen by all' });
  for (const page of pages) await link(page, 'seen by all').waitFor();
});

test('behind a proxy everything works, and an error from while the server was down clears when it is back', async () => {
  const { url, listener, catalogue } = await served();
  const proxy = await proxyTo(url, '/tools/mapek');
  const page = await dashboard(proxy.url);
  expect(await runShout(page)).toBe('HELLO');

  await link(page, 'Plan').click();
  await page.getByLabel('Application').selectOption(nap.job.application.name);
  await button(page, 'Plan').click();
  await button(page, 'Run on here').waitFor();
  await listener.close();
  await button(page, 'Run on here').click();
  await page.locator('form').getByText('The server cannot be reached').waitFor();
  await page.getByRole('status').getByText('offline').waitFor();

  const next = await listen(createApi(catalogue, CREDENTIALS), { port: 0 });
  onTestFinished(() => next.close());
  proxy.target = next.url;
  await expect.poll(() => page.getByRole('alert').count(), PATIENTLY).toBe(0);
  await button(page, 'Run on here').click();
  await page.getByRole('heading', { name: 'nap' }).waitFor();
});

test("behind a host's own login it asks for no token, and follows that login", async () => {
  const { catalogue } = await catalogueOf();
  const api = createApi(catalogue, { authenticate: ({ headers }) => /user=(\w+)/.exec(headers.cookie ?? '')?.[1] });
  const server = express().use(express.json()).use('/mapek', api.handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => (api.close(), server.close().closeAllConnections()));
  const url = `http://127.0.0.1:${server.address().port}`;
  const page = await visit(`${url}/mapek`);
  const logIn = (value) => page.context().addCookies([{ name: 'user', value, url }]);
  await page.getByText('Sign in on the site that this dashboard is part of').waitFor();

  await logIn('ada');
  expect(await runShout(page)).toBe('HELLO');
  expect([await button(page, 'Sign out').count(), await link(page, 'Site').count()]).toEqual([0, 0]);

  await logIn('bob');
  await page.getByRole('alert').getByText('There is no job').waitFor();
  expect(await button(page, 'Download loud.txt').count()).toBe(0);
});
