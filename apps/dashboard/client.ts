/** The server refused, or with status 0 could not be reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const STORED = `mapek token ${location.pathname}`;

/** The token lasts as long as the tab. */
export const keepToken = (token: string): void => sessionStorage.setItem(STORED, token.replace(/[^!-~]/g, ''));

export async function send(
  path: string,
  init: RequestInit & { headers?: Record<string, string> } = {},
): Promise<Response> {
  const token = sessionStorage.getItem(STORED);
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...init.headers };
  const response = await fetch(`v1/${path}`, { ...init, headers }).catch(() => {
    throw new ApiError(0, 'The server cannot be reached.');
  });
  if (response.ok) return response;
  const { error = `The server answered ${response.status}.` } = (await response.json().catch(() => ({}))) as {
    error?: string;
  };
  throw new ApiError(response.status, error);
}

export const get = async <T>(path: string): Promise<T> => (await send(path)).json() as Promise<T>;

export async function post<T>(path: string, body: object = {}, headers: Record<string, string> = {}): Promise<T> {
  const [type, content] = body instanceof Blob ? ['octet-stream', body] : ['json', JSON.stringify(body)];
  const init = { method: 'POST', body: content, headers: { 'content-type': `application/${type}`, ...headers } };
  return (await send(path, init)).json() as Promise<T>;
}

/** A link could not carry the token. */
export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await send(path)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
