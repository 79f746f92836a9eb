import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { InputError } from '../../descriptors/index.js';
import type { Api } from './api.js';

export interface ListenOptions {
  /** Default 8420. With 0, any that is free. */
  port?: number;
  /** Default `127.0.0.1`. */
  host?: string;
  /** How long requests under way get to finish on `close`. Default 10. */
  graceS?: number;
}

export interface Listener {
  url: string;
  /** Takes no more requests, and resolves when those under way have been answered. */
  close(): Promise<void>;
}

/** A large upload may take long, so a request as a whole gets far more time than a silence does. */
const REQUEST_MS = 6 * 3_600_000;
const SILENCE_MS = 360_000;

/** Runs an API in a server of its own. */
export async function listen(api: Api, options: ListenOptions = {}): Promise<Listener> {
  const { port = 8420, graceS = 10 } = options;
  // To Node an empty host means every interface.
  const host = options.host || '127.0.0.1';
  const server = createServer({ requestTimeout: REQUEST_MS }, api.handler).setTimeout(SILENCE_MS);
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE' ? new InputError(`port ${port} is in use; choose another`) : error;
  });

  async function close(): Promise<void> {
    const closed = once(server.close(), 'close');
    api.close();
    // A connection that is kept alive would otherwise stay open after its last answer.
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
