import type { JobStore } from '../../knowledge/job-store.js';
import type { Backend, Machine } from './backend.js';

/** A backend's machines that no open attempt accounts for. The tokens of `strays` are not this database's. */
export async function unaccountedMachines(
  backend: Backend,
  store: JobStore,
): Promise<Record<'leftOver' | 'strays', Machine[]>> {
  const machines = (await backend.machines?.()) ?? [];
  const phases = await store.phases([...new Set(machines.map(({ token }) => token))]);
  return {
    leftOver: machines.filter(({ token }) => phases.get(token) === 'closed'),
    strays: machines.filter(({ token }) => !phases.has(token)),
  };
}

/**
 * Removes the machines whose attempt this database knows to be closed, such as those that a paused controller
 * started too late. No other is touched, so a copied or restored database cannot destroy live work. Gives the strays.
 */
export async function sweep(backend: Backend, store: JobStore): Promise<Machine[]> {
  const { leftOver, strays } = await unaccountedMachines(backend, store);
  if (leftOver.length) await backend.remove?.(leftOver);
  return strays;
}
