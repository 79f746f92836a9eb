// Stands in for a real portal's login: each browser gets a secret cookie, and owns the jobs that it sends.
import { createHash, randomUUID } from 'node:crypto';

const secretOf = (request) => /(?:^|; )visitor=([\w-]{36})/.exec(request.headers.cookie ?? '')?.[1];

const YEAR_MS = 365 * 86_400_000;

/** Sets or renews the cookie. It is `lax`, since a `strict` one is not sent with a link from another site. */
export function welcome(request, response, next) {
  response.cookie('visitor', secretOf(request) ?? randomUUID(), { httpOnly: true, sameSite: 'lax', maxAge: YEAR_MS });
  next();
}

/** An owner's name is stored with their jobs, so it must not be the secret itself. */
export function visitorOf(request) {
  const secret = secretOf(request);
  return secret && `visitor-${createHash('sha256').update(secret).digest('hex').slice(0, 16)}`;
}
