import { sum, type Host, type Vm } from 'mapek/plugin';
import { largestFirst, mostEfficientEmpty, usedHostsBy, tightestEfficient } from '../choosing.js';
import type { AdmissionTest } from '../emptying.js';
import { efficiencyClass, fleetOf } from '../fleet.js';
import type { Proposal } from '../proposal.js';

/** Where efficient hosts are larger, only replacing several hosts together saves power. */
const MAX_REPLACED_TOGETHER = 6;
/** The most promising hosts come first, so the search ends after this many that are not worth replacing. */
const MAX_FAILURES = 4;

/** The cost of moving a VM now instead of waiting, in hosts. `copyS` is the migration's duration. */
export type MoveCost = (vm: Vm, copyS?: number, returnRate?: number) => number;

/** Empties hosts into more efficient ones, switching those on if needed, while the power saved exceeds the moves' cost. */
export function replaceInefficientHosts(proposal: Proposal, admits: AdmissionTest, moveCost: MoveCost): void {
  const { draft } = proposal;
  if (fleetOf(draft).efficiencyClassCount === 1) return;
  const rank = (host: Host): number => efficiencyClass(host, draft);
  const candidates = usedHostsBy(draft, (host) => host.vms.length)
    .filter((host) => rank(host) > 0 && !proposal.receivers.has(host))
    .sort((a, b) => rank(b) - rank(a));

  /** Empties `hosts` on the draft, and returns whether that is possible and worth it. */
  const replace = (hosts: Host[]): boolean => {
    const kept = draft.moves.length;
    let savedWatts = 0;
    for (const from of hosts) {
      const better = draft.among({ accepts: (host) => rank(host) < rank(from) });
      for (const vm of largestFirst(from.vms, draft)) {
        const inUse = better.among({ inUse: true, accepts: (host) => admits(vm, host) });
        const to =
          tightestEfficient(vm, inUse) ??
          mostEfficientEmpty(vm, better.among({ accepts: (host) => host.canCarry(vm) }));
        if (!to) return false;
        savedWatts += from.expectedWatts + to.expectedWatts;
        if (!proposal.move(vm, to, `replaces ${from.name} with more efficient hosts`)) return false;
        savedWatts -= from.expectedWatts + to.expectedWatts;
      }
    }
    const cost = sum(draft.moves.slice(kept).map(({ vm, from, to }) => moveCost(vm, draft.migrationS(vm, from, to))));
    return savedWatts > cost * hosts[0]!.wattsAt(0);
  };

  for (let failures = 0; candidates.length > 0 && failures < MAX_FAILURES && !proposal.isFull;) {
    const group = candidates.slice(0, MAX_REPLACED_TOGETHER);
    const count = 1 + group.findIndex((_, i) => proposal.keep(() => replace(group.slice(0, i + 1))));
    if (count === 0) failures++;
    candidates.splice(0, Math.max(count, 1));
  }
}
