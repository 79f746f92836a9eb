import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const PASSWORD = 'correct horse';

/** Keystone and the services behind it on one loopback port. `answer` returns a body, or `[status, body, headers]`. */
export async function standIn(answer, { regions = ['here'], lifeS = 3600 } = {}) {
  const cloud = {
    logins: [],
    valid: new Set(),
    options: { authUrl: '', username: 'ada', password: PASSWORD, project: 'p' },
  };

  function logIn({ auth }) {
    const secret = auth.identity.password?.user.password ?? auth.identity.application_credential.secret;
    if (secret !== PASSWORD) return [401, { error: { message: `"${secret}" is wrong` } }];
    const token = `token-${cloud.logins.push(auth)}`;
    cloud.valid.add(token);
    const catalog = ['compute', 'image', 'network', 'placement'].map((type) => ({
      type,
      endpoints: regions.map((id) => ({ interface: 'public', region_id: id, url: `${cloud.options.authUrl}/${id}/` })),
    }));
    const expires_at = new Date(Date.now() + lifeS * 1000).toISOString();
    return [201, { token: { expires_at, catalog } }, { 'x-subject-token': token }];
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, cloud.options.authUrl);
    const [, region, path] = /^\/([^/]*)(.*)/.exec(url.pathname);
    const { method, headers } = request;
    const body = headers['content-type'] ? await json(request) : undefined;
    const query = Object.fromEntries(url.searchParams);
    const result =
      url.pathname === '/v3/auth/tokens'
        ? logIn(body)
        : cloud.valid.has(headers['x-auth-token'])
          ? await answer({ method, region, path, query, body, headers })
          : [401, {}];
    const [status, content, more] = Array.isArray(result) ? result : [200, result];
    response.writeHead(status, { 'content-type': 'application/json', ...more }).end(JSON.stringify(content));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  cloud.options.authUrl = `http://127.0.0.1:${server.address().port}`;
  return cloud;
}
