import { simulatedSite } from 'mapek/site';
import { expect, test } from 'vitest';
import { alarmRates } from '../../bench/alarm-trial.js';
import { dataPath, hasData } from '../../support/data.js';
import { hall, openSite } from '../../support/site.js';

async function watched(options) {
  const load = (vm, elapsedS) => 0.4 + 0.1 * Math.sin(elapsedS / 200);
  const opened = await openSite(undefined, { driver: simulatedSite(hall([4], [4]), { load }), ...options });
  const alarmsAfter = async (periods) => {
    for (let i = 0; i < periods; i++, opened.driver.advance(300)) await opened.site.show();
    return (await opened.site.show()).alarms.map(({ host, metric }) => `${host} ${metric}`);
  };
  return { ...opened, alarmsAfter };
}

test('load outside the VMs raises an alarm for as long as it lasts', async () => {
  const { driver, events, alarmsAfter } = await watched();
  driver.loadOutside('h-0', 0.15);
  expect(await alarmsAfter(12), 'a steady overhead').toEqual([]);
  driver.loadOutside('h-1', 0.3);
  expect(await alarmsAfter(1)).toEqual(['h-1 cpu']);
  expect(await alarmsAfter(30)).toEqual(['h-1 cpu']);
  driver.loadOutside('h-1', 0);
  expect(await alarmsAfter(1)).toEqual([]);
  expect(events.filter(({ alarm }) => alarm).map(({ type }) => type)).toEqual(['alarm', 'alarm-ended']);
});

test('the work of a migration raises none', async () => {
  const { driver, alarmsAfter } = await watched();
  await alarmsAfter(12);
  await driver.migrate('v0.0', 'h-0', 'h-1');
  driver.loadOutside('h-1', 0.3);
  expect(await alarmsAfter(1)).toEqual([]);
});

test.each(['disk', 'network'])('%s traffic is watched too, where all VMs of a host are measured', async (metric) => {
  const key = `${metric}BytesPerS`;
  let [turn, outside] = [0, 0];
  const read = async () => {
    const own = 1e7 + 1e6 * (turn++ % 3);
    const hosts = ['h-0', 'h-1'].map((name) => ({ name, state: 'on', [key]: own + outside }));
    return { hosts, vms: new Map([['v0.0', { [key]: own }]]) };
  };
  const { alarmsAfter } = await watched({ monitors: [{ name: 'probe', read }] });
  expect(await alarmsAfter(12)).toEqual([]);
  outside = 5e7;
  expect(await alarmsAfter(1)).toEqual([`h-0 ${metric}`]);
});

test.runIf(hasData("the alarm's rates"))(
  'on PlanetLab loads, it finds a fifth of a host and seldom cries wolf',
  async () => {
    const { detected, falseAlarmsPerHostDay } = await alarmRates(dataPath('traces/planetlab/20110303'), { share: 0.2 });
    expect(detected).toBeGreaterThan(0.8);
    expect(falseAlarmsPerHostDay).toBeLessThan(0.2);
  },
  300_000,
);
