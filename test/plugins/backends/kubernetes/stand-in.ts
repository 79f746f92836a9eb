import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { kubernetes } from 'mapek/kubernetes';
import { onTestFinished } from 'vitest';
import { scratch } from '../../../support/scratch.js';

export const never = () => new Promise(() => {});
export const labels = { 'mapek/token': 't' };
export const job = (status) => ({ metadata: { name: 't', labels }, status });

/** An API server that gives the answers that a real one gives only under strain. */
export async function serverWith(answers) {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const body = request.method === 'POST' ? await json(request) : undefined;
    const answer = await (answers[pathname.split('/').at(-1)] ?? (() => ({ items: [] })))(searchParams, body);
    const [status, content] = Array.isArray(answer) ? answer : [200, answer];
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(content));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const config = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    clusters: [
      { name: 'c', cluster: { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true } },
    ],
    users: [{ name: 'u', user: { token: 'secret-token' } }],
  };
  return { server, kubeconfig: join(scratch({ config }), 'config') };
}

export async function backendOn(answers, options = {}) {
  const { kubeconfig } = await serverWith(answers);
  return kubernetes({ kubeconfig, defaults: { image: 'i' }, ...options }).backends[0];
}
