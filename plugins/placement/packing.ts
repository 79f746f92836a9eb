import { markRetainsNoVms, type Placement } from 'mapek/plugin';

/** The first host with room. */
export const firstFit = (): Placement => markRetainsNoVms({ place: (vm, site) => site.firstFitting(vm) });

/** The host with the least CPU to spare. */
export const bestFit = (): Placement => markRetainsNoVms({ place: (vm, site) => site.tightestFitting(vm) });

/** The next host with room after the one last chosen. */
export function roundRobin(): Placement {
  let next = 0;
  return markRetainsNoVms({
    place(vm, site) {
      const host = site.firstFitting(vm, next) ?? site.firstFitting(vm);
      if (host) next = host.index + 1;
      return host;
    },
  });
}
