import FlatQueue from 'flatqueue';
import type { JobState } from '../../knowledge/job-state.js';

/** The times at which jobs get a `resumed` event. A timer belongs to one phase of one attempt, and is dropped when the job moves on. */
export class JobTimers {
  private readonly heap = new FlatQueue<{ id: string; key: string }>();
  private readonly earliestAtS = new Map<string, number>();

  get nextAtS(): number {
    return this.heap.peekValue() ?? Infinity;
  }

  /** Of two timers for one phase the earlier counts, since resuming sets the later one again. */
  set(job: JobState, atS: number): void {
    const key = phaseKey(job);
    if (atS >= (this.earliestAtS.get(key) ?? Infinity)) return;
    this.earliestAtS.set(key, atS);
    this.heap.push({ id: job.id, key }, atS);
  }

  /** Also drops the outdated timers at the top of the heap, so that `nextAtS` is that of a live one. */
  takeDue(nowS: number, jobs: ReadonlyMap<string, JobState>): string[] {
    const ids: string[] = [];
    while (this.heap.length) {
      const [atS, { id, key }] = [this.nextAtS, this.heap.peek()!];
      const isEarliest = this.earliestAtS.get(key) === atS;
      const isLive = isEarliest && jobs.has(id) && phaseKey(jobs.get(id)!) === key;
      if (isLive && atS > nowS) break;
      this.heap.pop();
      if (isEarliest) this.earliestAtS.delete(key);
      if (isLive) ids.push(id);
    }
    return ids;
  }
}

const phaseKey = ({ id, attempts }: JobState): string => `${id} ${attempts.length} ${attempts.at(-1)?.phase}`;
