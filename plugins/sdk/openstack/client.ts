import { didYouMean, errorMessage, InputError, wallClock } from 'mapek/plugin';
import { resolveLogin, type Login, type OpenStackCredentials } from './credentials.js';

export type { OpenStackCredentials };

const RENEW_BEFORE_S = 120;

export interface OpenStackOptions extends OpenStackCredentials {
  /** How long one request may take. Default 30. */
  timeoutS?: number;
}

export interface OpenStackRequest {
  /** Default: `POST` with a body, else `GET`. */
  method?: string;
  query?: Record<string, string | number | boolean | undefined>;
  /** Sent as JSON. */
  body?: unknown;
  /** The service's microversion, such as `2.53`. */
  version?: string;
}

/** `service` is a type in the catalogue, such as `compute` or `placement`; `path` starts with a slash. */
export interface OpenStackClient {
  /** Does not retry, except once with a new token if the old one was rejected. */
  request<T = unknown>(service: string, path: string, call?: OpenStackRequest): Promise<T>;
  /** The entries under `key` on every page. If a page fails, the whole list does. */
  list<T = unknown>(service: string, path: string, key: string, call?: OpenStackRequest): Promise<T[]>;
}

/** A service answered with an error. Any other error leaves it unclear whether the request took effect. */
export class OpenStackError extends Error {
  override readonly name = 'OpenStackError';

  constructor(
    message: string,
    readonly status: number,
    /** The service's type, or `identity` where the login failed. */
    readonly service: string,
  ) {
    super(message);
  }
}

interface KeystoneSession {
  token: string;
  expiresAtS: number;
  catalog: { type: string; endpoints: { interface: string; region_id?: string; url: string }[] }[];
}

interface ListingPage {
  [key: string]: unknown;
  /** Glance's way to name the next page. */
  next?: string;
}

/** Logs in at the first call. No error holds the password or the token. */
export function openStackClient(options: OpenStackOptions = {}, env = process.env): OpenStackClient {
  const { timeoutS = 30 } = options;
  let session: Promise<KeystoneSession> | undefined;

  async function send(service: string, url: URL, init: RequestInit, secret: string): Promise<[unknown, Headers]> {
    const what = `OpenStack ${service}, ${init.method} ${url.origin}${url.pathname}`;
    const redact = (text: string): string => text.replaceAll(secret, '***');
    let response: Response, text: string;
    try {
      // A redirect would carry the token to wherever it points.
      response = await fetch(url, { ...init, redirect: 'manual', signal: AbortSignal.timeout(timeoutS * 1000) });
      text = await response.text();
    } catch (error) {
      // eslint-disable-next-line preserve-caught-error -- the cause may quote a header
      throw new Error(`${what}: ${redact(errorMessage((error as Error).cause ?? error))}`);
    }
    const json = response.headers.get('content-type')?.includes('json') && text ? tryParseJson(text) : undefined;
    if (response.ok && (json !== undefined || !text)) return [json, response.headers];
    if (response.ok) throw new Error(`${what}: the answer is not JSON`);
    const reason = redact(findFault(json) ?? response.statusText);
    throw new OpenStackError(`${what}: ${response.status} ${reason}`, response.status, service);
  }

  async function logIn({ url, body, secret }: Login): Promise<KeystoneSession> {
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    const [answer, headers] = await send('identity', new URL(url), init, secret);
    const { expires_at, catalog = [] } = (answer as { token: { expires_at: string } & Partial<KeystoneSession> }).token;
    return { token: headers.get('x-subject-token')!, expiresAtS: Date.parse(expires_at) / 1000, catalog };
  }

  /** Concurrent calls share one login, also when they all find that the token is `rejected`. */
  async function sessionFor(login: Login, rejected?: KeystoneSession): Promise<KeystoneSession> {
    const cached = session;
    const current = await cached?.catch(() => undefined);
    if (current && current !== rejected && current.expiresAtS - RENEW_BEFORE_S > wallClock.nowS()) return current;
    if (session === cached) session = logIn(login);
    return session!;
  }

  async function request<T>(service: string, path: string, call: OpenStackRequest = {}): Promise<T> {
    const login = resolveLogin(options, env);
    const ask = async ({ token, catalog }: KeystoneSession): Promise<T> => {
      const url = new URL(findEndpoint(catalog, service, login) + path);
      for (const [name, value] of Object.entries(call.query ?? {})) {
        if (value !== undefined) url.searchParams.set(name, String(value));
      }
      const body = call.body === undefined ? undefined : JSON.stringify(call.body);
      const headers = {
        accept: 'application/json',
        'x-auth-token': token,
        ...(body && { 'content-type': 'application/json' }),
        ...(call.version && { 'openstack-api-version': `${service} ${call.version}` }),
      };
      const [answer] = await send(
        service,
        url,
        { method: call.method ?? (body ? 'POST' : 'GET'), headers, body },
        token,
      );
      return answer as T;
    };
    const first = await sessionFor(login);
    return ask(first).catch(async (error: unknown) => {
      if (!(error instanceof OpenStackError && error.status === 401)) throw error;
      return ask(await sessionFor(login, first));
    });
  }

  async function list<T>(service: string, path: string, key: string, call: OpenStackRequest = {}): Promise<T[]> {
    const pages: T[][] = [];
    const markers = new Set<string>();
    let marker: string | undefined;
    do {
      const page = await request<ListingPage | undefined>(service, path, { ...call, query: { ...call.query, marker } });
      if (!Array.isArray(page?.[key])) throw new Error(`OpenStack ${service}, ${path}: the answer has no ${key}`);
      pages.push(page[key] as T[]);
      marker = nextMarker(page, key);
      if (marker && markers.has(marker)) throw new Error(`OpenStack ${service}, ${path}: the listing repeats a page`);
      if (marker) markers.add(marker);
    } while (marker);
    // Nova lists a server twice if it is scheduled between two pages.
    return [...new Map(pages.flat().map((entry) => [(entry as { id?: unknown }).id ?? entry, entry])).values()];
  }

  return { request, list };
}

