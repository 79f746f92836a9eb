import type { EmitSiteEvent } from '../events.js';
import type { Profiles } from '../knowledge/profiles.js';
import type { LiveModel } from '../monitor/live-model.js';
import type { LoopSettings } from '../options.js';
import { Alarms } from './alarms.js';

export interface SiteAnalyzerDeps {
  model: LiveModel;
  profiles: Profiles;
  settings: LoopSettings;
  emit: EmitSiteEvent;
  /** Called with each sample, which is a `tick` for the policies. */
  onSample: () => void;
}

/** The analyze phase: takes one sample a period for the load profiles, the alarms and the policies. */
export class SiteAnalyzer {
  readonly alarms: Alarms;
  sampleCount = 0;
  #sampledAtS = -Infinity;
  #analyzed: LiveModel['readings'] | undefined;

  constructor(private readonly deps: SiteAnalyzerDeps) {
    this.alarms = new Alarms(deps.settings.alarm);
  }

  analyze(): void {
    const { model, profiles, settings, emit, onSample } = this.deps;
    const { site, readings, changedHosts } = model;
    if (readings === this.#analyzed) return;
    this.#analyzed = readings;
    const isGone = (host: string): boolean => (readings.get(host)?.state ?? 'off') === 'off';
    for (const change of this.alarms.forget(isGone)) emit({ phase: 'analyze', ...change });
    // Readings between two cycles would outweigh the periodic ones. The margin allows for a timer that fires early.
    if (site.nowS - this.#sampledAtS < 0.9 * settings.periodS) return;
    this.#sampledAtS = site.nowS;
    this.sampleCount++;
    for (const { name, cores, state } of site.hosts) {
      if (state !== 'on') continue;
      const reading = readings.get(name)!;
      profiles.learn(reading);
      // A migration is load that no VM accounts for, and a VM that has left is still in its host's averages.
      if (changedHosts.has(name)) continue;
      for (const change of this.alarms.sample(reading, cores, site.nowS)) emit({ phase: 'analyze', ...change });
    }
    changedHosts.clear();
    onSample();
  }
}
