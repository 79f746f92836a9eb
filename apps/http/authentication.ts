import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Caller } from '../catalogue/index.js';
import { HttpError } from './errors.js';

type Identity = string | Caller | undefined | null | false;

/** Returns the request's owner, or nothing to refuse it. It gets the host's own request: Express's, Fastify's or Node's. */
export type Authenticate<Request> = (request: Request) => Identity | Promise<Identity>;

interface Credentials {
  token?: string;
  tokens?: Record<string, string>;
  authenticate?: Authenticate<unknown>;
}

/** Identifies a request's caller, or throws an `HttpError`. `hostRequest` is passed to the host's `authenticate`. */
export type Authenticator = (incoming: IncomingMessage, hostRequest: unknown) => Promise<Caller>;

/** Tokens are looked up by their hash, which prevents timing attacks. */
const sha256 = (token: string): string => createHash('sha256').update(token).digest('base64');

export function createAuthenticator({ token, tokens = {}, authenticate }: Credentials): Authenticator {
  const known = new Map<string, Caller>(Object.entries(tokens).map(([owner, own]) => [sha256(own), { owner }]));
  if (token) known.set(sha256(token), { owner: '', isOperator: true });

  return async ({ method, headers }, request) => {
    const bearer = /^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
    const identity = (bearer && known.get(sha256(bearer))) || (await authenticate?.(request));
    if (!identity) {
      const wanted = bearer ? 'the token is not valid' : 'a token is needed, as "Authorization: Bearer TOKEN"';
      throw new HttpError(401, authenticate ? 'you are not signed in' : wanted, {
        'www-authenticate': authenticate ? 'Bearer realm="host"' : 'Bearer',
      });
    }
    if (!bearer && method !== 'GET' && method !== 'HEAD' && isCrossSite(headers)) {
      throw new HttpError(403, 'a page of another site cannot send this request');
    }
    return impersonate(typeof identity === 'string' ? { owner: identity } : identity, headers['mapek-owner']);
  };
}

/** Another site's page can make a browser send its cookies, but with these content types only if CORS allows it. */
function isCrossSite({
  'content-type': type = '',
  'sec-fetch-site': site,
  origin,
  host,
}: IncomingHttpHeaders): boolean {
  if (/^application\/(json|octet-stream)\s*(;|$)/i.test(type)) return false;
  if (site) return site !== 'same-origin';
  return origin !== undefined && origin.replace(/^https?:\/\//, '') !== host;
}

function impersonate(caller: Caller, owner: string | string[] | undefined): Caller {
  if (owner === undefined) return caller;
  if (caller.isOperator !== true) throw new HttpError(403, 'only an operator can act for another owner');
  if (!owner || owner.length > 500) throw new HttpError(400, 'Mapek-Owner must have from 1 to 500 characters');
  return { owner: Buffer.from(String(owner), 'latin1').toString() };
}
