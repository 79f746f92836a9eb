import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Caller } from '../catalogue/index.js';
import { Refusal } from './errors.js';

type Identity = string | Caller | undefined | null | false;

/** Says whose request this is, or nothing to refuse it. It gets the host's own request: Express's, Fastify's or Node's. */
export type Authenticate<Request> = (request: Request) => Identity | Promise<Identity>;

interface Credentials {
  token?: string;
  tokens?: Record<string, string>;
  authenticate?: Authenticate<unknown>;
}

export interface Arrival {
  method: string;
  headers: IncomingHttpHeaders;
  /** As the host's framework sees it. */
  request: unknown;
}

/** Tokens are looked up by their hash, so the time of a look-up says nothing about them. */
const digestOf = (token: string): string => createHash('sha256').update(token).digest('base64');

/** Finds the caller of each request, or throws a `Refusal`. */
export function authenticator({
  token,
  tokens = {},
  authenticate,
}: Credentials): (arrival: Arrival) => Promise<Caller> {
  const known = new Map<string, Caller>(Object.entries(tokens).map(([owner, own]) => [digestOf(own), { owner }]));
  if (token) known.set(digestOf(token), { owner: '', isOperator: true });

  return async ({ method, headers, request }) => {
    const bearer = /^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
    const identity = (bearer && known.get(digestOf(bearer))) || (await authenticate?.(request));
    if (!identity) {
      const wanted = bearer ? 'the token is not valid' : 'a token is needed, as "Authorization: Bearer TOKEN"';
      throw new Refusal(401, authenticate ? 'you are not signed in' : wanted, { 'www-authenticate': 'Bearer' });
    }
    if (!bearer && method !== 'GET' && method !== 'HEAD' && isForged(headers)) {
      throw new Refusal(403, 'a page of another site cannot send this request');
    }
    return actingFor(typeof identity === 'string' ? { owner: identity } : identity, headers['mapek-owner']);
  };
}

/** Another site's page can make a browser send its cookies, but with these content types only if CORS allows it. */
function isForged({ 'content-type': type = '', 'sec-fetch-site': site, origin, host }: IncomingHttpHeaders): boolean {
  if (/^application\/(json|octet-stream)\s*(;|$)/i.test(type)) return false;
  if (site) return site !== 'same-origin';
  return origin !== undefined && origin.replace(/^https?:\/\//, '') !== host;
}

function actingFor(caller: Caller, owner: string | string[] | undefined): Caller {
  if (owner === undefined) return caller;
  if (caller.isOperator !== true) throw new Refusal(403, 'only an operator can act for another owner');
  if (!owner || owner.length > 500) throw new Refusal(400, 'Mapek-Owner must have from 1 to 500 characters');
  return { owner: Buffer.from(String(owner), 'latin1').toString() };
}
