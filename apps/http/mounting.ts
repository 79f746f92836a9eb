import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import type { HonoEnv } from './app.js';

/** The methods of a Fastify instance that are used, so that Fastify's types need not be installed. */
interface FastifyScope {
  prefix: string;
  removeAllContentTypeParsers(): void;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, body: unknown, done: (error: null) => void) => void,
  ): void;
  addHook(name: 'preClose', hook: () => Promise<void>): unknown;
  all(path: string, handle: (request: { raw: IncomingMessage }, reply: FastifyReply) => void): unknown;
}

interface FastifyReply {
  raw: ServerResponse;
  hijack(): unknown;
  getHeaders(): Record<string, number | string | string[] | undefined>;
}

export interface Mounts {
  /** For `app.use('/mapek', api.handler)` in Express, or for `http.createServer`. */
  handler: (request: IncomingMessage, response: ServerResponse) => void;
  /** For `app.register(api.fastify, { prefix: '/mapek' })`. */
  fastify: (scope: unknown) => Promise<void>;
}

export function createMounts(app: Hono<HonoEnv>, close: () => void): Mounts {
  const hostRequests = new WeakMap<object, unknown>();
  const listener = getRequestListener(
    (request, env) => app.fetch(request, { ...env, request: hostRequests.get(env.incoming) ?? env.incoming }),
    { overrideGlobalObjects: false },
  );
  const handler: Mounts['handler'] = (request, response) => {
    response.setHeader('x-content-type-options', 'nosniff').setHeader('cache-control', 'no-store');
    void listener(request, response);
  };

  async function fastify(given: unknown): Promise<void> {
    const scope = given as FastifyScope;
    // In this scope alone, bodies are left unread for the API to stream.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _body, done) => done(null));
    // Open event streams would keep Fastify from closing.
    scope.addHook('preClose', async () => close());
    const depth = scope.prefix.split('/').filter(Boolean).length;
    const prefix = new RegExp(`^(/+[^/?]+){${depth}}/?`);
    for (const path of ['/', '/*']) {
      scope.all(path, (request, reply) => {
        const { raw } = request;
        reply.hijack();
        for (const [name, value] of Object.entries(reply.getHeaders())) reply.raw.setHeader(name, value ?? '');
        hostRequests.set(raw, request);
        handler(Object.assign(raw, { originalUrl: raw.url, url: raw.url!.replace(prefix, '/') }), reply.raw);
      });
    }
  }
  return { handler, fastify };
}
