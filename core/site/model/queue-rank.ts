import type { Random } from '../../random.js';

type Rank = (cores: number, memoryGib: number, serial: number) => number;

/** Ranks waiting VMs and jobs. The lowest rank is placed first. */
export function queueRank(order: string | undefined, random: Random): Rank {
  if (order === 'random') return () => random();
  // By cores, and among equals by memory.
  if (order === 'largest') return (cores, memoryGib) => -cores + 1e-6 / (1 + memoryGib);
  return (_cores, _memoryGib, serial) => serial;
}
