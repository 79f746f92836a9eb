import { InputError, type Infrastructure } from '../../../descriptors/index.js';
import type { Documents, DocumentSummary } from '../../knowledge/knowledge.js';

const KIND = 'site-snapshot';
const VERSIONED = /^(.+)@([1-9]\d*)$/s;

/** The first version is stored under the plain name, and later ones as `name@2`, `name@3`, ... */
const keyFor = (name: string, version: number): string => (version === 1 ? name : `${name}@${version}`);

function parseKey(key: string): [name: string, version: number] {
  const [, name, version = '1'] = VERSIONED.exec(key) ?? [];
  return version === '1' ? [key, 1] : [name!, Number(version)];
}

/** Named snapshots. `name` means the latest version, and `name@1`, `name@2`, ... each one that was saved. */
export class SnapshotStore {
  constructor(private readonly documents: Documents) {}

  async save(name: string, snapshot: Infrastructure, nowS: number): Promise<void> {
    if (VERSIONED.test(name)) throw new InputError(`a snapshot's name cannot end in @ and a number, as "${name}" does`);
    // Another process may take the same version number first.
    for (let version = await this.#latestVersion(name), isStored = false; !isStored;) {
      const insert = (existing: unknown): unknown => {
        isStored = existing === undefined;
        return existing ?? snapshot;
      };
      await this.documents.update(KIND, keyFor(name, ++version), insert, nowS);
    }
  }

  async get(name: string): Promise<Infrastructure | undefined> {
    const key = keyFor(name, (await this.#latestVersion(name)) || 1);
    const stored = (await this.documents.get(KIND, key)) ?? (await this.documents.get(KIND, name.replace(/@1$/, '')));
    return stored as Infrastructure | undefined;
  }

  /** The newest first. */
  async list(): Promise<DocumentSummary[]> {
    const summaries = await this.documents.list(KIND);
    const latest = latestVersions(summaries);
    return summaries.map((summary) => {
      const [name, version] = parseKey(summary.name);
      return { ...summary, name: version === latest.get(name) ? name : `${name}@${version}` };
    });
  }

  async #latestVersion(name: string): Promise<number> {
    return latestVersions(await this.documents.list(KIND)).get(name) ?? 0;
  }
}

const latestVersions = (summaries: DocumentSummary[]): Map<string, number> =>
  new Map(summaries.map(({ name }) => parseKey(name)).sort((a, b) => a[1] - b[1]));
