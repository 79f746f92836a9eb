import { z } from 'zod';
import type { PowerSwitch } from 'mapek/plugin';
import { localHost, outputOf } from '../sdk/kit/index.js';
import { parseOptions, text } from './checks.js';

const command = z
  .array(text)
  .min(1)
  .refine((words) => words.some((word) => word.includes('${host}')), 'must name its host, as ${host}');
const schema = z.strictObject({
  on: command,
  off: command,
  /** Added to a minimal environment, with little more than `PATH` and `HOME`. */
  env: z.record(text, z.string()).optional(),
});

export type PowerCommandOptions = z.input<typeof schema>;

/** Switches hosts by running a program, such as `ipmitool`, with no shell. `${host}` stands for the host's name. */
export function powerCommands(options: PowerCommandOptions): PowerSwitch {
  const { on, off, env } = parseOptions('powerCommands', schema, options);
  const running = (words: string[]) => async (host: string) => {
    if (host.startsWith('-')) throw new Error(`the host name "${host}" would be taken for an option`);
    const filled = words.map((word) => word.replaceAll('${host}', () => host));
    await outputOf(localHost(env), filled);
  };
  return { on: running(on), off: running(off) };
}
