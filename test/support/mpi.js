import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** Builds `ranks`, an MPI program that sums the numbers in a file, in the given folder. Returns its path. */
export function buildRanks(folder, mpi = 'mpich') {
  const program = join(folder, 'ranks');
  execFileSync(`mpicc.${mpi}`, ['-o', program, join(import.meta.dirname, '../backends/ranks.c')]);
  return program;
}

/** They sum to 500,500. */
export const numbers = Array.from({ length: 1000 }, (_, i) => i + 1).join('\n');
