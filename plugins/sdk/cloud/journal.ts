import { link, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Order, PartReport } from 'mapek/plugin';

export type Times = Pick<PartReport, 'waitS' | 'bootS' | 'transferS'>;

/** An attempt's rented machines. */
export type Rental = {
  atS: number;
  /** After this they shut themselves down. */
  lifetimeS: number;
  vcpus: number;
  /** Dealt to the parts in this order. */
  machines: string[];
};

export interface KeyPair {
  private: string;
  public: string;
}

export interface Entries {
  keys: { host: KeyPair; user: KeyPair };
  /** Written before the cloud is asked, and so at first with no machines. */
  rental: Rental;
  cancelled: true;
  released: true;
  [part: `begun-${number}`]: { atS: number; times: Times };
  /** Written once the part's files are home. */
  [part: `ended-${number}`]: PartReport;
}

/**
 * How far an attempt has come, kept in its folder. It is not in the handle because `start`, `cancel` and the work
 * between polls cannot change that, and because a handle may hold no key.
 */
export class Journal {
  readonly folder: string;

  constructor(order: Order) {
    this.folder = join(order.folder, 'journal');
  }

  async read<K extends keyof Entries>(name: K): Promise<Entries[K] | undefined> {
    try {
      return JSON.parse(await readFile(join(this.folder, name), 'utf8')) as Entries[K];
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      // eslint-disable-next-line preserve-caught-error -- a parser's message quotes the text, which may be a key
      if (error instanceof SyntaxError) throw new Error(`${join(this.folder, name)} is damaged`);
      throw error;
    }
  }

  /** Which entries there are. */
  async names(): Promise<Set<string>> {
    try {
      return new Set(await readdir(this.folder));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return new Set();
      throw error;
    }
  }

  /** Of two controllers that add one entry, only the first gets `true`. */
  async add<K extends keyof Entries>(name: K, value: Entries[K]): Promise<boolean> {
    try {
      await this.put(name, JSON.stringify(value), link);
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
      throw error;
    }
  }

  replace<K extends keyof Entries>(name: K, value: Entries[K]): Promise<void> {
    return this.put(name, JSON.stringify(value), rename);
  }

  /** Only our own account can read the file, which appears whole or not at all. */
  async put(name: string, text: string, place = rename): Promise<void> {
    await mkdir(join(this.folder, '..'), { recursive: true });
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const draft = join(this.folder, `draft-${crypto.randomUUID()}`);
    try {
      await writeFile(draft, text, { mode: 0o600, flush: true });
      await place(draft, join(this.folder, name));
    } finally {
      await rm(draft, { force: true });
    }
  }

  remove(name: string): Promise<void> {
    return rm(join(this.folder, name), { force: true });
  }
}
