import { z } from 'zod';
import { flagValue } from '../../sdk/kit/index.js';

/** A resource's `options`. */
export const optionsSchema = z.strictObject({
  queue: flagValue,
  project: flagValue,
  account: flagValue,
  /** The parallel environment for several cores of one node. Default `smp`. */
  pe: flagValue,
  /** The one for several nodes. Default `mpi`. Its allocation rule should be the `vcpus` of the resource. */
  mpiPe: flagValue,
  /** The complex under which memory is requested. Default `h_vmem`. */
  memoryComplex: flagValue,
  /** Default `gpu`. */
  gpuComplex: flagValue,
  /** The shell words before an `mpi` command. Default `mpirun -np "$MAPEK_RANKS"`. */
  mpi: flagValue,
  /** More arguments for `qsub`. */
  flags: z.array(z.string()).optional(),
});
export type SgeResourceOptions = z.output<typeof optionsSchema>;

/** The result of `forOwner`. */
export const ownerSchema = optionsSchema.pick({ project: true, account: true });
