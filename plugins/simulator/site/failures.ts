import { seededRandom, type Host } from 'mapek/plugin';
import type { Hall } from './hall.js';

export interface FailureListener {
  hostFailed(host: Host): void;
  hostRepaired(host: Host): void;
}

/**
 * Sets the planned and random failures of a run going. Each host draws from a stream of its own, so every policy meets
 * the same failures.
 */
export function startFailures(hall: Hall, seed: (number | string)[], listener: FailureListener): void {
  const { engine, site, setup } = hall;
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
