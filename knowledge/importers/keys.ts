import { hash } from 'node:crypto';
import { plainName, type Values } from '../../descriptors/index.js';
import type { Draft } from './source.js';

const MOST_LAYOUTS = 1000;

/**
 * Gives keys to the runs of one file that bring none. A key follows from what the run says, however that was spelt,
 * and from how often the file has said the same before: so a second import adds nothing, yet repeats are all kept.
 */
export class Keys {
  // Many small maps of small integers: one map of a million strings takes 100 MB, and stalls each time that it grows.
  private readonly counts = new Map<number, Map<number, number>>();
  private readonly layouts = new Map<string, [name: string, plain: string][]>();

  next({ application, version, resource, status, runtimeS, endedAtS, owner, id, jobId, parameters }: Draft): string {
    let said = `${application}\0${version}\0${resource}\0${status}\0${runtimeS}\0${endedAtS}\0${owner}\0${id ?? jobId}`;
    for (const [name, plain] of this.namesOf(parameters)) said += `\0${plain}=${parameters[name]}`;
    const digest = hash('sha256', said, 'base64url');

    const shard = codeOf(digest, 0, 2);
    const counts = this.counts.get(shard) ?? this.counts.set(shard, new Map()).get(shard)!;
    const mark = codeOf(digest, 2, 6) ^ (Math.imul(codeOf(digest, 6, 10), 0x9e3779b1) >> 1);
    const before = counts.get(mark) ?? 0;
    counts.set(mark, before + 1);
    // Keys that rise with time go into the store's index side by side, which is much quicker than at random.
    return `${endedAtS ? Math.floor(endedAtS) : ''}:${digest.slice(0, 12)}${before || ''}`;
  }

  /** In an order that does not depend on that of the columns. */
  private namesOf(parameters: Values): [name: string, plain: string][] {
    const names = Object.keys(parameters);
    const layout = names.join('\0');
    if (!this.layouts.has(layout)) {
      if (this.layouts.size > MOST_LAYOUTS) this.layouts.clear();
      const pairs = names.map((name): [string, string] => [name, plainName(name)]);
      this.layouts.set(
        layout,
        pairs.sort(([, a], [, b]) => Number(a > b) - Number(a < b)),
      );
    }
    return this.layouts.get(layout)!;
  }
}

/** Up to four ASCII characters as one small integer. */
function codeOf(text: string, from: number, to: number): number {
  let code = 0;
  for (let i = from; i < to; i++) code = (code << 7) | text.charCodeAt(i);
  return code;
}
