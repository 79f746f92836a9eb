import { z } from 'zod';
import { errorMessage } from 'mapek/plugin';

const TIMEOUT_MS = 20_000;
const address = z.url({ protocol: /^https?$/ });

/** One web address or several, as a list. */
export const addressList = z.union([address.transform((url) => [url]), z.array(address).min(1)]);

/** Fetches JSON from a framework's web interface. Errors leave out the query and any credentials in the URL. */
export async function getJson<S extends z.ZodType>(url: URL, schema: S): Promise<z.output<S>> {
  const failure = (cause: string): Error => new Error(`${url.origin}${url.pathname}: ${cause}`);
  if (url.username || url.password) throw failure('the address cannot hold a user name or password');
  const response = await fetch(url, { redirect: 'error', signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
    (error: Error) => {
      throw failure(errorMessage(error.cause ?? error));
    },
  );
  const body = (await response.json().catch(() => undefined)) as
    { RemoteException?: { exception?: string } } | undefined;
  if (!response.ok)
    throw failure(`status ${response.status} ${body?.RemoteException?.exception ?? response.statusText}`);
  const answer = schema.safeParse(body);
  if (!answer.success) throw failure('the answer is not in the expected form');
  return answer.data;
}
