import type { Infrastructure, PolicyChoice, Scenario } from '../../../descriptors/index.js';
import { Site } from '../model/index.js';
import type { LoopSettings } from '../options.js';
import type { SiteChanges } from './changes.js';

const DAY_S = 86_400;

export type ScenarioOptions = SiteChanges & {
  snapshot?: string;
  /** Policies to compare, each as its changes to the configured one. */
  policies?: Partial<PolicyChoice>[];
};

export type LoopScenario = Scenario & { infrastructure: Infrastructure; policies: PolicyChoice[] };

/** A scenario of one day in which the simulator acts on `infrastructure` as the configured loop would. */
export function loopScenario(
  infrastructure: Infrastructure,
  policies: PolicyChoice[],
  { periodS, concurrentMigrations, spareHosts, expiryS, seed }: LoopSettings,
  powerSwitch: boolean,
  learnt: Record<string, string>,
): LoopScenario {
  return {
    infrastructure: withFailedHostsRunning(infrastructure),
    policies,
    durationS: DAY_S,
    periodS: Math.max(1, periodS),
    concurrentMigrations,
    loop: { powerSwitch, spareHosts, expiryS, learnt },
    seed: Math.trunc(seed),
  };
}

/** The loop counts a silent host as running while it holds VMs, so its `offWatts` become what it draws with them. */
function withFailedHostsRunning(infrastructure: Infrastructure): Infrastructure {
  if (!infrastructure.hosts.some(({ state }) => state === 'failed')) return infrastructure;
  const site = new Site(infrastructure);
  site.populate(infrastructure);
  return {
    ...infrastructure,
    hosts: infrastructure.hosts.map((entry) => {
      const host = site.hostNamed(entry.name);
      return host && entry.state === 'failed' ? { ...entry, offWatts: host.expectedWatts } : entry;
    }),
  };
}