function findEndpoint(catalog: KeystoneSession['catalog'], service: string, login: Login): string {
  const offered = catalog
    .flatMap(({ type, endpoints }) => (type === service ? endpoints : []))
    .filter((endpoint) => endpoint.interface === login.interface);
  const regions = [...new Set(offered.map(({ region_id }) => region_id ?? ''))];
  if (login.region === undefined && regions.length > 1) {
    throw new InputError(`OpenStack needs the option region or the variable OS_REGION_NAME${didYouMean('', regions)}`);
  }
  const found = offered.find(({ region_id }) => login.region === undefined || region_id === login.region);
  if (found) return found.url.replace(/\/+$/, '');
  const where =
    login.region === undefined ? '' : ` in the region "${login.region}"${didYouMean(login.region, regions)}`;
  throw new InputError(`OpenStack's catalogue has no ${login.interface} ${service} endpoint${where}`);
}

/** Only the marker is taken from the link: behind a proxy its host is often one that we cannot reach. */
function nextMarker(page: ListingPage, key: string): string | undefined {
  const links = page[`${key}_links`] as { rel: string; href: string }[] | undefined;
  const next = links?.find(({ rel }) => rel === 'next')?.href ?? page.next;
  return (next && new URLSearchParams(next.split('?')[1]).get('marker')) ?? undefined;
}

function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Each service wraps its message differently: `{ badRequest: { message } }`, `{ errors: [{ detail }] }`, … */
function findFault(value: unknown): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const { message, detail } = value as Record<string, unknown>;
  // Nova quotes a field that it rejects, which may be user data with a key in it.
  const text = [message, detail].find((member) => typeof member === 'string');
  return (
    text
      ?.replace(/[\w+/=]{200,}/g, '***')
      .replace(/\s+/g, ' ')
      .trim()
      .slice(0, 500) ?? Object.values(value).map(findFault).find(Boolean)
  );
}
