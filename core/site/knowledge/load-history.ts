import type { VmEntry } from '../../../descriptors/index.js';
import type { Documents } from '../../knowledge/knowledge.js';
import type { HostReading } from '../driver.js';

const DAY_S = 86_400;
const SLOT_S = 300;
const SLOTS = DAY_S / SLOT_S;
const MAX_AGE_S = 7 * DAY_S;
/** A site with n times this many VMs uses every nth slot, which bounds the stored history. */
const VMS_AT_FULL_RESOLUTION = 10_000;

interface LoadSample {
  atS: number;
  names: string[];
  loads: number[];
}

const slotAt = (atS: number): number => Math.floor(atS / SLOT_S);
const strideFor = (vmCount: number): number => Math.max(1, Math.ceil(vmCount / VMS_AT_FULL_RESOLUTION));

/** The latest measured load of each VM at each time of day. Each five-minute slot of the day is one document. */
export class LoadHistory {
  #lastSlot = -Infinity;

  constructor(private readonly documents: Documents) {}

  async record(hosts: Iterable<HostReading>, vmCount: number, atS: number): Promise<void> {
    const [slot, stride] = [slotAt(atS), strideFor(vmCount)];
    if (Math.floor(slot / stride) === Math.floor(this.#lastSlot / stride)) return;
    this.#lastSlot = slot;
    const sample: LoadSample = { atS, names: [], loads: [] };
    for (const { vms = [] } of hosts) {
      for (const { name, load = NaN } of vms) {
        if (!Number.isFinite(load)) continue;
        sample.names.push(name);
        sample.loads.push(Math.round(1000 * Math.min(Math.max(load, 0), 1)) / 1000);
      }
    }
    if (sample.names.length > 0) await this.documents.put('site-loads', `${slot % SLOTS}`, sample, atS);
  }

  /**
   * Gives each VM whose load has varied a `loadHistory` for the day that starts at `nowS`. The first value is its
   * present load, and a time of day without a sample repeats the value before it.
   */
  async addTo(vms: readonly VmEntry[], nowS: number): Promise<void> {
    const length = Math.ceil(SLOTS / strideFor(vms.length));
    const series = new Map<string, Float64Array>();
    for (const { name: slot, savedAtS } of await this.documents.list('site-loads')) {
      if (nowS - savedAtS > MAX_AGE_S) continue;
      const { names, loads } = (await this.documents.get('site-loads', slot)) as LoadSample;
      const slotsAhead = (Number(slot) - (slotAt(nowS) % SLOTS) + SLOTS) % SLOTS;
      const step = Math.floor((slotsAhead * length) / SLOTS);
      for (const [i, name] of names.entries()) {
        if (!series.has(name)) series.set(name, new Float64Array(length).fill(NaN));
        const values = series.get(name)!;
        // Documents are listed newest first.
        if (Number.isNaN(values[step])) values[step] = loads[i]!;
      }
    }
    for (const vm of vms) {
      let last = vm.load ?? 1;
      const values = Array.from(series.get(vm.name) ?? [], (load, i) => (i > 0 && load >= 0 ? (last = load) : last));
      if (values.some((load) => Math.abs(load - values[0]!) > 0.001))
        vm.loadHistory = { stepS: DAY_S / length, values };
    }
  }
}
