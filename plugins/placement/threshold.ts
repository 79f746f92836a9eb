import type { Host, MakeMigration, Objective, SiteView, Vm } from 'mapek/plugin';
import { largestFirst, lowestScoring, usedHostsBy } from './choosing.js';
import { overloadLoss } from './objectives.js';
import { numberOption } from './options.js';
import { maxMovesOption, Proposal } from './proposal.js';

/** Each trial scans every host, so this bounds the time on a large site. */
const MAX_HOST_VISITS = 2e7;

/**
 * Beloglazov and Buyya's baseline, as in CloudSim. A host loaded above `threshold` sheds the VMs that migrate soonest,
 * and then the least loaded hosts are emptied. Each VM goes where the power curve rises least.
 */
export const threshold: MakeMigration = ({ options }) => {
  const above = numberOption(options, 'threshold', 0.8, 0.01, 1);
  const maxMoves = maxMovesOption(options);
  const objective: Objective = {
    name: 'hosts',
    lossOf: (host) => Math.sign(host.vms.length) + overloadLoss(host, above),
  };

  const addedWatts = (vm: Vm, host: Host): number => {
    const load = host.load + vm.usedGhzOn(host) / host.capacityGhz;
    return load > above ? Infinity : host.wattsAt(load) - host.wattsAt(host.load);
  };

  return {
    objective,
    propose(draft) {
      const proposal = new Proposal(draft, objective, maxMoves);
      let visits = 0;
      const send = (vm: Vm, site: SiteView, reason: string): boolean =>
        (visits += site.hosts.length) < MAX_HOST_VISITS &&
        proposal.move(
          vm,
          lowestScoring(vm, site, (host) => addedWatts(vm, host)),
          reason,
        );

      // Hosts that are switched on in this round, or were candidates for emptying, receive no VMs from emptied hosts.
      const remaining = new Set(draft.hosts.filter((host) => host.vms.length > 0));
      const hot = new Set(usedHostsBy(draft, (host) => -host.load).filter((host) => host.load > above));
      const cool = draft.among({ accepts: (host) => !hot.has(host) });
      for (const host of hot) {
        if (proposal.isFull) return;
        proposal.keep(() => {
          for (const vm of host.vms.toSorted((a, b) => a.memoryGib - b.memoryGib || a.serial - b.serial)) {
            if (host.load > above) send(vm, cool, `relieves ${host.name}`);
          }
          return true;
        });
      }
      const others = cool.among({ accepts: (host) => remaining.has(host) });
      for (const host of usedHostsBy(draft, (host) => host.load)) {
        if (proposal.isFull) return;
        if (hot.has(host) || proposal.receivers.has(host)) continue;
        remaining.delete(host);
        proposal.keep(() => largestFirst(host.vms, draft).every((vm) => send(vm, others, `empties ${host.name}`)));
      }
    },
  };
};
