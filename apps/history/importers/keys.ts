import { hash } from 'node:crypto';
import { plainName } from '../../../plugins/readers/index.js';
import type { Values } from '../../../descriptors/index.js';
import { Occurrences } from './occurrences.js';
import type { Draft } from './source.js';

const MAX_LAYOUTS = 1000;

/**
 * Gives keys to the runs of one file that bring none. A key follows from what the run says, however that was spelt,
 * and from how often the file has said the same before: so a second import adds nothing, yet repeats are all kept.
 */
export class Keys {
  // Many small tables: a single one would stall the event loop each time that it grows.
  private readonly seen: Occurrences[] = [];
  private readonly layouts = new Map<string, [name: string, plain: string][]>();

  next({ application, version, resource, status, runtimeS, endedAtS, owner, id, jobId, parameters }: Draft): string {
    let said = `${application}\0${version}\0${resource}\0${status}\0${runtimeS}\0${endedAtS}\0${owner}\0${id ?? jobId}`;
    for (const [name, plain] of this.namesOf(parameters)) said += `\0${plain}=${parameters[name]}`;
    const digest = hash('sha256', said, 'base64url');

    const before = (this.seen[digest.charCodeAt(0)] ??= new Occurrences()).add(markOf(digest));
    // Keys that rise with time go into the store's index side by side, which is much quicker than at random.
    return `${endedAtS ? Math.floor(endedAtS) : ''}:${digest.slice(0, 12)}${before || ''}`;
  }

  /** In an order that does not depend on that of the columns. */
  private namesOf(parameters: Values): [name: string, plain: string][] {
    const names = Object.keys(parameters);
    const layout = names.join('\0');
    if (!this.layouts.has(layout)) {
      if (this.layouts.size > MAX_LAYOUTS) this.layouts.clear();
      const pairs = names.map((name): [string, string] => [name, plainName(name)]);
      this.layouts.set(
        layout,
        pairs.sort(([, a], [, b]) => Number(a > b) - Number(a < b)),
      );
    }
    return this.layouts.get(layout)!;
  }
}

/** Eight characters of base64url, whose codes lie between 45 and 122, as one exact number. */
function markOf(digest: string): number {
  let mark = 0;
  for (let i = 1; i <= 8; i++) mark = 80 * mark + digest.charCodeAt(i) - 44;
  return mark;
}
