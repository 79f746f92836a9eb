import { TimeSlice } from 'mapek/plugin';

/** Work that pauses now and then, so that its caller can yield to the event loop. */
export type Work<T> = Generator<void, T, void>;

export async function finish<T>(work: Work<T>): Promise<T> {
  const slice = new TimeSlice();
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    if (slice.isDue) await slice.yield();
  }
}
