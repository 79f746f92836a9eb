import { hash } from 'node:crypto';
import type { LoggedJob } from '../../core/index.js';
import type { Values } from '../../descriptors/index.js';
import { plainName } from '../../plugins/readers/index.js';
import { Occurrences } from './occurrences.js';

/**
 * Gives keys to the jobs of one file that have none. A key is a hash of the job's content, and the number of equal jobs
 * before it in the file: so a second import adds nothing, yet repeats are all kept. Histories hold these keys, so what
 * is hashed must not change.
 */
export class ContentKeys {
  private readonly seen = new Occurrences();
  private names: string[] = [];
  private sorted: [name: string, plain: string][] = [];

  next(job: LoggedJob): string {
    const { application, version, resource, status, runtimeS, endedAtS, owner, id, jobId, parameters } = job;
    let content = `${application}\0${version}\0${resource}\0${status}\0${runtimeS}\0${endedAtS}\0${owner}\0${id ?? jobId}`;
    for (const [name, plain] of this.sortedNames(parameters)) content += `\0${plain}=${parameters[name]}`;
    const digest = hash('sha256', content, 'base64url');
    // Keys that rise with time go into the store's index side by side, which is much quicker than at random.
    return `${endedAtS ? Math.floor(endedAtS) : ''}:${digest.slice(0, 12)}${this.seen.add(digest) || ''}`;
  }

  /** In an order that does not depend on that of the columns. Most rows have the names of the row before. */
  private sortedNames(parameters: Values): [name: string, plain: string][] {
    const names = Object.keys(parameters);
    if (names.length !== this.names.length || names.some((name, i) => name !== this.names[i])) {
      this.names = names;
      this.sorted = names.map((name): [string, string] => [name, plainName(name)]);
      this.sorted.sort(([, a], [, b]) => Number(a > b) - Number(a < b));
    }
    return this.sorted;
  }
}
