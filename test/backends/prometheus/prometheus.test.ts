import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { createSiteController } from 'mapek';
import { prometheus } from 'mapek/site';
import { afterAll, expect, onTestFinished, test } from 'vitest';

const url = process.env.MAPEK_TEST_PROMETHEUS;
if (!url) throw new Error('Run these with `npm run test:backends -- prometheus`.');

const COLLECTORS = ['disable-defaults', 'cpu', 'meminfo', 'diskstats', 'netdev'].map((name) => `--collector.${name}`);
// The test machine may have no sensors, so one exporter serves these from a file.
const sensors = mkdtempSync(join(tmpdir(), 'mapek-sensors-'));
writeFileSync(
  join(sensors, 'hwmon.prom'),
  `node_hwmon_chip_names{chip="acpi",chip_name="power_meter"} 1
node_hwmon_chip_names{chip="pci",chip_name="amdgpu"} 1
node_hwmon_power_average_watt{chip="acpi",sensor="power1"} 245
node_hwmon_power_average_watt{chip="pci",sensor="power1"} 300
`,
);
afterAll(() => rmSync(sensors, { recursive: true }));

const exporter = (port, ...more) =>
  spawn('prometheus-node-exporter', [`--web.listen-address=127.0.0.1:${port}`, ...COLLECTORS, ...more], {
    stdio: 'ignore',
  });
const exporters = {
  one: exporter(19101, '--collector.textfile', `--collector.textfile.directory=${sensors}`),
  two: exporter(19102),
};
afterAll(() => Object.values(exporters).forEach((child) => child.kill()));

const PATIENTLY = { timeout: 60_000, interval: 100 };
const hostsOf = async (site) => (await site.show({ maxAgeS: 0 })).hosts;

async function open(options = {}, more = {}) {
  const monitors = [prometheus({ url, windowS: 5, ...options })];
  const site = await createSiteController({ knowledge: ':memory:', monitors, ...more });
  onTestFinished(() => site.close());
  return site;
}

test('the model has the size and load of each host that Prometheus scrapes', async () => {
  const site = await open();
  const host = {
    state: 'on',
    cores: cpus().length,
    memoryGib: totalmem() / 2 ** 30,
    measuredLoad: expect.any(Number),
    usedMemoryGib: expect.any(Number),
  };
  await expect.poll(() => hostsOf(site), PATIENTLY).toMatchObject(['one', 'two'].map((name) => ({ name, ...host })));

  const burner = spawn(process.execPath, ['-e', 'for (;;);']);
  onTestFinished(() => void burner.kill());
  await expect.poll(async () => (await hostsOf(site))[0].measuredLoad, PATIENTLY).toBeGreaterThan(0.6 / cpus().length);
});

test('a host whose exporter stops is unavailable within three scrapes, gets no VM, and comes back', async () => {
  const site = await open({}, { policy: { placement: 'round-robin' } });
  const events = [];
  site.events$.subscribe(({ type, host }) => host && events.push(`${host} ${type}`));
  await site.show();

  exporters.two.kill();
  await once(exporters.two, 'exit');
  await expect.poll(async () => (await hostsOf(site))[1].state, PATIENTLY).toBe('unavailable');
  const { data } = await (await fetch(`${url}/api/v1/query?query=up{host="two"}[1m]`)).json();
  const ups = data.result[0].values.map(([, up]) => up).join('');
  expect(ups, 'the scrapes so far').toMatch(/10{1,3}$/);

  const plan = await site.place(['x', 'y'].map((name) => ({ name, cores: 0.5 })));
  expect(plan.steps.map(({ host }) => host)).toEqual(['one', 'one']);

  exporters.two = exporter(19102);
  await expect.poll(async () => (await hostsOf(site))[1].state, PATIENTLY).toBe('on');
  expect(events).toEqual(['two unavailable', 'two recovered']);
});

test("queries of the operator's own give VMs their load", async () => {
  const infrastructure = { hosts: [{ name: 'one', cores: 4 }], vms: [{ name: 'web', host: 'one', cores: 2 }] };
  const vmQueries = { label: 'domain', load: 'label_replace(vector(0.25), "domain", "web", "", "")' };
  const site = await open({ vmQueries }, { infrastructure });
  expect(await site.show({ vms: true })).toMatchObject({ hosts: [{ vmLoad: 0.125 }], vms: [{ load: 0.25 }] });
});

test("power is read from the machine's meter, and not from a GPU's", async () => {
  const site = await open();
  await expect
    .poll(() => hostsOf(site), PATIENTLY)
    .toMatchObject([{ measuredWatts: 245, watts: 245 }, { measuredWatts: undefined }]);
});

test('a wrong job or query is named', async () => {
  await expect((await open({ job: 'no"de' })).show()).rejects.toThrow('it scrapes nothing for the job "no"de"');
  await expect((await open({ hostQueries: { load: 'rate(' } })).show()).rejects.toThrow(/status 400 .*parse error/);
});
