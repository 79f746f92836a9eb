import { z } from 'zod';

/** About 317 years. Later times are nearly always milliseconds taken for seconds. */
export const LATEST_S = 1e10;

export const name = z
  .string()
  .min(1)
  .max(200)
  .regex(/^[^\p{Cc}]*$/u, 'cannot hold a control character');
export const amount = z.number().min(0).max(LATEST_S);
export const positive = z.number().positive().max(LATEST_S);
export const count = z.int().min(1);

export const list = <T extends z.ZodType>(xmlEntry: string, entry: T, most = 10_000): z.ZodArray<T> =>
  z.array(entry).max(most).meta({ xmlEntry });
