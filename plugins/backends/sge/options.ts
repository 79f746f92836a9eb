import { z } from 'zod';

const word = z.union([z.string().min(1), z.number().transform(String)]).optional();

/** What a resource may give as its `options`. */
export const optionsSchema = z.strictObject({
  queue: word,
  project: word,
  account: word,
  /** The parallel environment for several cores of one node. Default `smp`. */
  pe: word,
  /** The one for several nodes. Default `mpi`. Its allocation rule should be the `vcpus` of the resource. */
  mpiPe: word,
  /** The complex under which memory is requested. Default `h_vmem`. */
  memoryComplex: word,
  /** Default `gpu`. */
  gpuComplex: word,
  /** The shell words before an `mpi` command. Default `mpirun -np "$MAPEK_RANKS"`. */
  mpi: word,
  /** More arguments for `qsub`. */
  flags: z.array(z.string()).optional(),
});
export type SgeResourceOptions = z.output<typeof optionsSchema>;

/** What `forOwner` may return. */
export const ownerSchema = optionsSchema.pick({ project: true, account: true });
