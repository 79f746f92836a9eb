import { didYouMean, Host, InputError, toInventory, parseInfrastructure, wallClock } from 'mapek/plugin';
import type {
  Clock,
  HostReading,
  Infrastructure,
  Inventory,
  PowerSwitch,
  SiteDriver,
  Usage,
  VmReading,
  VmSpec,
} from 'mapek/plugin';

export interface SimulatedSiteOptions {
  /** The share of its cores that a VM uses at a time since the start. By default it follows its `loadHistory` or `load`. */
  load?: (vm: VmSpec, elapsedS: number) => number;
}

interface SimulatedHost extends HostReading {
  vms: VmReading[];
  /** The share of its CPU that goes to something other than its VMs. */
  outside: number;
}

/** A driver for a site in memory, where actions take no time. Its extra methods simulate outside changes. */
export function simulatedSite(infrastructure: Infrastructure, options: SimulatedSiteOptions = {}): SimulatedSite {
  return new SimulatedSite(toInventory(parseInfrastructure(infrastructure)), options);
}

export class SimulatedSite implements SiteDriver {
  readonly name = 'simulator';
  /** The real time, plus what `advance` has added. */
  readonly clock: Clock = { nowS: () => wallClock.nowS() + this.#skippedS };
  readonly power: PowerSwitch = {
    on: async (host) => this.repair(host),
    off: async (host) => void Object.assign(this.#host(host), { state: 'off', vms: [] }),
  };
  readonly #hosts: Map<string, SimulatedHost>;
  readonly #startS = wallClock.nowS();
  #skippedS = 0;
  #agedS = 0;
  #waiting: readonly VmSpec[];

  constructor(
    private readonly inventory: Inventory,
    private readonly options: SimulatedSiteOptions,
  ) {
    this.#hosts = new Map(
      inventory.hosts.map((host) => [
        host.name,
        { ...host, vms: [...host.vms!], outside: host.hardware?.outsideLoad ?? 0 },
      ]),
    );
    this.#waiting = inventory.waiting ?? [];
  }

  async read(): Promise<Inventory> {
    const { load } = this.options;
    const elapsedS = this.clock.nowS() - this.#startS;
    const hosts = [...this.#hosts.values()].map(({ outside, ...host }): HostReading => {
      for (const vm of host.vms) {
        if (load) vm.load = load(vm, elapsedS);
        else if (vm.loadHistory) vm.load = loadAt(vm.loadHistory, elapsedS);
        if (vm.ageS !== undefined) vm.ageS += elapsedS - this.#agedS;
      }
      return host.state === 'silent' ? { ...host, vms: undefined } : { ...host, ...hostUsage(host, outside) };
    });
    this.#agedS = elapsedS;
    return { ...this.inventory, hosts, waiting: this.#waiting };
  }

  async migrate(vm: string, from: string, to: string): Promise<void> {
    const target = this.#host(to);
    target.vms = [...target.vms, this.stop(vm, from)];
  }

  async start(vm: VmSpec & Usage, host: string): Promise<void> {
    const target = this.#host(host);
    target.vms = [...target.vms, { ...vm }];
    this.#waiting = this.#waiting.filter(({ name }) => name !== vm.name);
  }

  stop(vm: string, host: string): VmReading {
    const source = this.#host(host);
    const found = source.vms.find(({ name }) => name === vm);
    if (!found) throw new InputError(`there is no VM "${vm}" on ${host}`);
    source.vms = source.vms.filter((other) => other !== found);
    return found;
  }

  /** Makes a host silent. Its VMs are still there when it is repaired. */
  fail(host: string): void {
    this.#host(host).state = 'silent';
  }

  repair(host: string): void {
    this.#host(host).state = 'on';
  }

  /** Gives a share of a host's CPU to something other than its VMs. */
  loadOutside(host: string, share: number): void {
    this.#host(host).outside = share;
  }

  advance(seconds: number): void {
    this.#skippedS += seconds;
  }

  #host(name: string): SimulatedHost {
    const host = this.#hosts.get(name);
    if (host) return host;
    throw new InputError(`there is no host "${name}"${didYouMean(name, this.#hosts.keys())}`);
  }
}

const loadAt = ({ stepS, values }: NonNullable<VmReading['loadHistory']>, elapsedS: number): number =>
  values[Math.floor(elapsedS / stepS) % values.length]!;

function hostUsage({ name, state, hardware, vms = [] }: HostReading, outside: number): Usage {
  const { cores, frequencyGhz } = new Host(0, name, { name, ...hardware, cores: hardware!.cores! });
  let busyCores = 0;
  for (const vm of vms) {
    const speed = (vm.frequencyGhz ?? frequencyGhz) / frequencyGhz;
    busyCores += speed * Math.min(vm.cores * (vm.load ?? 1), vm.capCores ?? Infinity);
  }
  return state === 'off' ? {} : { load: Math.min(1, outside + busyCores / cores) };
}
