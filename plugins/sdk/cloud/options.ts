import { z } from 'zod';
import { callable, RENT_ALLOWANCE_S, type Clock } from 'mapek/plugin';
import { sshSchema } from '../kit/index.js';
import type { MachineAccess } from './machine-group.js';

export interface CloudOptions extends MachineAccess {
  /** The name that resources give as their `backend`. */
  name?: string;
  /** Options for every resource that does not give its own. */
  defaults?: Record<string, unknown>;
  /** More settings for cloud-init, such as `packages` or `mounts`. */
  cloudConfig?: Record<string, unknown>;
  /** How long a machine may take to answer over SSH. Default 600. */
  bootTimeoutS?: number;
  /** A machine shuts down after its job's time limit plus this. Default 1,800, which the spending cap reserves. */
  allowanceS?: number;
  /** Default 5. */
  pollS?: number;
  clock?: Clock;
}

export const seconds = (byDefault: number): z.ZodDefault<z.ZodNumber> => z.number().positive().default(byDefault);
/** One name or several, as a list. */
export const nameList = z
  .union([z.string().min(1), z.array(z.string().min(1)).min(1)])
  .transform((given) => [given].flat());
export const optionalText = z.string().min(1).optional();
/** Passed through unchecked, for the vendor to validate. */
export const optionalObject = z.looseObject({}).optional();

/** Each cloud adds its own options, and refuses any other. */
export const cloudSchema = z.object({
  name: optionalText,
  defaults: optionalObject,
  cloudConfig: optionalObject,
  bootTimeoutS: seconds(600),
  allowanceS: seconds(RENT_ALLOWANCE_S),
  pollS: seconds(5),
  clock: z.unknown().optional(),
  address: callable().optional(),
  peerAddress: callable().optional(),
  ssh: sshSchema.pick({ port: true, configFile: true, settings: true }).optional(),
  connect: callable().optional(),
  mpi: optionalText,
} satisfies Record<keyof CloudOptions, z.ZodType>);
