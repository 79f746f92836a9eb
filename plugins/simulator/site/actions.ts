import { didYouMean, MAX_REPLICAS, Vm, type Host, type SiteActions } from 'mapek/plugin';
import type { RunComponents } from './components.js';
import { guestOf } from './guest.js';

/** Runs `control` with the actions that a control policy may take. They are refused once it has returned. */
export function withActions(
  { state, scheduler, lifecycle }: RunComponents,
  control: (actions: SiteActions) => void,
): void {
  const { services } = lifecycle;
  const { site } = state;
  let isOpen = true;
  const check = (isValid: boolean, problem: string): void => {
    if (!isOpen) throw new TypeError('actions can be taken only during the call of control');
    if (!isValid) throw new TypeError(problem);
  };
  const switchHost = (host: Host, to: 'on' | 'off'): boolean => {
    check(!!host && site.hosts[host.index] === host, 'only one of site.hosts can be switched');
    return site.canSwitchHosts && state.machineOf(host).switch(to);
  };
  const setShare = (vm: Vm, key: 'weight' | 'capCores', value: number | undefined): void => {
    const isPositive = value === undefined ? key === 'capCores' : Number.isFinite(value) && value > 0;
    check(vm instanceof Vm && isPositive, `${key} takes one of the site's VMs and a number above 0, not ${value}`);
    const guest = guestOf(vm);
    const { load } = vm;
    guest.update(() => {
      // The cap enters the host's used CPU, so the VM's load is taken out of that sum while the cap changes.
      site.setLoad(vm, 0);
      Object.assign(vm, { [key]: value });
      site.setLoad(vm, load);
      if (key === 'weight') guest.weight = value!;
    });
  };

  try {
    control({
      site,
      get waiting() {
        return scheduler.queue.guests.map(({ vm }) => vm);
      },
      get services() {
        return [...services].map(({ status }) => status);
      },
      switchOn: (host) => switchHost(host, 'on'),
      switchOff: (host) => switchHost(host, 'off'),
      setWeight: (vm, weight) => setShare(vm, 'weight', weight),
      setCap: (vm, cores) => setShare(vm, 'capCores', cores),
      outsource(vm) {
        check(vm instanceof Vm, 'outsource takes one of the waiting VMs');
        return scheduler.outsourceWaiting(guestOf(vm));
      },
      scale(name, replicas) {
        const isInRange = Number.isInteger(replicas) && replicas >= 1 && replicas <= MAX_REPLICAS;
        check(isInRange, `a service has 1 to ${MAX_REPLICAS} replicas, not ${replicas}`);
        for (const service of services) if (service.arrival.name === name) return lifecycle.scale(service, replicas);
        const names = [...services].map(({ arrival }) => `${arrival.name}`);
        throw new TypeError(`there is no running service "${name}"${didYouMean(name, names)}`);
      },
    });
  } finally {
    isOpen = false;
  }
}
