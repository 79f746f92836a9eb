// Four simulated hours in which the loop consolidates a site, sees a host fail, places a VM and raises an alarm.
import { createSiteController } from 'mapek';
import config from './mapek.config.js';

const { driver } = config.site;
const site = await createSiteController({ driver, knowledge: ':memory:', act: true });

const startS = driver.clock.nowS();
site.events$.subscribe(({ type, atS, host, step, alarm }) => {
  const say = (text) => console.log(`${String(Math.round((atS - startS) / 60)).padStart(3)} min  ${text}`);
  if (step?.status === 'done') say(`${step.type} ${step.vm ? `${step.vm} → ` : ''}${step.host} (${step.reason})`);
  if (type === 'unavailable' || type === 'recovered') say(`${host} ${type}`);
  if (alarm) say(`${type}: ${alarm.metric} of ${alarm.host}`);
});

async function run(minutes) {
  for (let i = 0; i < minutes / 5; i++) {
    await site.cycle();
    driver.advance(300);
  }
}

await run(60);
driver.fail('new-1');
await run(30);
const plan = await site.place({ name: 'db-c', kind: 'db', cores: 8, memoryGib: 48, needs: ['ssd'] });
await site.apply(plan.id);
driver.repair('new-1');
await run(90);
driver.loadOutside('new-0', 0.3);
await run(30);
driver.loadOutside('new-0', 0);
await run(30);

console.table((await site.show()).hosts, ['name', 'state', 'vms', 'reservedCores']);
await site.close();
