import type { History, RunFilter, StoredRun } from './history.js';

const PAGE = 1000;

/** Every run that matches, oldest first, in pages that are small enough to leave the event loop free. */
export async function* runsIn(history: History, filter: RunFilter = {}): AsyncGenerator<StoredRun[]> {
  let after: StoredRun | undefined;
  do {
    const page = await history.list({ ...filter, first: 'oldest', limit: PAGE, after });
    if (page.length) yield page;
    after = page[PAGE - 1];
  } while (after);
}
