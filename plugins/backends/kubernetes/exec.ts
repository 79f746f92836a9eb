import { PassThrough } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import {
  MAX_ERROR_CHARACTERS,
  textOf,
  type Bytes,
  type Host,
  type Result,
  type RunOptions,
} from '../../sdk/kit/host.js';
import type { ApiClient } from './api-client.js';

const [STDIN, STDOUT, STDERR, STATUS, CLOSE] = [0, 1, 2, 3, 255];
/** The first protocol version that can close a program's input. */
const PROTOCOL = 'v5.channel.k8s.io';
const FRAME_BYTES = 2 ** 16;

/** The members of the `ws` package's socket that are used here. */
interface Socket {
  protocol: string;
  send(data: Uint8Array, done: (error?: Error) => void): void;
  on(event: 'close', listener: () => void): void;
  pause(): void;
  resume(): void;
  terminate(): void;
}

/**
 * A container as a host. It uses the client's connection but not its `exec`, which has no time limit and no
 * backpressure.
 */
export function containerHost(cluster: ApiClient, pod: string, container: string, inNamespace?: string): Host {
  const running = new Set<AbortController>();

  async function run(command: readonly string[], options: RunOptions, stop: AbortController): Promise<Result> {
    const { input, output, timeoutS = 60 } = options;
    const failure = (why: string): Error => new Error(`${command[0]} in the pod ${pod}: ${why}`);
    const { exec, namespace } = await cluster.apis();
    const query = new URLSearchParams({ container, stdin: String(Boolean(input)), stdout: 'true', stderr: 'true' });
    for (const word of command) query.append('command', word);

    const stdout = new PassThrough({ highWaterMark: 2 ** 20 }).on('error', () => {});
    const [stderr, status]: [Buffer[], Buffer[]] = [[], []];
    let socket: Socket | undefined;
    const timer = setTimeout(() => stop.abort(failure(`no answer within ${timeoutS} s`)), timeoutS * 1000);
    const stopped = new Promise<never>(
      (_, reject) => (stop.signal.onabort = () => reject(stop.signal.reason as Error)),
    );

    function receive(stream: number, bytes: Buffer): boolean {
      timer.refresh();
      if (stream === STDOUT && !stdout.write(bytes)) socket?.pause();
      if (stream === STDERR && stderr.push(bytes) > 100) stderr.shift();
      if (stream === STATUS) status.push(bytes);
      return true;
    }

    async function execute(): Promise<Result> {
      const path = `/api/v1/namespaces/${inNamespace ?? namespace}/pods/${pod}/exec?${query.toString()}`;
      const opened = (await exec.handler.connect(path, null, receive).catch((event: { message: string }) => {
        // The event itself references the request, and so the token.
        throw failure(event.message);
      })) as Socket;
      socket = opened;
      if (stop.signal.aborted) opened.terminate();
      if (opened.protocol !== PROTOCOL) throw failure('files can be staged only on Kubernetes 1.30 or later');
      stdout.on('drain', () => opened.resume());
      const closed = new Promise<void>((resolve) => opened.on('close', resolve)).then(() => {
        // Ended as an error, so that a stream that was cut is never taken for a whole one.
        if (Buffer.concat(status).length === 0) throw failure('the connection broke');
        stdout.end();
      });
      if (input) send(opened, input, () => timer.refresh()).catch((error: unknown) => stop.abort(error));

      const [, text] = await Promise.all([closed, output ? output(stdout).then(() => '') : textOf(stdout)]);
      const code = parseExitCode(JSON.parse(Buffer.concat(status).toString()) as V1Status);
      if (typeof code === 'string') throw failure(code);
      return { code, stdout: text, stderr: Buffer.concat(stderr).toString().slice(-MAX_ERROR_CHARACTERS) };
    }

    try {
      return await Promise.race([execute(), stopped]);
    } finally {
      clearTimeout(timer);
      socket?.terminate();
      stdout.destroy();
    }
  }

  return {
    name: pod,
    run(command, options = {}) {
      const stop = new AbortController();
      running.add(stop);
      return run(command, options, stop).finally(() => running.delete(stop));
    },
    async close() {
      for (const stop of running) stop.abort(new Error(`the connection to the pod ${pod} was closed`));
    },
  };
}

/** Throws only if the input cannot be read. A program may end without taking all of it. */
async function send(socket: Socket, input: string | Bytes, onProgress: () => void): Promise<void> {
  const isSent = (frame: Uint8Array): Promise<boolean> =>
    new Promise((resolve) => socket.send(frame, (error) => resolve(!error)));
  for await (const chunk of typeof input === 'string' ? [Buffer.from(input)] : input) {
    for (let at = 0; at < chunk.length; at += FRAME_BYTES) {
      if (!(await isSent(Buffer.concat([Buffer.of(STDIN), chunk.subarray(at, at + FRAME_BYTES)])))) return;
      onProgress();
    }
  }
  await isSent(Buffer.of(CLOSE, STDIN));
}

/** The exit code, or the reason why the program did not run. */
function parseExitCode({ status, details, message = 'it failed' }: V1Status): number | string {
  if (status === 'Success') return 0;
  const code = details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
  return code === undefined ? message : Number(code);
}
