import { hash } from 'node:crypto';
import { plainName } from '../../descriptors/index.js';
import type { Draft } from './source.js';

const SHARDS = 4096;

/**
 * Gives keys to the runs of one file that bring none. A key follows from what the run says, however that was spelt,
 * and from how often the file has said the same before: so a second import adds nothing, yet repeats are all kept.
 */
export class Keys {
  // Many small maps of small integers: one map of a million strings takes 100 MB, and stalls each time that it grows.
  private readonly counts = Array.from({ length: SHARDS }, () => new Map<number, number>());
  private readonly plainNames = new Map<string, string>();

  next(draft: Draft): string {
    const { application, version, resource, status, runtimeS, endedAtS, owner, id, jobId } = draft;
    const parameters = Object.keys(draft.parameters).map((name) => `${this.plain(name)}=${draft.parameters[name]}`);
    const said = [application, version, resource, status, runtimeS, endedAtS, owner, id ?? jobId, parameters.sort()];
    const digest = hash('sha256', said.join('\0'), 'hex');

    const counts = this.counts[parseInt(digest.slice(0, 3), 16)]!;
    const mark = parseInt(digest.slice(3, 11), 16) >> 1;
    const before = counts.get(mark) ?? 0;
    counts.set(mark, before + 1);
    // Keys that rise with time go into the store's index side by side, which is much quicker than at random.
    return `${Math.floor(endedAtS ?? 0).toString(36)}:${digest.slice(0, 20)}:${before}`;
  }

  private plain(name: string): string {
    return this.plainNames.get(name) ?? this.plainNames.set(name, plainName(name)).get(name)!;
  }
}
