import FlatQueue from 'flatqueue';
import type { JobState } from '../../knowledge/job-state.js';

/** A reminder set at one stage of a job means nothing at the next, and must not replace one set there. */
const stageOf = ({ id, attempts }: JobState): string => `${id} ${attempts.length} ${attempts.at(-1)?.phase}`;

/** The times at which jobs are to be looked at again. */
export class Reminders {
  private readonly heap = new FlatQueue<{ id: string; stage: string }>();
  private readonly latestAtS = new Map<string, number>();

  set(job: JobState, atS: number): void {
    const stage = stageOf(job);
    this.latestAtS.set(stage, atS);
    this.heap.push({ id: job.id, stage }, atS);
  }

  get nextAtS(): number {
    return this.heap.peekValue() ?? Infinity;
  }

  /** Takes out what is due, and gives the jobs that still stand where they stood. */
  *due(nowS: number, jobs: ReadonlyMap<string, JobState>): Generator<string> {
    while (this.nextAtS <= nowS) {
      const [atS, { id, stage }] = [this.nextAtS, this.heap.pop()!];
      if (this.latestAtS.get(stage) !== atS) continue;
      this.latestAtS.delete(stage);
      const job = jobs.get(id);
      if (job && stageOf(job) === stage) yield id;
    }
  }
}
