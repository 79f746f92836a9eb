import { setTimeout as sleep } from 'node:timers/promises';
import { match } from 'ts-pattern';
import { wallClock, type Clock } from '../../clock.js';
import { backoff, withTimeout } from '../../concurrency.js';
import { formatDuration } from '../../format.js';
import type { HostReading, PowerSwitch, SiteDriver } from '../driver.js';
import type { Action } from '../knowledge/plan.js';
import type { SiteStore } from '../knowledge/store.js';
import type { VmSpec } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';
import type { SiteObserver } from '../monitor/observer.js';
import type { LoopSettings } from '../options.js';

/** How long a VM is pinned after a failed migration, so that it does not make every later plan fail. */
const MIGRATION_BACKOFF_S = 3600;
const MIN_POLL_MS = 50;
const MAX_POLL_MS = 5000;

export interface ActuatorDeps {
  driver: SiteDriver;
  power: PowerSwitch | undefined;
  model: LiveModel;
  observer: SiteObserver;
  store: SiteStore;
  settings: LoopSettings;
  clock: Clock;
}

/** Takes single actions on the real site. */
export class Actuator {
  constructor(private readonly deps: ActuatorDeps) {}

  take(action: Action): Promise<void> {
    return match(action)
      .with({ type: 'place' }, ({ spec, host }) => this.#start(spec, host))
      .with({ type: 'migrate' }, ({ vm, from, host }) => this.#migrate(vm, from, host))
      .with({ type: 'power-on' }, ({ host }) => this.#switch(host, () => this.#powerOn(host)))
      .with({ type: 'power-off' }, ({ host }) => this.#switch(host, () => this.#powerOff(host)))
      .exhaustive();
  }

  /** A drained host gets no VMs from mapek, or from the site's own scheduler if the driver can cordon it. */
  async setDrained(host: string, isDrained: boolean): Promise<void> {
    if (this.deps.model.readings.has(host)) await this.#cordon(host, isDrained);
    await this.deps.store.setMark('drained', host, isDrained || undefined);
  }

  /** Polls the site until `condition` holds, and returns false after `patienceS`. A failed reading is retried. */
  async pollUntil(condition: () => boolean): Promise<boolean> {
    const { observer, settings } = this.deps;
    const deadlineS = wallClock.nowS() + settings.patienceS;
    for (let polls = 1; ; polls++) {
      if (await observer.refresh().then(condition, () => false)) return true;
      if (wallClock.nowS() > deadlineS) return false;
      await sleep(backoff(polls, MIN_POLL_MS, MAX_POLL_MS));
    }
  }

  async #start(spec: VmSpec, host: string): Promise<void> {
    const { driver, store } = this.deps;
    const { name, spread, spreadBy } = spec;
    await store.setMark('spreads', name, spread === undefined ? undefined : { spread, spreadBy });
    await this.#call(() => driver.start(spec, host));
  }

  async #migrate(name: string, from: string, to: string): Promise<void> {
    const { driver, model, clock } = this.deps;
    try {
      await this.#call(() => driver.migrate(name, from, to));
    } catch (error) {
      const vm = model.vms.get(name);
      if (vm) vm.pinnedUntilS = clock.nowS() + MIGRATION_BACKOFF_S;
      throw error;
    }
  }

  #switch(host: string, work: () => Promise<void>): Promise<void> {
    const { switching } = this.deps.observer;
    switching.add(host);
    return work().finally(() => switching.delete(host));
  }

  async #powerOn(host: string): Promise<void> {
    const { store } = this.deps;
    await this.#call(() => this.#power().on(host));
    await store.setMark('on', host, true);
    try {
      await this.#awaitState(host, 'come up', (state) => state !== 'off' && state !== 'silent');
    } finally {
      // A host that stays silent now counts as unavailable, and is not switched on again.
      await store.setMark('off', host, undefined);
    }
    await this.#cordon(host, false);
    await this.#awaitState(host, 'become available', (state) => state === 'on');
  }

  async #powerOff(host: string): Promise<void> {
    const { model, observer, store, settings, clock } = this.deps;
    const power = this.#power();
    const { hardware } = model.readings.get(host)!;
    try {
      await this.#cordon(host, true);
      // A VM may have been started on the host just before it was cordoned.
      await observer.refresh();
      if (model.readings.get(host)?.vms === undefined) throw new Error(`${host} does not list its VMs`);
      if (!model.site.hostNamed(host)!.isEmpty) throw new Error(`a VM has just come to ${host}`);
      await store.setMark('off', host, { untilS: clock.nowS() + settings.patienceS, hardware });
      await this.#call(() => power.off(host));
    } catch (error) {
      await store.setMark('off', host, undefined);
      await this.#cordon(host, false);
      throw error;
    }
    await this.#awaitState(host, 'go down', (state) => state === 'off');
    await store.setMark('off', host, { untilS: 0, hardware });
  }

  #power(): PowerSwitch {
    if (this.deps.power) return this.deps.power;
    throw new Error('switching a host needs the option power');
  }

  #cordon(host: string, isClosed: boolean): Promise<void> {
    return this.#call(() => this.deps.driver.cordon?.(host, isClosed));
  }

  #call(action: () => Promise<void> | undefined): Promise<void> {
    return withTimeout<void>(action, this.deps.settings.actionTimeoutS, 'actionTimeoutS');
  }

  async #awaitState(host: string, what: string, test: (state: HostReading['state']) => boolean): Promise<void> {
    const { model, settings } = this.deps;
    if (await this.pollUntil(() => test(model.readings.get(host)?.state ?? 'silent'))) return;
    throw new Error(`${host} did not ${what} within ${formatDuration(settings.patienceS)}`);
  }
}
