import FlatQueue from 'flatqueue';
import type { JobState } from './job-state.js';

/** Where a job stands. A reminder set at one stage means nothing at the next. */
const stageOf = ({ attempts }: JobState): string => `${attempts.length} ${attempts.at(-1)?.phase}`;

/** The times at which jobs are to be looked at again. A job has one at most. */
export class Reminders {
  private readonly heap = new FlatQueue<string>();
  private readonly latest = new Map<string, { atS: number; stage: string }>();

  set(job: JobState, atS: number): void {
    this.latest.set(job.id, { atS, stage: stageOf(job) });
    this.heap.push(job.id, atS);
  }

  get nextAtS(): number {
    return this.heap.peekValue() ?? Infinity;
  }

  /** Takes out what is due, and gives the jobs that still stand where they stood. */
  *due(nowS: number, jobs: ReadonlyMap<string, JobState>): Generator<string> {
    while (this.nextAtS <= nowS) {
      const [atS, id] = [this.nextAtS, this.heap.pop()!];
      const [reminder, job] = [this.latest.get(id), jobs.get(id)];
      if (reminder?.atS !== atS) continue;
      this.latest.delete(id);
      if (job && stageOf(job) === reminder.stage) yield id;
    }
  }
}
