export const API = 'mapek/v1';

export const UNREACHABLE = 'The portal cannot be reached. Your jobs go on.';

/** Calls the API. Whatever goes wrong is thrown with a message that is fit to show a visitor. */
export async function call(path, init) {
  const response = await fetch(`${API}/${path}`, init).catch(() => undefined);
  // A proxy's error page is not JSON.
  const body = await response?.json().catch(() => undefined);
  if (!body || response.status >= 500) throw new Error(UNREACHABLE);
  if (response.status === 401) throw new Error('This portal needs cookies. Allow them, and reload the page.');
  if (!response.ok) throw new Error(body.problems?.map(({ message }) => message).join('\n') ?? body.error);
  return body;
}

export function post(path, body, { headers, signal } = {}) {
  const [type, content] = body instanceof File ? ['octet-stream', body] : ['json', JSON.stringify(body)];
  return call(path, {
    method: 'POST',
    body: content,
    signal,
    headers: { 'content-type': `application/${type}`, ...headers },
  });
}
