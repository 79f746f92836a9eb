import type { Host, MakeMigration, SiteDraft, Vm } from 'mapek/plugin';
import { largestFirst, usedHostsBy, mostEfficientEmpty } from './choosing.js';
import { consolidate } from './consolidation.js';
import { roomiestHosts } from './emptying.js';
import { objectiveOption } from './objectives.js';
import { maxMovesOption, Proposal } from './proposal.js';

/** As in Lin and Kernighan's own search, a move looks only at a few promising partners. */
const PARTNER_HOSTS = 2;
const SIZES_PAIRED = 4;

type TrialMoves = () => boolean;

/**
 * CACTOS's local search: for each host the best single move, or failing that the best double move. Emptying a host takes
 * several moves, none of which gains alone, so such chains are tried first and kept if they gain as a whole.
 */
export const linKernighan: MakeMigration = ({ options }) => {
  const objective = objectiveOption(options, 'energy');
  const maxMoves = maxMovesOption(options);
  const reason = `improves ${objective.name === 'hosts' ? 'the packing' : `the ${objective.name}`}`;
  return {
    objective,
    propose(draft) {
      if (objective.name !== 'balance') consolidate(new Proposal(draft, objective, maxMoves));
      const proposal = new Proposal(draft, objective, maxMoves);
      for (const neighbours of [singles, doubles]) {
        for (let before = -1; before < draft.moves.length;) {
          before = draft.moves.length;
          for (const host of usedHostsBy(draft, (host) => -objective.lossOf(host, draft))) {
            if (!proposal.isFull) proposal.keepBest(neighbours(host, proposal, reason));
          }
        }
      }
    },
  };
};

function* singles(host: Host, proposal: Proposal, reason: string): Iterable<TrialMoves> {
  const { draft } = proposal;
  const vms = distinct(host, proposal);
  for (const vm of vms) {
    for (const target of targetsOf(vm, draft)) yield () => proposal.move(vm, target, reason);
  }
  // A more efficient host saves power only if it takes all the VMs of this one.
  const replacement = vms[0] && mostEfficientEmpty(vms[0], draft);
  if (replacement) yield () => [...host.vms].every((vm) => proposal.move(vm, replacement, `replaces ${host.name}`));
}

/** `a` goes to the host of `b`, which takes its place or goes on to a third. They go in whichever order has room. */
function* doubles(host: Host, proposal: Proposal, reason: string): Iterable<TrialMoves> {
  const { draft } = proposal;
  const own = sampleSizes(distinct(host, proposal));
  for (const partner of roomiestHosts(
    draft.among({ inUse: true, accepts: (other) => other !== host }),
    PARTNER_HOSTS,
  )) {
    for (const b of sampleSizes(distinct(partner, proposal))) {
      for (const onward of new Set([host, draft.tightestFitting(b) ?? host])) {
        const second = (): boolean => proposal.move(b, onward, reason);
        for (const a of own) {
          const first = (): boolean => proposal.move(a, partner, reason);
          yield () => (first() ? second() : second() && first());
        }
      }
    }
  }
}

function targetsOf(vm: Vm, draft: SiteDraft): Set<Host | undefined> {
  return new Set([draft.roomiestFitting(vm), draft.among({ inUse: true }).tightestFitting(vm)]);
}

/** One movable VM of each size and load, the largest first. */
function distinct(host: Host, proposal: Proposal): Vm[] {
  const isLike = (a: Vm, b?: Vm): boolean =>
    a.cores === b?.cores &&
    a.spread === b.spread &&
    a.memoryGib === b.memoryGib &&
    a.load === b.load &&
    a.needs.length === b.needs.length;
  const vms = largestFirst(host.vms, proposal.draft).filter((vm) => proposal.canMove(vm));
  return vms.filter((vm, i) => !isLike(vm, vms[i - 1]));
}

/** A few VMs from the largest to the smallest. */
function sampleSizes(vms: Vm[]): Vm[] {
  if (vms.length <= SIZES_PAIRED) return vms;
  return Array.from({ length: SIZES_PAIRED }, (_, i) => vms[Math.round((i * (vms.length - 1)) / (SIZES_PAIRED - 1))]!);
}
