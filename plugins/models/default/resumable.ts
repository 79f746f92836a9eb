import { TimeSlice } from 'mapek/plugin';

/** A computation that pauses at each `yield`, so that its caller can give way to the event loop. */
export type Resumable<T> = Generator<void, T, void>;

export async function runToCompletion<T>(work: Resumable<T>): Promise<T> {
  const slice = new TimeSlice();
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    if (slice.isDue) await slice.yield();
  }
}
