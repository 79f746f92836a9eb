import { setTimeout as sleep } from 'node:timers/promises';
import { match } from 'ts-pattern';
import { wallClock, type Clock } from '../clock.js';
import { formatDuration } from '../format.js';
import type { Archive } from './archive.js';
import type { HostReading, PowerSwitch, SiteDriver } from './driver.js';
import type { Settings } from './options.js';
import type { Action } from './plan.js';
import type { Watch } from './watch.js';

/** How long plans leave a VM alone after it has failed to migrate, so that it cannot hold up each of them. */
const HELD_S = 3600;
const LONGEST_PAUSE_MS = 5000;

export interface ActuatorParts {
  driver: SiteDriver;
  power: PowerSwitch | undefined;
  watch: Watch;
  archive: Archive;
  settings: Settings;
  clock: Clock;
}

/** Takes single actions on the real site. */
export class Actuator {
  constructor(private readonly parts: ActuatorParts) {}

  take(action: Action): Promise<void> {
    const { driver } = this.parts;
    return match(action)
      .with({ type: 'place' }, async ({ spec, host }) => driver.start(spec, host))
      .with({ type: 'migrate' }, ({ vm, from, host }) => this.#migrate(vm, from, host))
      .with({ type: 'power-on' }, ({ host }) => this.#switch(host, () => this.#powerOn(host)))
      .with({ type: 'power-off' }, ({ host }) => this.#switch(host, () => this.#powerOff(host)))
      .exhaustive();
  }

  /** Reads the site until `holds`, and says whether that came in time. A reading that fails is tried again. */
  async until(holds: () => boolean): Promise<boolean> {
    const { watch, settings } = this.parts;
    const deadlineS = wallClock.nowS() + settings.patienceS;
    for (let pauseMs = 50; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      if (await watch.refresh().then(holds, () => false)) return true;
      if (wallClock.nowS() > deadlineS) return false;
      await sleep(pauseMs);
    }
  }

  async #migrate(name: string, from: string, to: string): Promise<void> {
    const { driver, watch, clock } = this.parts;
    try {
      await driver.migrate(name, from, to);
    } catch (error) {
      const vm = watch.model.vms.get(name);
      if (vm) vm.heldUntilS = clock.nowS() + HELD_S;
      throw error;
    }
  }

  #switch(host: string, work: () => Promise<void>): Promise<void> {
    const { switching } = this.parts.watch;
    switching.add(host);
    return work().finally(() => switching.delete(host));
  }

  async #powerOn(host: string): Promise<void> {
    const { driver, archive } = this.parts;
    await this.#power().on(host);
    try {
      await this.#await(host, 'come up', (state) => state !== 'off' && state !== 'silent');
    } finally {
      // A host that stays silent now is unavailable, and is not tried again.
      await archive.markOff(host);
    }
    await driver.cordon?.(host, false);
    await this.#await(host, 'become available', (state) => state === 'on');
  }

  async #powerOff(host: string): Promise<void> {
    const { driver, watch, archive, settings, clock } = this.parts;
    const power = this.#power();
    const { hardware } = watch.model.readings.get(host)!;
    try {
      await driver.cordon?.(host, true);
      // Somebody may have put a VM there before the cordon was up.
      await watch.refresh();
      const { vms, departing } = watch.model.site.hostNamed(host)!;
      if (watch.model.readings.get(host)!.vms === undefined) throw new Error(`${host} does not list its VMs`);
      if (vms.length + departing > 0) throw new Error(`a VM has just come to ${host}`);
      await archive.markOff(host, { untilS: clock.nowS() + settings.patienceS, hardware });
      await power.off(host);
    } catch (error) {
      await archive.markOff(host);
      await driver.cordon?.(host, false);
      throw error;
    }
    await this.#await(host, 'go down', (state) => state === 'off');
    await archive.markOff(host, { untilS: 0, hardware });
  }

  #power(): PowerSwitch {
    if (this.parts.power) return this.parts.power;
    throw new Error('switching a host needs the option power');
  }

  async #await(host: string, what: string, holds: (state: HostReading['state']) => boolean): Promise<void> {
    const { watch, settings } = this.parts;
    if (await this.until(() => holds(watch.model.readings.get(host)?.state ?? 'silent'))) return;
    throw new Error(`${host} did not ${what} within ${formatDuration(settings.patienceS)}`);
  }
}
