import { InputError, type Host, type Placement } from 'mapek/plugin';

/**
 * The trace's own placement, even where it overfills a host. A name that the site does not know stands for the first
 * host that no other name has taken.
 */
export function recorded(): Placement {
  const assigned = new Map<string, Host>();
  const taken = new Set<Host>();
  let next = 0;
  return {
    overfills: true,
    place(vm, site) {
      const name = vm.recordedHost;
      if (name === undefined)
        throw new InputError(`"recorded" needs a trace that names hosts, and ${vm.name} has none`);
      // A VM that is to be moved, or whose host is down, has no record to follow.
      if (vm.host) return site.firstFitting(vm);
      while (taken.has(site.hosts[next]!)) next++;
      const host = assigned.get(name) ?? site.hostNamed(name) ?? site.hosts[next];
      if (!host)
        throw new InputError(`the trace names more hosts than the site's ${site.hosts.length}, such as ${name}`);
      assigned.set(name, host);
      taken.add(host);
      return host.state === 'failed' ? site.firstFitting(vm) : host;
    },
  };
}
