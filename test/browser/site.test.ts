import { expect, test, vi } from 'vitest';
import { hall, served, watchedHall } from '../support/served.js';
import { screenshot } from './browser.js';
import { button, dashboard, PATIENTLY, tiles } from './dashboard.js';

async function sitePage(infrastructure, prepare = () => {}) {
  const { site, driver } = await watchedHall(infrastructure);
  prepare(driver);
  return { site, driver, page: await dashboard((await served({ api: { site } })).url, 'site') };
}

const host = (page, name) => page.getByRole('listitem').filter({ hasText: name });

test("the figures are the hosts' own, a silent host is announced, and draining is only recommended", async () => {
  const { page, site, driver } = await sitePage(hall, (driver) => driver.loadOutside('node-7', 0.95));
  expect(await host(page, 'node-7').textContent()).toContain('Load95%');
  const watts = (await page.getByRole('listitem').allTextContents()).map((text) => Number(/(\d+) W/.exec(text)[1]));
  const total = Number((await tiles(page)).Power.replace(/\D/g, ''));
  expect(Math.abs(total - watts.reduce((a, b) => a + b))).toBeLessThanOrEqual(watts.length / 2);

  await button(page, 'Plan to drain node-1').click();
  await page.getByRole('heading', { name: 'Plan to drain node-1' }).waitFor();
  expect(await page.getByRole('cell', { name: /^Move .* from node-1/ }).count()).toBe(3);
  expect((await site.show({ maxAgeS: 0 })).hosts[1].vms).toBe(3);
  await screenshot(page, 'site-drain');
  // The plan has the focus, so the keyboard goes on from there: to its steps, and then to its button.
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('heading', { name: 'Plan to drain node-1' }).waitFor({ state: 'hidden' });

  driver.fail('node-0');
  await page.getByRole('alert').getByText('node-0 (5 VMs)').waitFor();
});

test('a plan that was carried out by hand is no longer recommended', async () => {
  const { page, site, driver } = await sitePage(hall);
  await button(page, 'Recommend now').click();
  await page.getByText('recommended', { exact: true }).waitFor();
  for (const step of (await site.latestPlan()).steps) {
    await (step.type === 'migrate' ? driver.migrate(step.vm, step.from, step.host) : driver.power.off(step.host));
  }
  await site.cycle();
  await page.getByText('The site is best left as it is').waitFor();
});

test('overloaded hosts and a VM that fits nowhere are told, even with no step to take', async () => {
  const hosts = [{ name: 'only', cores: 4, memoryGib: 8 }];
  const vms = [
    { name: 'busy', host: 'only', count: 2, cores: 4, memoryGib: 4, load: 1 },
    { name: 'huge', cores: 64, memoryGib: 4 },
  ];
  const { page } = await sitePage({ hosts, vms });
  await button(page, 'Recommend now').click();
  await page.getByText('No step would help').waitFor();
  expect((await page.locator('.card .notice').allTextContents()).join()).toMatch(/(?=.*overloaded)(?=.*huge)/);
});

test('a long plan says that it is cut, counts all its steps, and shows the rest on request', async () => {
  const hosts = [{ ...hall.hosts[0], count: 400 }];
  const vms = Array.from({ length: 400 }, (_, i) => ({
    name: `vm${i}`,
    host: `node-${i}`,
    cores: 2,
    memoryGib: 4,
    load: 0.5,
  }));
  const { page, site } = await sitePage({ hosts, vms });
  await button(page, 'Recommend now').click();
  const card = page.locator('.card', { hasText: 'power-offs' });
  await card.getByRole('button', { name: 'Show all' }).click();
  await expect.poll(() => card.locator('tbody tr').count(), PATIENTLY).toBe((await site.latestPlan()).steps.length);
});

test('a driver that hangs is announced', async () => {
  const { page } = await sitePage(hall, (driver) =>
    vi.spyOn(driver, 'read').mockImplementation(() => new Promise(() => {})),
  );
  await page.getByText('Loading…').waitFor();
  await page.getByRole('alert').getByText('has not answered within 10 s').waitFor();
});
