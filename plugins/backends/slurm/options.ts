import { z } from 'zod';
import { flagValue } from '../../sdk/kit/index.js';

/** A resource's `options`. */
export const optionsSchema = z.strictObject({
  partition: flagValue,
  account: flagValue,
  qos: flagValue,
  constraint: flagValue,
  reservation: flagValue,
  /** As in `--clusters`: another cluster than the login node's, or several, separated by commas. */
  clusters: flagValue,
  exclusive: z.boolean().optional(),
  /** Whether jobs ask for memory. Default: true, unless the nodes have none configured. */
  requestMemory: z.boolean().optional(),
  /** As in `--gres=gpu:a100:2`. */
  gpuType: flagValue,
  /** The shell words before an `mpi` command. Default `srun`. */
  mpi: flagValue,
  /** More arguments for `sbatch`. */
  flags: z.array(z.string()).optional(),
});
export type SlurmResourceOptions = z.output<typeof optionsSchema>;

/** The result of `forOwner`. */
export const ownerSchema = optionsSchema.pick({ account: true, qos: true });

const SHORT_FLAGS = { partition: '-p', account: '-A', qos: '-q', constraint: '-C', clusters: '-M' } as const;

/** Moves the `flags` that decide where a job goes into the options, so that polls and limits follow the job there. */
export function absorbFlags(options: SlurmResourceOptions): SlurmResourceOptions {
  const [result, rest, flags] = [{ ...options }, [...(options.flags ?? [])], [] as string[]];
  for (let flag; (flag = rest.shift()) !== undefined;) {
    const [, name, value] = /^(--\w+|-\w)=?(.*)$/s.exec(flag.replace(/^--cluster(?==|$)/, '--clusters')) ?? [];
    const [key] = Object.entries(SHORT_FLAGS).find(([long, short]) => name === short || name === `--${long}`) ?? [];
    if (key && !value!.startsWith('-')) result[key as keyof typeof SHORT_FLAGS] = value || rest.shift();
    else flags.push(flag);
  }
  return { ...result, flags };
}

/** The clusters that a job may go to. `undefined` stands for the login node's own. */
export const clustersOf = ({ clusters }: SlurmResourceOptions): (string | undefined)[] =>
  clusters?.split(',') ?? [undefined];

export const clusterFlag = (cluster?: string): string[] => (cluster ? [`--clusters=${cluster}`] : []);
