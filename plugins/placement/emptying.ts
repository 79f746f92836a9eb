import { Vm, type Host, type SiteView } from 'mapek/plugin';
import { largestFirst } from './choosing.js';
import type { Proposal } from './proposal.js';

/** To make room for a VM, this many of the roomiest hosts are tried, and each may lose up to MAX_DISPLACED VMs. */
const MAX_HOSTS_TRIED = 4;
const MAX_DISPLACED = 8;
const EMPTY_VM = new Vm({ name: '', cores: 0 }, 0);

/** A further condition, besides fitting, for moving a VM to a host in use. */
export type AdmissionTest = (vm: Vm, host: Host) => boolean;

/** Moves all the VMs of `host` to other hosts in use, by default the tightest, and returns whether it could. */
export function emptyHost(
  host: Host,
  proposal: Proposal,
  admits: AdmissionTest,
  choose = (vm: Vm, site: SiteView): Host | undefined => site.tightestFitting(vm),
): boolean {
  const targetsOf = (vm: Vm): SiteView =>
    proposal.draft.among({ inUse: true, accepts: (other) => other !== host && admits(vm, other) });
  return largestFirst(host.vms, proposal.draft).every((vm) => {
    const target = choose(vm, targetsOf(vm)) ?? makeRoom(vm, proposal, targetsOf);
    return proposal.move(vm, target, `empties ${host.name}`);
  });
}

/** The hosts of `site` with the most CPU room, whether or not any VM fits them. */
export function roomiestHosts(site: SiteView, count: number): Host[] {
  const hosts: Host[] = [];
  const others = site.among({ accepts: (host) => !hosts.includes(host) });
  for (let host; hosts.length < count && (host = others.roomiestFitting(EMPTY_VM));) hosts.push(host);
  return hosts;
}

/** Sends smaller VMs away from whichever host then fits `vm` after the fewest moves, and returns that host. */
function makeRoom(vm: Vm, proposal: Proposal, targetsOf: (vm: Vm) => SiteView): Host | undefined {
  const { draft } = proposal;
  const wanted = targetsOf(vm);
  const clear = (host: Host): boolean => {
    const isSmaller = (other: Vm): boolean => draft.cpuNeed(other, host) < draft.cpuNeed(vm, host);
    return largestFirst(host.vms.filter(isSmaller), draft)
      .slice(0, MAX_DISPLACED)
      .some(
        (other) =>
          proposal.move(other, targetsOf(other).tightestFitting(other), `makes room for ${vm.name}`) &&
          wanted.fits(vm, host),
      );
  };
  const [best] = roomiestHosts(draft.among({ inUse: true, accepts: (host) => host !== vm.host }), MAX_HOSTS_TRIED)
    .map((host) => ({ host, ...proposal.evaluate(() => clear(host)) }))
    .filter(({ gain }) => gain > -Infinity)
    .sort((a, b) => a.moves.length - b.moves.length);
  return best && clear(best.host) ? best.host : undefined;
}
