import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { unlessMissing, type Order, type PartReport } from 'mapek/plugin';
import { writeAtomically, writeOnce } from '../atomic-file.js';

export type PartTimes = Pick<PartReport, 'waitS' | 'bootS' | 'transferS'>;

/** An attempt's rented machines. */
export type RentedMachines = {
  atS: number;
  /** The machines power off after this. */
  lifetimeS: number;
  vcpus: number;
  /** Assigned to the parts in this order. */
  machines: string[];
};

export interface KeyPair {
  private: string;
  public: string;
}

export interface StateEntries {
  keys: { host: KeyPair; user: KeyPair };
  /** Written before the launch request, and so at first with no machines. */
  rental: RentedMachines;
  /** Written before a Kubernetes Job is created. */
  namespace: string;
  cancelled: true;
  released: true;
  [part: `begun-${number}`]: { atS: number; times: PartTimes };
  /** Written once the part's files are collected. */
  [part: `ended-${number}`]: PartReport;
}

/**
 * An attempt's progress, as one file an entry in the attempt's folder. The handle cannot hold it: `cancel` and the work
 * between polls cannot change a handle, and a handle must not contain keys.
 */
export class AttemptStateFiles {
  readonly folder: string;

  constructor(order: Order) {
    this.folder = join(order.folder, 'journal');
  }

  async read<K extends keyof StateEntries>(name: K): Promise<StateEntries[K] | undefined> {
    try {
      return JSON.parse(await readFile(join(this.folder, name), 'utf8')) as StateEntries[K];
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      // eslint-disable-next-line preserve-caught-error -- a parser's message quotes the text, which may be a key
      if (error instanceof SyntaxError) throw new Error(`${join(this.folder, name)} is damaged`);
      throw error;
    }
  }

  async names(): Promise<Set<string>> {
    return new Set(await readdir(this.folder).catch(unlessMissing));
  }

  /** Of two controllers that add one entry, only the first gets `true`. */
  async add<K extends keyof StateEntries>(name: K, value: StateEntries[K]): Promise<boolean> {
    return writeOnce(await this.preparePath(name), JSON.stringify(value));
  }

  replace<K extends keyof StateEntries>(name: K, value: StateEntries[K]): Promise<void> {
    return this.writeText(name, JSON.stringify(value));
  }

  async writeText(name: string, text: string): Promise<void> {
    await writeAtomically(await this.preparePath(name), text);
  }

  remove(name: string): Promise<void> {
    return rm(join(this.folder, name), { force: true });
  }

  private async preparePath(name: string): Promise<string> {
    await mkdir(join(this.folder, '..'), { recursive: true });
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    return join(this.folder, name);
  }
}
