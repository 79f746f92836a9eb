import type { Infrastructure } from '../../../descriptors/index.js';
import type { HostReading, Inventory, Measurements, SiteDriver, SiteMonitor, Usage, VmReading } from '../driver.js';
import { checkInventory, checkMeasurements, toInventory } from './inventory.js';
import { PINNED } from './live-model.js';
import { GuardedSource } from './source.js';

const USAGE_KEYS = ['load', 'usedMemoryGib', 'diskBytesPerS', 'networkBytesPerS', 'watts'] as const;

export interface InventoryReaderDeps {
  driver?: SiteDriver;
  monitors?: readonly SiteMonitor[];
  infrastructure?: Infrastructure;
}

/** Reads the driver and the monitors, and merges them with the operator's descriptor into one inventory. */
export class InventoryReader {
  /** The hosts that the descriptor marks as off, disabled or failed, on a site that has a driver. */
  readonly declaredStates = new Map<string, HostReading['state']>();
  readonly #driver: GuardedSource<Inventory> | undefined;
  readonly #monitors: GuardedSource<Measurements>[];
  readonly #declared: Inventory | undefined;
  readonly #declaredHosts: Map<string, HostReading>;
  readonly #declaredVms: Map<string, VmReading>;
  readonly #lastStates = new Map<GuardedSource<Measurements>, Measurements['hosts']>();

  constructor({ driver, monitors = [], infrastructure }: InventoryReaderDeps, timeoutS: number) {
    this.#driver =
      driver && new GuardedSource(driver.name, async () => checkInventory(await driver.read(), driver.name), timeoutS);
    this.#monitors = monitors.map(
      (it) => new GuardedSource(it.name, async () => checkMeasurements(await it.read()), timeoutS),
    );
    this.#declared = infrastructure && toInventory(infrastructure);
    const { hosts = [], waiting = [] } = this.#declared ?? {};
    this.#declaredHosts = byName(hosts);
    this.#declaredVms = byName(driver ? [...waiting, ...hosts.flatMap((host) => host.vms!)] : []);
    for (const { name, state } of driver ? hosts : []) if (state !== 'on') this.declaredStates.set(name, state);
  }

  /** The driver and the monitors, each with the error of its last read. */
  get sources(): { name: string; error?: string }[] {
    return [this.#driver ?? [], this.#monitors].flat().map(({ name, error }) => ({ name, error }));
  }

  /** Throws if the driver fails. */
  async read(): Promise<Inventory> {
    const monitors = this.#monitors;
    const [listed, ...measured] = await Promise.all([this.#driver?.read(), ...monitors.map((it) => this.#measure(it))]);
    const inventory = this.#driver
      ? listed
      : (this.#declared ?? { hosts: [...byName(measured.flatMap(({ hosts }) => hosts)).values()] });
    const names = new Set(inventory?.hosts.map(({ name }) => name));
    for (const [i, { hosts }] of measured.entries()) {
      if (!inventory || !hosts[0] || hosts.some(({ name }) => names.has(name))) continue;
      monitors[i]!.error ??= `none of its hosts, such as "${hosts[0].name}", is named like a host of the site`;
    }
    if (inventory?.hosts.length) return this.#merge(inventory, measured);
    const causes = this.sources.flatMap(({ name, error }) => (error ? `${name}: ${error}` : []));
    throw new Error(causes.join('\n') || 'the site has no hosts');
  }

  /** While a monitor fails, the host states that it last reported still apply, but its figures do not. */
  async #measure(monitor: GuardedSource<Measurements>): Promise<Measurements> {
    const measurements = await monitor.read();
    if (!measurements) return { hosts: this.#lastStates.get(monitor) ?? [] };
    this.#lastStates.set(
      monitor,
      measurements.hosts.map(({ name, state, note }) => ({ name, state, note })),
    );
    return measurements;
  }

  #merge(inventory: Inventory, measured: Measurements[]): Inventory {
    const hostViews = measured.map(({ hosts }) => byName(hosts));
    const vmViews = measured.flatMap(({ vms }) => (vms?.size ? [vms] : []));
    const mergeVm = (vm: VmReading): VmReading => {
      const views = vmViews.map((view) => view.get(vm.name) ?? view.get(vm.id ?? vm.name));
      return { ...this.#withDeclared(vm), ...this.#mergeUsage(vm, views) };
    };
    const hosts = inventory.hosts.map((host): HostReading => {
      const views = hostViews.map((view) => view.get(host.name));
      const { state, note } = [host, ...views].find((view) => view && view.state !== 'on') ?? host;
      const layers = [...views, host, this.#declaredHosts.get(host.name)].map((view) => view?.hardware ?? {});
      const hardware = Object.assign({}, ...layers.map(withoutUndefined)) as HostReading['hardware'];
      const features = [...new Set(layers.flatMap((layer) => layer.features ?? []))];
      return {
        ...host,
        ...{ state, note, hardware: features.length ? { ...hardware, features } : hardware },
        ...this.#mergeUsage(host, views),
        vms: vmViews.length + this.#declaredVms.size > 0 ? host.vms?.map(mergeVm) : host.vms,
      };
    });
    const overcommit = { ...inventory.overcommit, ...this.#declared?.overcommit };
    const waiting = inventory.waiting?.map((vm) => this.#withDeclared(vm));
    return { ...inventory, ...withoutUndefined(this.#declared ?? {}), overcommit, hosts, waiting };
  }

  /** Adds what the descriptor says about a VM's placement. Its size and host always come from the driver. */
  #withDeclared(vm: VmReading): VmReading {
    const declared = this.#declaredVms.get(vm.name);
    if (!declared) return vm;
    const { kind, spread, spreadBy, weight, capCores, needs = [] } = declared;
    // A snapshot that is used as the descriptor must not pin a VM permanently.
    const allNeeds = new Set([...(vm.needs ?? []), ...needs.filter((need) => need !== PINNED)]);
    return { ...vm, ...withoutUndefined({ kind, spread, spreadBy, weight, capCores }), needs: [...allNeeds] };
  }

  /** A driver's figures take precedence, as it measures a host and its VMs together. A descriptor's come last. */
  #mergeUsage(own: Usage, views: (Usage | undefined)[]): Usage {
    const all = this.#driver ? [own, ...views] : [...views, own];
    const usage: Usage = {};
    for (const key of USAGE_KEYS) usage[key] = all.find((view) => Number.isFinite(view?.[key]))?.[key];
    return usage;
  }
}

const byName = <T extends { name: string }>(items: readonly T[]): Map<string, T> =>
  new Map(items.map((item) => [item.name, item]));
const withoutUndefined = (object: object): object =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
