import { createSiteController } from 'mapek';
import { simulatedSite } from 'mapek/site';
import { onTestFinished } from 'vitest';

/** Hosts `h-0`, `h-1`, ... of 8 cores, where `cores[i]` lists the sizes of the VMs `v<i>.0`, `v<i>.1`, ... of host i. */
export function hall(...cores) {
  return {
    hosts: [{ name: 'h', count: cores.length, cores: 8, memoryGib: 32 }],
    vms: cores.flatMap((sizes, i) =>
      sizes.map((size, j) => ({ name: `v${i}.${j}`, host: `h-${i}`, cores: size, memoryGib: size, load: 0.5 })),
    ),
  };
}

/** A controller that lasts until the test ends. Unless `options` has a driver, it gets a simulated `infrastructure`. */
export async function openSite(infrastructure, options = {}) {
  const { driver = simulatedSite(infrastructure) } = options;
  const site = await createSiteController({ knowledge: ':memory:', spareHosts: 100, ...options, driver });
  onTestFinished(() => site.close());
  const events = [];
  site.events$.subscribe((event) => events.push(event));
  const hosts = async (key) => (await site.show({ maxAgeS: 0 })).hosts.map((host) => host[key]);
  return { site, driver, events, hosts };
}

export const actionsOf = ({ steps }) => steps.map(({ type, vm, host }) => [type, vm, host].filter(Boolean).join(' '));
export const outcomesOf = ({ steps }) => steps.map(({ status, note }) => note ?? status);

/** Makes each of a driver's migrations wait to be let through. `waiting` has a function for each that does so. */
export function gateMigrations(driver) {
  const migrate = driver.migrate.bind(driver);
  const gate = { waiting: [], open: () => (delete driver.migrate, gate.waiting.splice(0).forEach((pass) => pass())) };
  driver.migrate = (...move) => new Promise((pass) => gate.waiting.push(pass)).then(() => migrate(...move));
  return gate;
}

/** The same site, with no power switch. */
export const withoutSwitch = (driver) => Object.assign(driver, { power: undefined });
