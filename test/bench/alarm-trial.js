import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { randomNormal } from 'd3-random';
import { createSiteController } from 'mapek';
import { seededRandom } from 'mapek/plugin';

const VMS_A_HOST = 8;
const CORES = 2;
const EPISODE = 12;

/**
 * Runs the loop over a PlanetLab day, with eight one-core VMs on each two-core host. A host reports its VMs' load, a
 * tenth more for the hypervisor, 3% of its own and normal `noise`. The day is run twice: as it is, which gives the false
 * alarms, and with an intruder on each host for one hour, who takes `share` of it, steadily or on average.
 */
export async function alarmRates(folder, { share, isBursty = false, noise = 0.02, seed = 1 }) {
  const traces = readdirSync(folder)
    .sort()
    .map((file) => readFileSync(join(folder, file), 'utf8').trim().split('\n'));
  const [hostCount, steps] = [Math.floor(traces.length / VMS_A_HOST), traces[0].length];
  const random = seededRandom(seed);
  const error = randomNormal.source(random)(0, noise);
  const onsets = Array.from({ length: hostCount }, () => EPISODE + Math.floor(random() * (steps - 2 * EPISODE)));
  const isIntruded = (host, step) => step >= onsets[host] && step < onsets[host] + EPISODE;

  async function alarmsWith(outsideOf) {
    let step = 0;
    const hostOf = (_, host) => {
      const vms = Array.from({ length: VMS_A_HOST }, (_, i) => i * hostCount + host).map((vm) => ({
        name: `${vm}`,
        cores: 1,
        load: traces[vm][step] / 100,
      }));
      // A full host gives its VMs less than they ask for, and a monitor sees what they get.
      const outside = outsideOf(host, step);
      const asked = vms.reduce((sum, vm) => sum + (1.1 * vm.load) / CORES, 0.03 + outside);
      for (const vm of vms) vm.load /= Math.max(1, asked);
      const load = Math.min(Math.max(Math.min(asked, 1) + error(), 0), 1);
      return { name: `${host}`, state: 'on', hardware: { cores: CORES }, load, vms };
    };
    const driver = { name: 'traces', read: async () => ({ hosts: onsets.map(hostOf) }), migrate() {}, start() {} };
    const site = await createSiteController({ knowledge: ':memory:', driver, clock: { nowS: () => 300 * step } });
    const alarms = [];
    site.events$.subscribe(({ type, alarm }) => type === 'alarm' && alarms.push({ host: Number(alarm.host), step }));
    for (; step < steps; step++) await site.show();
    await site.close();
    return alarms;
  }

  const intruder = (host, step) => (isIntruded(host, step) ? share * (isBursty ? 2 * random() : 1) : 0);
  const hits = (await alarmsWith(intruder)).filter(({ host, step }) => isIntruded(host, step));
  const delays = [...new Map(hits.toReversed().map(({ host, step }) => [host, step - onsets[host]])).values()];
  return {
    detected: delays.length / hostCount,
    atOnce: delays.filter((delay) => delay === 0).length / hostCount,
    falseAlarmsPerHostDay: (await alarmsWith(() => 0)).length / hostCount,
  };
}
