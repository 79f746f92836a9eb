import { namesOf } from 'mapek/plugin';
import { profileOf } from '../workload/synthetic.js';
import { LongRunningVm } from './long-running-vm.js';
import type { VmScheduler } from './scheduler.js';
import type { SimulationState } from './state.js';

/** Starts the infrastructure's own VMs on their hosts, queues those that have no working host, and returns them all. */
export function installVms(state: SimulationState, scheduler: VmScheduler): Set<LongRunningVm> {
  const all = new Set<LongRunningVm>();
  const waiting: LongRunningVm[] = [];
  for (const { host: hostName, ageS = 0, load = 1, loadHistory, ...entry } of state.setup.infrastructure.vms ?? []) {
    const host = hostName === undefined ? undefined : state.site.hostNamed(hostName);
    const arrival = { ...entry, type: 'vm' as const, atS: 0, load: profileOf(loadHistory ?? load) };
    for (const name of namesOf(entry)) {
      const guest = new LongRunningVm({ ...arrival, name }, state, { arrivedS: 0 - ageS, load });
      state.counters.submitted++;
      state.record(guest, 'arrived');
      all.add(guest);
      if (host && (host.state !== 'failed' || host.isDisabled)) scheduler.install(guest, host);
      // The live loop does not restart the VMs of a failed host.
      else if (host && state.setup.loop) guest.downSinceS = 0;
      else waiting.push(guest);
    }
  }
  for (const guest of waiting) {
    guest.downSinceS = 0;
    scheduler.queue.add(guest, 0);
  }
  // The loop's first cycle places them, after its migrations.
  if (!state.setup.loop) scheduler.serve();
  return all;
}
