import { seededRandom, type Host } from 'mapek/plugin';
import type { SimulationState } from './state.js';

export interface FailureListener {
  hostFailed(host: Host): void;
  hostRepaired(host: Host): void;
}

/**
 * Schedules the planned and random failures of a run. Each host has its own random stream, so every policy sees the
 * same failures.
 */
export function startFailures(state: SimulationState, seed: (number | string)[], listener: FailureListener): void {
  const { engine, site, setup } = state;
  const { planned = [], random } = setup.failures ?? {};
  // Failures may overlap, and a host is back only when the last is repaired.
  const faults = site.hosts.map((host) => (host.state === 'failed' ? 1 : 0) as number);
  const fail = (host: Host, repairS: number, then?: () => void): void => {
    if (faults[host.index]!++ === 0) listener.hostFailed(host);
    engine.after(repairS, () => {
      if (--faults[host.index]! === 0) listener.hostRepaired(host);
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
