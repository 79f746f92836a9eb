import type { JobStore } from '../knowledge/job-store.js';
import type { Backend, Machine } from './backend.js';

export interface Swept {
  removed: Machine[];
  /** They carry a token that this database never issued. */
  strays: Machine[];
}

/**
 * Removes the machines whose attempt this database knows to be closed, such as those that a paused controller
 * started too late. No other is touched, so a copied or restored database cannot destroy live work.
 */
export async function sweep(backend: Backend, store: JobStore): Promise<Swept> {
  const machines = (await backend.machines?.()) ?? [];
  const phases = machines.length ? await store.phases([...new Set(machines.map(({ token }) => token))]) : undefined;
  const removed = machines.filter(({ token }) => phases!.get(token) === 'closed');
  if (removed.length) await backend.remove?.(removed);
  return { removed, strays: machines.filter(({ token }) => !phases!.has(token)) };
}
