import { seededRandom, type Host } from 'mapek/plugin';
import type { RunComponents } from './components.js';

/**
 * Schedules the planned and random failures of a run. Each host has its own random stream, so every policy sees the
 * same failures.
 */
export function startFailures(run: RunComponents, seed: (number | string)[]): void {
  const { engine, site, setup } = run.state;
  const { planned = [], random } = setup.failures ?? {};
  // Failures may overlap, and a host is back only when the last is repaired.
  const faults = site.hosts.map((host) => (host.state === 'failed' ? 1 : 0) as number);
  const fail = (host: Host, repairS: number, then?: () => void): void => {
    if (faults[host.index]!++ === 0) failHost(run, host);
    engine.after(repairS, () => {
      if (--faults[host.index]! === 0) repairHost(run, host);
      then?.();
    });
  };

  for (const { host, atS, repairS = Infinity } of planned) engine.at(atS, () => fail(site.hostNamed(host)!, repairS));
  if (!random) return;
  for (const host of site.hosts) {
    const draw = seededRandom(...seed, 'failures', host.index);
    const exponential = (mean: number): number => -mean * Math.log1p(-draw());
    const next = (): void =>
      void engine.after(exponential(random.meanBetweenS), () => fail(host, exponential(random.meanRepairS), next));
    next();
  }
}

function failHost({ state, scheduler, lifecycle }: RunComponents, host: Host): void {
  const guests = lifecycle.interrupt(host);
  state.machineOf(host).fail();
  state.counters.hostFailures++;
  state.notify({ type: 'failed', host });
  for (const guest of guests) lifecycle.restart(guest);
  scheduler.serve();
  scheduler.migrations.consider({ type: 'failed', host });
}

function repairHost({ state, scheduler }: RunComponents, host: Host): void {
  state.machineOf(host).repair();
  state.notify({ type: 'repaired', host });
  scheduler.serve();
  scheduler.migrations.consider({ type: 'repaired', host });
}
