import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';

export type Bytes = AsyncIterable<Uint8Array>;

export interface RunOptions {
  input?: string | Bytes;
  /** Takes the standard output as it comes, in place of `Result.stdout`. */
  output?: (bytes: Bytes) => Promise<void>;
  /** How long the program may run, counted from the last byte of a streamed `input` or `output`. Default 60. */
  timeoutS?: number;
  /** The program's name in error messages. Default: the command's first word. */
  label?: string;
}

export interface Result {
  /** 127 if there is no such program. */
  code: number;
  stdout: string;
  /** The last 2,000 characters. */
  stderr: string;
}

/** A machine on which programs can be run. */
export interface Host {
  /** For messages. */
  name: string;
  /** Runs a program with no shell. Throws if its result is unknown, as after a timeout, but never for an exit status. */
  run(command: readonly string[], options?: RunOptions): Promise<Result>;
  close(): Promise<void>;
}

const MAX_OUTPUT_BYTES = 2 ** 28;
export const MAX_ERROR_CHARACTERS = 2000;
export const COMMAND_NOT_FOUND = 127;
// Schedulers hand their client's environment on to the job, which must not see the controller's secrets.
const PASSED_ON = /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|TZ|LD_LIBRARY_PATH|KRB5CCNAME|SLURM_CONF\w*|SGE_\w+)$/;

/** The controller's own host. Programs get `env`, and only the controller's variables that `PASSED_ON` lists. */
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
  const message = stderr.trim() || stdout.trim().slice(-MAX_ERROR_CHARACTERS);
  return `${program} on ${host.name} ended with status ${code}${message && `: ${message}`}`;
}

/** Runs a program of this host. `label` names it in errors, which never show an argument. */
export async function runProcess(
  label: string,
  [program, ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  { input = '', output, timeoutS = 60 }: RunOptions = {},
): Promise<Result> {
  const { execa } = await import('execa');
  // In a process group of its own, so that the program's children can be killed with it.
  const child = execa(program!, args, {
    env,
    extendEnv: false,
    detached: true,
    reject: false,
    stripFinalNewline: false,
    buffer: { stdout: false },
  });

  let fail!: (error: unknown) => void;
  const failed = new Promise<never>((_, reject) => (fail = reject));
  const timer = setTimeout(() => fail(new Error(`${label} gave no answer within ${timeoutS} s`)), timeoutS * 1000);
  async function* resettingTimer(bytes: Bytes): Bytes {
    try {
      for await (const chunk of bytes) {
        timer.refresh();
        yield chunk;
      }
    } catch (error) {
      fail(error);
    }
  }

  try {
    if (child.pid === undefined) {
      const { code } = await child;
      if (code === 'ENOENT') return { code: COMMAND_NOT_FOUND, stdout: '', stderr: `${program}: not found` };
      throw new Error(`${label} could not be started: ${code}`);
    }
    // A program may exit without reading all of its input. Its exit status tells whether that is a fault.
    pipeline(typeof input === 'string' ? [input] : resettingTimer(input), child.stdin).catch(() => {});
    // Piped at once, because execa discards output that nobody reads yet.
    const stream = child.stdout.pipe(new PassThrough());
    const read = output ? output(resettingTimer(stream)).then(() => '') : textOf(stream);
    const [{ exitCode, signal, stderr }, stdout] = await Promise.race([Promise.all([child, read]), failed]);
    if (exitCode === undefined) throw new Error(`${label} was ended by ${signal}`);
    return { code: exitCode, stdout, stderr: stderr.slice(-MAX_ERROR_CHARACTERS) };
  } catch (error) {
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    child.stdout?.destroy();
    child.stderr?.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export async function textOf(bytes: Bytes, encoding?: BufferEncoding): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    if ((size += chunk.length) > MAX_OUTPUT_BYTES) throw new Error('a program wrote more than the limit of 256 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString(encoding);
}
