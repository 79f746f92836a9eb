import type { Host, Vm } from 'mapek/plugin';
import { canReceive, usedHostsBy } from '../choosing.js';
import type { Proposal } from '../proposal.js';
import type { DemandForecast } from './demand.js';

/** A move must lower the expected number of overloaded hosts by this much. */
const MIN_GAIN = 0.015;
const TARGETS_TRIED = 4;

/**
 * Moves one VM from each host that is likely to be overloaded to a host in use with room to spare. The risk grows faster
 * than the load, so the same hosts are overloaded less often when their risks are even.
 */
export function evenOutRisk(proposal: Proposal, demand: DemandForecast): void {
  const { draft } = proposal;
  const sources = usedHostsBy(draft, (host) => -demand.overloadRisk(host));
  const targets = usedHostsBy(draft, (host) => demand.peakGhz(host) - host.capacityGhz);
  for (const from of sources) {
    const risk = demand.overloadRisk(from);
    if (risk < MIN_GAIN || proposal.isFull) return;
    let best: { vm: Vm; to: Host; gain: number } | undefined;
    for (const vm of from.vms) {
      const relief = risk - demand.overloadRisk(from, vm, -1);
      if (relief < (best?.gain ?? MIN_GAIN) || !proposal.canMove(vm)) continue;
      for (const to of targets.slice(0, TARGETS_TRIED)) {
        const gain = relief + demand.overloadRisk(to) - demand.overloadRisk(to, vm);
        if (gain > (best?.gain ?? MIN_GAIN) && canReceive(to, vm, draft) && draft.fits(vm, to)) best = { vm, to, gain };
      }
    }
    if (!best) continue;
    const { vm, to } = best;
    const isKept = proposal.keep(() => proposal.move(vm, to, `lowers the risk of overloading ${from.name}`));
    if (isKept) targets.splice(targets.indexOf(to), 1);
  }
}
