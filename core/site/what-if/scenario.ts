import type { Infrastructure, PolicyChoice, Scenario } from '../../../descriptors/index.js';
import { Site } from '../model/index.js';
import type { LoopSettings } from '../options.js';

const DAY_S = 86_400;

export type LoopScenario = Scenario & { infrastructure: Infrastructure; policies: [PolicyChoice] };

/** A scenario of one day in which the simulator acts on `infrastructure` as the configured loop would. */
export function loopScenario(
  infrastructure: Infrastructure,
  policy: PolicyChoice,
  { periodS, concurrentMigrations, spareHosts, expiryS, seed }: LoopSettings,
  powerSwitch: boolean,
  learnt: Record<string, string>,
): LoopScenario {
  return {
    infrastructure: withoutUnavailableVms(infrastructure),
    policies: [policy],
    durationS: DAY_S,
    periodS: Math.max(1, periodS),
    concurrentMigrations,
    loop: { powerSwitch, spareHosts, expiryS, learnt },
    seed: Math.trunc(seed),
  };
}

/**
 * The simulator restarts the VMs of a failed host elsewhere, but the loop leaves them where they are. So they are
 * dropped, and their host keeps drawing the power that it draws with them.
 */
function withoutUnavailableVms(infrastructure: Infrastructure): Infrastructure {
  if (!infrastructure.hosts.some(({ state }) => state === 'failed')) return infrastructure;
  const site = new Site(infrastructure);
  site.populate(infrastructure);
  return {
    ...infrastructure,
    hosts: infrastructure.hosts.map((entry) => {
      const host = site.hostNamed(entry.name);
      return host?.state === 'failed' ? { ...entry, offWatts: host.expectedWatts } : entry;
    }),
    vms: infrastructure.vms?.filter(({ host }) => host === undefined || site.hostNamed(host)!.state !== 'failed'),
  };
}
