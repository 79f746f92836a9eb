import { spawn } from 'node:child_process';
import { createSiteController } from 'mapek';
import { prometheus } from 'mapek/site';
import { expect, onTestFinished, test } from 'vitest';
import { dashboard, tiles } from '../../browser/dashboard.js';
import { proxyTo } from '../../browser/proxy.js';
import { served } from '../../support/served.js';

function exporter(port) {
  const child = spawn('prometheus-node-exporter', [`--web.listen-address=127.0.0.1:${port}`], { stdio: 'ignore' });
  onTestFinished(() => void child.kill());
  return child;
}

test("the Site page shows Prometheus's hosts, and announces a silent host and a monitor that hangs", async () => {
  const [, two] = [19101, 19102].map(exporter);
  const proxy = await proxyTo(process.env.MAPEK_TEST_PROMETHEUS);
  const infrastructure = {
    hosts: ['one', 'two'].map((name) => ({ name, cores: 4 })),
    vms: [{ name: 'web', host: 'two', cores: 2 }],
  };
  const monitors = [prometheus({ url: proxy.url, windowS: 5 })];
  const site = await createSiteController({ knowledge: ':memory:', infrastructure, monitors });
  onTestFinished(() => site.close());
  const states = async () =>
    (await site.show({ maxAgeS: 0 })).hosts.map(({ state, measuredLoad }) => measuredLoad >= 0 && state);
  await expect.poll(states, { timeout: 60_000 }).toEqual(['on', 'on']);

  const page = await dashboard((await served({ api: { site } })).url, 'site');
  await expect.poll(() => tiles(page), { timeout: 30_000 }).toMatchObject({ 'Hosts in use': '1 of 2', VMs: '1' });
  two.kill();
  await page.getByRole('alert').getByText('two (1 VM)').waitFor();

  proxy.hangs = true;
  await page
    .getByRole('alert')
    .getByText(/has not answered|The monitor .* failed/)
    .waitFor({ timeout: 60_000 });
  expect(await page.getByRole('listitem').count()).toBe(2);
});
