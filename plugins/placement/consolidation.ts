import type { Host, MakeMigration, Placement, SiteView, Vm } from 'mapek/plugin';
import { lowestScoring, sourcesBy, thriftiestEmpty } from './choosing.js';
import { empty } from './emptying.js';
import { cpuShare, fleetOf, memoryShare } from './fleet.js';
import { objectiveOf } from './objectives.js';
import { mostMovesOf, Proposal } from './proposal.js';

const fullness = (host: Host, site: SiteView): number => cpuShare(host, site) + memoryShare(host, site);

/** On an overcommitted site a VM can fit a host and still overload it. */
export const staysCalm = (vm: Vm, host: Host): boolean => host.usedGhz + vm.usedGhzOn(host) <= host.capacityGhz + 1e-9;

/** The host in use that is fullest in CPU and memory together, or else the thriftiest empty one. */
export const consolidatingPlacement = (): Placement => ({
  place(vm, site) {
    const inUse = site.among({ inUse: true });
    const fullest = fleetOf(site).isPlain
      ? inUse.tightestFitting(vm)
      : lowestScoring(vm, inUse, (host) => -fullness(host, site));
    return fullest ?? thriftiestEmpty(vm, site);
  },
});

/** Empties the least full hosts into the fullest. */
export function consolidate(proposal: Proposal): void {
  const { draft } = proposal;
  for (const host of sourcesBy(draft, (host) => fullness(host, draft))) {
    if (proposal.isFull) return;
    if (!proposal.receivers.has(host)) proposal.keep(() => empty(host, proposal, staysCalm));
  }
}

/** CACTOS's: packs the VMs on as few hosts as it can, and never onto an empty one. */
export const consolidatingMigration: MakeMigration = ({ options }) => {
  const objective = objectiveOf(options, 'hosts');
  const mostMoves = mostMovesOf(options);
  return { objective, propose: (draft) => consolidate(new Proposal(draft, objective, mostMoves)) };
};
