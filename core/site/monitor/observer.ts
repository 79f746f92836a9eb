import type { Clock } from '../../clock.js';
import { batched } from '../../concurrency.js';
import type { HostReading, VmReading } from '../driver.js';
import type { EmitSiteEvent } from '../events.js';
import type { Marks, SiteStore } from '../knowledge/store.js';
import type { SiteEvent } from '../model/index.js';
import type { InventoryReader } from './inventory-reader.js';
import type { LiveModel } from './live-model.js';

export interface SiteObserverDeps {
  reader: InventoryReader;
  model: LiveModel;
  store: SiteStore;
  clock: Clock;
  emit: EmitSiteEvent;
  /** Called after each reading, with the changes since the previous one. */
  onChanges: (events: SiteEvent[]) => void;
}

/** The monitor phase: reads the site and updates the live model. */
export class SiteObserver {
  /** Hosts that are being switched on or off. No `unavailable` or `recovered` event is emitted for them. */
  readonly switching = new Set<string>();
  readonly #sharedRead = batched(() => this.#read());

  constructor(private readonly deps: SiteObserverDeps) {}

  /** Resolves after a reading that began after this call, unless the last one is younger than `maxAgeS`. */
  async refresh(maxAgeS = 0): Promise<void> {
    const { model, clock } = this.deps;
    if (!model.isReady || Math.abs(clock.nowS() - model.site.nowS) >= maxAgeS) await this.#sharedRead();
  }

  async #read(): Promise<void> {
    const { reader, model, store, clock, emit, onChanges } = this.deps;
    const inventory = await reader.read();
    // The marks are read last, so that one which is set during a slow reading is not missed.
    const marks = await store.marks();
    const nowS = clock.nowS();
    const hosts = inventory.hosts.map((host) => this.#applyMarks(host, marks, nowS));
    const withSpread = (vm: VmReading): VmReading => (vm.spread ? vm : { ...vm, ...marks.spreads.get(vm.name) });
    for (const host of marks.spreads.size > 0 ? hosts : []) host.vms = host.vms?.map(withSpread);
    const events = model.update({ ...inventory, hosts }, nowS);

    onChanges(events);
    for (const event of events) this.#emitChange(event);
    emit({ phase: 'monitor', type: 'monitored', hosts: hosts.length, vms: model.vms.size });
    for (const { name, error } of reader.sources) {
      if (error) emit({ phase: 'monitor', type: 'trouble', message: `${name}: ${error}` });
    }
    for (const { name, state } of inventory.hosts) {
      const wasSwitchedOnByOthers =
        state !== 'off' && state !== 'silent' && nowS >= (marks.off.get(name)?.untilS ?? NaN);
      if (wasSwitchedOnByOthers) await store.setMark('off', name, undefined);
    }
  }

  /** Corrects a host's state by what mapek has done to it, and by what the descriptor says. */
  #applyMarks(host: HostReading, marks: Marks, nowS: number): HostReading {
    const { reader, model } = this.deps;
    const { name, state } = host;
    const offMark = marks.off.get(name);
    const declared = reader.declaredStates.get(name);
    const hardware = offMark ? { ...offMark.hardware, ...host.hardware } : host.hardware;
    const disabled = (note: string): HostReading => {
      const isDown = state === 'silent' || state === 'off';
      return { ...host, state: isDown ? 'silent' : 'disabled', note, hardware };
    };
    if (declared === 'silent') return disabled('the descriptor marks it as failed');
    if (declared === 'disabled') return disabled('the descriptor marks it as disabled');
    if (marks.drained.has(name)) return disabled('it is drained for maintenance');

    const isDeclaredOff = declared === 'off' && !marks.on.has(name);
    if (state === 'off' || (!offMark && !isDeclaredOff)) return host;
    if (state === 'silent') {
      const holdsVms = model.isReady && model.site.hostNamed(name)?.vms.length;
      return offMark || !holdsVms ? { ...host, state: 'off', note: undefined, hardware } : host;
    }
    if (offMark && nowS < offMark.untilS) return disabled('it is being switched off');
    return isDeclaredOff ? disabled('the descriptor marks it as off, but it is running') : host;
  }

  #emitChange(event: SiteEvent): void {
    if (!('host' in event)) return;
    const { emit } = this.deps;
    const host = event.host.name;
    if ('vm' in event) emit({ phase: 'monitor', type: event.type, vm: event.vm.name, host });
    else if (!this.switching.has(host)) {
      emit({ phase: 'monitor', type: event.type === 'failed' ? 'unavailable' : 'recovered', host });
    }
  }
}
