import pLimit from 'p-limit';
import type { Clock } from '../clock.js';
import type { Policies, SiteEvent, SiteView } from './model/index.js';
import { Alarms } from './alarm.js';
import type { Archive } from './archive.js';
import type { SiteHappening } from './controller.js';
import type { HostReading } from './driver.js';
import { LiveModel } from './model.js';
import type { Settings } from './options.js';
import type { Profiles } from './profiles.js';
import type { Survey } from './survey.js';

export interface WatchParts {
  survey: Survey;
  archive: Archive;
  profiles: Profiles;
  policies: Policies;
  settings: Settings;
  clock: Clock;
  emit: (happening: SiteHappening) => void;
}

export function announce({ placement, migration }: Policies, event: SiteEvent, site: SiteView): void {
  for (const policy of new Set([placement, migration])) policy?.observe?.(event, site);
}

/** The loop's first two phases: it keeps the model up to date, and learns from one reading a period. */
export class Watch {
  readonly model: LiveModel;
  readonly alarms: Alarms;
  /** The hosts that are being switched on or off, whose coming and going is no news. */
  readonly switching = new Set<string>();
  readonly #serial = pLimit(1);
  #queued: Promise<void> | undefined;
  #learntAtS = -Infinity;

  constructor(private readonly parts: WatchParts) {
    this.model = new LiveModel(parts.profiles, (event) => this.#tell(event));
    this.alarms = new Alarms(parts.settings.alarm);
  }

  /** Resolves after a reading that began after the call, unless one is younger than `maxAgeS`. Waiting calls share one. */
  async refresh(maxAgeS = 0): Promise<void> {
    const { model, parts } = this;
    if (model.isReady && Math.abs(parts.clock.nowS() - model.site.nowS) < maxAgeS) return;
    return (this.#queued ??= this.#serial(() => {
      this.#queued = undefined;
      return this.#read();
    }));
  }

  async #read(): Promise<void> {
    const { survey, archive, settings, clock, emit } = this.parts;
    const { model } = this;
    // The marks are read last, so that one which is set during a slow reading is not missed.
    const inventory = await survey.read();
    const marks = await archive.switchedOff();
    const nowS = clock.nowS();
    const awake: string[] = [];
    const hosts = inventory.hosts.map((host): HostReading => {
      const mark = marks.get(host.name);
      if (!mark || host.state === 'off') return host;
      const hardware = { ...mark.hardware, ...host.hardware };
      if (host.state === 'silent') return { ...host, state: 'off', note: undefined, hardware };
      if (nowS < mark.untilS) return { ...host, state: 'disabled', note: 'it is being switched off' };
      awake.push(host.name);
      return host;
    });
    const known = model.readings;
    model.update({ ...inventory, hosts }, nowS);

    emit({ phase: 'monitor', type: 'monitored', hosts: hosts.length, vms: model.vms.size });
    for (const { name, error } of survey.sources) {
      if (error) emit({ phase: 'monitor', type: 'trouble', message: `${name}: ${error}` });
    }
    for (const name of known.keys()) {
      if ((model.readings.get(name)?.state ?? 'off') !== 'off') continue;
      for (const change of this.alarms.forget(name)) emit({ phase: 'analyze', ...change });
    }
    // A timer may fire a little early, and readings between two cycles would crowd out the past.
    if (nowS - this.#learntAtS >= 0.9 * settings.periodS) this.#learn(nowS);
    for (const host of awake) await archive.markOff(host);
  }

  #learn(nowS: number): void {
    const { profiles, policies, emit } = this.parts;
    const { site, readings, stirred } = this.model;
    this.#learntAtS = nowS;
    for (const { name, cores, state } of site.hosts) {
      if (state !== 'on') continue;
      const reading = readings.get(name)!;
      profiles.learn(reading);
      // A migration is work that no VM accounts for, and a VM that has left is still in its host's figures.
      if (stirred.has(name)) continue;
      for (const change of this.alarms.sample(reading, cores, nowS)) emit({ phase: 'analyze', ...change });
    }
    stirred.clear();
    announce(policies, { type: 'tick' }, site);
  }

  #tell(event: SiteEvent): void {
    const { policies, emit } = this.parts;
    announce(policies, event, this.model.site);
    if (!('host' in event)) return;
    const host = event.host.name;
    if ('vm' in event) emit({ phase: 'monitor', type: event.type, vm: event.vm.name, host });
    else if (!this.switching.has(host)) {
      emit({ phase: 'monitor', type: event.type === 'failed' ? 'unavailable' : 'recovered', host });
    }
  }
}
