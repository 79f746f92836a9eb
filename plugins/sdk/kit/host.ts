import { spawn } from 'node:child_process';
import { pipeline } from 'node:stream/promises';

export type Bytes = AsyncIterable<Uint8Array>;

export interface RunOptions {
  input?: string | Bytes;
  /** Takes the standard output as it comes, in place of `Result.stdout`. */
  output?: (bytes: Bytes) => Promise<void>;
  /** How long the program may go on without taking or giving a byte of a stream. Default 60. */
  timeoutS?: number;
  /** What errors call the program. Default: its name. */
  label?: string;
}

export interface Result {
  /** 127 if there is no such program. */
  code: number;
  stdout: string;
  /** Its end, if it is long. */
  stderr: string;
}

/** A machine on which programs can be run. */
export interface Host {
  /** For messages. */
  name: string;
  /** Runs a program with no shell. Throws if it is unclear how that ended, and never for an exit status. */
  run(command: readonly string[], options?: RunOptions): Promise<Result>;
  close(): Promise<void>;
}

const MAX_OUTPUT_BYTES = 2 ** 28;
const MAX_ERROR_CHARACTERS = 2000;
// Schedulers hand their client's environment on to the job, which must not see the controller's secrets.
const PASSED_ON = /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|TZ|LD_LIBRARY_PATH|KRB5CCNAME|SLURM_CONF\w*|SGE_\w+)$/;

/** The controller's own host. Programs get `env`, and only those of our variables that say where things are. */
export function localHost(env: Readonly<Record<string, string>> = {}): Host {
  const name = 'this host';
  return {
    name,
    run(command, options) {
      const ours = Object.entries(process.env).filter(([variable]) => PASSED_ON.test(variable));
      return runProcess(
        `${options?.label ?? command[0]} on ${name}`,
        command,
        { ...Object.fromEntries(ours), ...env },
        options,
      );
    },
    close: async () => {},
  };
}

/** The output of a program that has to succeed. The error names the program but no argument, which may be a secret. */
export async function outputOf(host: Host, command: readonly string[], options?: RunOptions): Promise<string> {
  const result = await host.run(command, options);
  if (result.code !== 0) throw new Error(describeFailure(host, options?.label ?? command[0]!, result));
  return result.stdout;
}

/** The output of a shell script of any length that has to succeed. Its commands must not read their input. */
export const scriptOutput = (host: Host, script: string): Promise<string> => outputOf(host, ['sh'], { input: script });

export function describeFailure(host: Host, program: string, { code, stdout, stderr }: Result): string {
  const said = stderr.trim() || stdout.trim().slice(-MAX_ERROR_CHARACTERS);
  return `${program} on ${host.name} ended with status ${code}${said && `: ${said}`}`;
}

export async function runProcess(
  what: string,
  [program, ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  { input = '', output, timeoutS = 60 }: RunOptions = {},
): Promise<Result> {
  // In a process group of its own, so that the program's children can be stopped with it.
  const child = spawn(program!, args, { env, detached: true });
  const result: Result = { code: 0, stdout: '', stderr: '' };
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    result.stderr = (result.stderr + text).slice(-MAX_ERROR_CHARACTERS);
  });

  let fail!: (error: Error) => void;
  const failed = new Promise<never>((_, reject) => (fail = reject));
  const timer = setTimeout(() => fail(new Error(`${what} gave no answer within ${timeoutS} s`)), timeoutS * 1000);
  async function* watched(bytes: Bytes): Bytes {
    try {
      for await (const chunk of bytes) {
        timer.refresh();
        yield chunk;
      }
    } catch (error) {
      fail(error as Error);
    }
  }
  const ended = new Promise<void>((resolve, reject) => {
    child.on('error', reject).on('close', (code, signal) => {
      if (code === null) return reject(new Error(`${what} was ended by ${signal}`));
      result.code = code;
      resolve();
    });
  });
  // A program may end without reading all of its input. Its exit status tells whether that is a fault.
  pipeline(typeof input === 'string' ? [input] : watched(input), child.stdin).catch(() => {});
  const read = output ? output(watched(child.stdout)) : textOf(child.stdout).then((text) => (result.stdout = text));

  try {
    await Promise.race([Promise.all([ended, read]), failed]);
    return result;
  } catch (error) {
    if (child.pid === undefined && (error as NodeJS.ErrnoException).code === 'ENOENT') {
      return { code: 127, stdout: '', stderr: `${program}: not found` };
    }
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    child.stdout.destroy();
    child.stderr.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export async function textOf(bytes: Bytes): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    if ((size += chunk.length) > MAX_OUTPUT_BYTES) throw new Error('a program wrote more than the limit of 256 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
