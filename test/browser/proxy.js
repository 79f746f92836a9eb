import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { onTestFinished } from 'vitest';

/** A reverse proxy as nginx is by default: it strips `prefix`, rewrites `Host`, and answers 502 with a page of its own. */
export async function proxyTo(target, prefix = '') {
  const proxy = { target, hangs: false };
  const server = createServer((incoming, outgoing) => {
    if (proxy.hangs) return;
    if (!incoming.url.startsWith(`${prefix}/`)) return outgoing.writeHead(404).end();
    const headers = { ...incoming.headers, host: new URL(proxy.target).host };
    const upstream = request(proxy.target + incoming.url.slice(prefix.length), { method: incoming.method, headers });
    upstream.on('response', (response) => response.pipe(outgoing.writeHead(response.statusCode, response.headers)));
    upstream.on('error', () =>
      outgoing.headersSent
        ? outgoing.destroy()
        : outgoing.writeHead(502, { 'content-type': 'text/html' }).end('<h1>502 Bad Gateway</h1>'),
    );
    incoming.pipe(upstream);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}${prefix}` });
}
