import { errorMessage, type Infrastructure } from '../../descriptors/index.js';
import type { HostReading, Inventory, Measurements, SiteDriver, SiteMonitor, Usage, VmReading } from './driver.js';
import { PINNED } from './model.js';
import { inventoryOf } from './snapshot.js';
import type { SiteStatus } from './status.js';

/** Reads the driver and the monitors, and merges them with the operator's descriptor into one inventory. */
export class Survey {
  /** How the last reading of each went. */
  sources: SiteStatus['monitors'] = [];
  readonly #declared: Inventory | undefined;
  readonly #declaredHosts: Map<string, HostReading>;
  readonly #declaredVms: Map<string, VmReading>;
  readonly #last = new Map<SiteMonitor, Measurements>();

  constructor(
    private readonly driver: SiteDriver | undefined,
    private readonly monitors: readonly SiteMonitor[],
    infrastructure: Infrastructure | undefined,
  ) {
    this.#declared = infrastructure && inventoryOf(infrastructure);
    const { hosts = [], waiting = [] } = this.#declared ?? {};
    this.#declaredHosts = byName(hosts);
    this.#declaredVms = byName(driver ? [...waiting, ...hosts.flatMap((host) => host.vms!)] : []);
  }

  /** Throws if the driver does. */
  async read(): Promise<Inventory> {
    const { driver, monitors } = this;
    const errors = new Map<SiteDriver | SiteMonitor, string>();
    const [listed, ...measured] = await Promise.all([
      driver?.read().catch((error: unknown) => void errors.set(driver, errorMessage(error))),
      ...monitors.map((monitor) => this.#measure(monitor, errors)),
    ]);
    const inventory = driver ? listed : (this.#declared ?? { hosts: [...byName(measured.flatMap(hostsOf)).values()] });
    const names = new Set(inventory?.hosts.map(({ name }) => name));
    for (const [i, { hosts }] of measured.entries()) {
      if (!inventory || !hosts[0] || hosts.some(({ name }) => names.has(name))) continue;
      errors.set(monitors[i]!, `none of its hosts, such as "${hosts[0].name}", has the name of one of the site's`);
    }
    this.sources = [driver ?? [], monitors].flat().map((source) => ({ name: source.name, error: errors.get(source) }));
    if (!inventory?.hosts.length) {
      const causes = [...errors].map(([{ name }, error]) => `${name}: ${error}`);
      throw new Error(causes.join('\n') || 'the site has no hosts');
    }
    return this.#merge(inventory, measured);
  }

  /** While a monitor fails, its last word on which hosts are silent stands, but not its figures. */
  async #measure(monitor: SiteMonitor, errors: Map<object, string>): Promise<Measurements> {
    try {
      this.#last.set(monitor, await monitor.read());
    } catch (error) {
      errors.set(monitor, errorMessage(error));
      const hosts = this.#last.get(monitor)?.hosts ?? [];
      this.#last.set(monitor, { hosts: hosts.map(({ name, state, note }) => ({ name, state, note })) });
    }
    return this.#last.get(monitor)!;
  }

  #merge(inventory: Inventory, measured: Measurements[]): Inventory {
    const hostViews = measured.map(({ hosts }) => byName(hosts));
    const vmViews = measured.flatMap(({ vms }) => (vms?.size ? [vms] : []));
    const mergeVm = (vm: VmReading): VmReading => {
      const { kind = vm.kind, needs: declared = [] } = this.#declaredVms.get(vm.name) ?? {};
      // A snapshot that serves as the descriptor must not pin a VM for good.
      const needs = [...(vm.needs ?? []), ...declared.filter((need) => need !== PINNED)];
      const views = vmViews.map((view) => view.get(vm.name) ?? view.get(vm.id ?? vm.name));
      return { ...vm, kind, needs, ...this.#usageOf(vm, views) };
    };
    const hosts = inventory.hosts.map((host): HostReading => {
      const views = hostViews.map((view) => view.get(host.name));
      const { state, note } = [host, ...views].find((view) => view && view.state !== 'on') ?? host;
      const layers = [...views, host, this.#declaredHosts.get(host.name)].map((view) => view?.hardware ?? {});
      const hardware = Object.assign({}, ...layers.map(withoutGaps)) as HostReading['hardware'];
      const features = [...new Set(layers.flatMap((layer) => layer.features ?? []))];
      return {
        ...host,
        ...{ state, note, hardware: features.length ? { ...hardware, features } : hardware },
        ...this.#usageOf(host, views),
        vms: vmViews.length + this.#declaredVms.size > 0 ? host.vms?.map(mergeVm) : host.vms,
      };
    });
    const overcommit = { ...inventory.overcommit, ...this.#declared?.overcommit };
    return { ...inventory, ...withoutGaps(this.#declared ?? {}), overcommit, hosts, waiting: inventory.waiting };
  }

  /** A driver's own figures come first, for it measures a host and its VMs together. A descriptor's come last. */
  #usageOf(own: Usage, views: (Usage | undefined)[]): Usage {
    const all = this.driver ? [own, ...views] : [...views, own];
    const first = (key: keyof Usage): number | undefined => all.find((view) => view?.[key] !== undefined)?.[key];
    return { load: first('load'), diskBytesPerS: first('diskBytesPerS'), networkBytesPerS: first('networkBytesPerS') };
  }
}

const hostsOf = ({ hosts }: Measurements): Measurements['hosts'] => hosts;
const byName = <T extends { name: string }>(items: readonly T[]): Map<string, T> =>
  new Map(items.map((item) => [item.name, item]));
const withoutGaps = (object: object): object =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
