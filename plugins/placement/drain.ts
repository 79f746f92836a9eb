import type { Host, MakeMigration, SiteDraft } from 'mapek/plugin';
import { numberOption } from './options.js';

/**
 * Yao and Papapanagiotou's migration. When a VM stops and leaves its host at most `drainBelow` used, all the others
 * move to hosts in use, in order of arrival and by the placement policy, or none does.
 */
export const drain: MakeMigration = ({ placement, options }) => {
  const drainBelow = numberOption(options, 'drainBelow', 0.2, 0, 1);

  const tryToEmpty = (host: Host, draft: SiteDraft): void => {
    if (host.vms.length === 0 || 1 - draft.cpuRoom(host) / draft.cpuLimit(host) > drainBelow + 1e-9) return;
    const before = draft.moves.length;
    const others = draft.among({ inUse: true });
    for (const vm of host.vms.toSorted((a, b) => a.serial - b.serial)) {
      const target = placement.place(vm, others);
      if (!target || !draft.tryMove(vm, target, `empties ${host.name}`)) return draft.undo(before);
    }
  };

  return {
    triggers: ['stopped'],
    propose(draft, cause) {
      for (const host of cause.type === 'stopped' ? [cause.host] : draft.hosts) tryToEmpty(host, draft);
    },
  };
};
