import type { Upload } from '../catalogue/index.js';
import type { ErrorBody } from '../http/errors.js';

/** An error response of the API. Status 0 means that the server could not be reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly body: ErrorBody,
    /** Whether the host program, and not a token, decides who is signed in. */
    readonly usesHostLogin = false,
  ) {
    super(body.error);
  }
}

export const hasStatus = (error: unknown, status: number): error is ApiError =>
  error instanceof ApiError && error.status === status;

const unreachable = (): ApiError => new ApiError(0, { error: 'The server cannot be reached.' });

/** Emits `response` whenever the server has answered a request successfully. */
export const connection = new EventTarget();

const TOKEN_KEY = `mapek token ${location.pathname}`;

/** The token lasts as long as the tab. */
export const storedToken = (): string | null => sessionStorage.getItem(TOKEN_KEY);
export const signOut = (): void => sessionStorage.removeItem(TOKEN_KEY);

/** Stores the token only once the server has accepted it, so that a wrong one does not end a session. */
export async function signIn(typed: string): Promise<void> {
  const token = typed.replace(/[^!-~]/g, '');
  await send('me', { headers: { authorization: `Bearer ${token}` } });
  sessionStorage.setItem(TOKEN_KEY, token);
}

const authorization = (): Record<string, string> => (storedToken() ? { authorization: `Bearer ${storedToken()}` } : {});

type RequestOptions = Omit<RequestInit, 'headers'> & { headers?: Record<string, string> };

export async function send(path: string, options: RequestOptions = {}): Promise<Response> {
  const headers = { ...authorization(), ...options.headers };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => Promise.reject(unreachable()));
  if (!response.ok) throw toError(response.status, await response.text(), response.headers.get('www-authenticate'));
  connection.dispatchEvent(new Event('response'));
  return response;
}

/** A response that is not the API's JSON comes from a proxy, or from the host's own middleware. */
function toError(status: number, text: string, challenge?: string | null): ApiError {
  if (text.startsWith('{"error":"')) return new ApiError(status, JSON.parse(text) as ErrorBody, challenge !== 'Bearer');
  if (status === 0 || status >= 502) return unreachable();
  const error = status === 413 ? 'The file is too large for this server.' : `The server answered ${status}.`;
  return new ApiError(status, { error }, true);
}

export async function post<T>(path: string, body: object = {}, options: RequestOptions = {}): Promise<T> {
  const headers = { 'content-type': 'application/json', ...options.headers };
  return (await send(path, { ...options, method: 'POST', body: JSON.stringify(body), headers })).json() as Promise<T>;
}

/** Uses XMLHttpRequest, as `fetch` reports no upload progress. */
export async function upload(file: File, signal: AbortSignal, onProgress: (bytes: number) => void): Promise<Upload> {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} has changed or moved since it was chosen. Choose it again.`);
    });
  signal.throwIfAborted();
  const request = new XMLHttpRequest();
  request.open('POST', 'v1/uploads');
  const headers = { ...authorization(), 'content-type': 'application/octet-stream' };
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  signal.addEventListener('abort', () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  if (request.status !== 201) throw toError(request.status, request.responseText);
  return JSON.parse(request.responseText) as Upload;
}

/** Fetches the file first, as a link could not carry the token. */
export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await send(path)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
