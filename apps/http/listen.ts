import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { InputError } from '../../descriptors/index.js';
import type { Api } from './api.js';

export interface ListenOptions {
  /** Default 8420. With 0, any free port. */
  port?: number;
  /** Default `127.0.0.1`. */
  host?: string;
  /** How long requests in progress get to finish on `close`. Default 10. */
  graceS?: number;
}

export interface Listener {
  url: string;
  /** Stops accepting requests, and resolves when those in progress have finished. */
  close(): Promise<void>;
}

/** A large upload may take long, so a whole request gets far more time than an idle connection. */
const REQUEST_TIMEOUT_MS = 6 * 3_600_000;
const IDLE_TIMEOUT_MS = 360_000;

/** Runs an API in a server of its own. */
export async function listen(api: Api, options: ListenOptions = {}): Promise<Listener> {
  const { port = 8420, graceS = 10 } = options;
  // To Node an empty host means every interface.
  const host = options.host || '127.0.0.1';
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, api.handler).setTimeout(IDLE_TIMEOUT_MS);
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE' ? new InputError(`port ${port} is in use; choose another`) : error;
  });

  async function close(): Promise<void> {
    const closed = once(server.close(), 'close');
    api.close();
    // A keep-alive connection would otherwise stay open after its last response.
    const sweeper = setInterval(() => server.closeIdleConnections(), 20);
    const limit = setTimeout(() => server.closeAllConnections(), graceS * 1000);
    await closed;
    clearInterval(sweeper);
    clearTimeout(limit);
  }
  let closing: Promise<void> | undefined;
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => (closing ??= close()),
  };
}
