import type { IncomingMessage, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { createRoute, OpenAPIHono } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { z } from 'zod';
import { validate } from '../../descriptors/index.js';
import type { Account, Catalogue } from '../catalogue/index.js';
import type { Authenticator } from './authentication.js';
import type { JsonReader } from './body.js';
import { errorResponse, HttpError } from './errors.js';
import type { Metrics } from './metrics.js';
import { toRouteConfig, type ApiOperation } from './operation.js';
import type { RateLimit } from './rate-limit.js';
import schemas from './responses.schema.json' with { type: 'json' };

export interface HonoEnv {
  /** `request` is the host framework's own. */
  Bindings: { incoming: IncomingMessage; outgoing: ServerResponse; request: unknown };
}

interface AppDeps {
  catalogue: Catalogue;
  identify: Authenticator;
  rate: RateLimit;
  bodies: JsonReader;
  metrics: Metrics;
  closing: AbortSignal;
  onError: (error: Error) => void;
}

const NO_QUERY = z.strictObject({});
const HUNG_UP = new HttpError(499, 'the caller hung up');

/**
 * Serves the operations and their OpenAPI document. The library's own validators are not used: they cannot read a body
 * that a host's parser has consumed, and parse one before its size is known.
 */
export function createApp(operations: readonly ApiOperation[], deps: AppDeps): OpenAPIHono<HonoEnv> {
  const app = new OpenAPIHono<HonoEnv>();
  const fail = (error: Error, { env }: Context<HonoEnv>): Response => {
    const response = errorResponse(env.incoming.errored === error ? HUNG_UP : error);
    if (response.status >= 500 && !(error instanceof HttpError)) deps.onError(error);
    return response;
  };
  for (const operation of operations) {
    const route = createRoute(toRouteConfig(operation));
    app.openAPIRegistry.registerPath(route);
    // An output's name may hold slashes.
    app.on(route.method, route.getRoutingPath().replace('outputs/:name', '$&{.+}'), async (context) => {
      const startMs = performance.now();
      const { outgoing } = context.env;
      const result = await run(operation, context, deps).catch((error: Error) => fail(error, context));
      const status = typeof result === 'string' ? (operation.status ?? 200) : result.status;
      deps.metrics.observeRequest(operation.id, status, (performance.now() - startMs) / 1000);
      if (deps.closing.aborted) outgoing.setHeader('connection', 'close');
      if (typeof result !== 'string') return result;
      // A web `Response` would send the text through a stream, which costs a tenth of a plan.
      outgoing.statusCode = status;
      outgoing.setHeader('content-type', 'application/json').end(result);
      return RESPONSE_ALREADY_SENT;
    });
  }
  let document: object | undefined;
  app.get('/openapi.json', (context) => context.json((document ??= openApiDocument(app))));
  app.onError(fail);
  app.notFound(({ req }) =>
    errorResponse(new HttpError(404, `there is no ${req.method} ${req.path}; see /openapi.json`)),
  );
  return app;
}

/** Authorizes and validates a request, and calls the handler. Returns a response, or the text of a JSON response. */
async function run(operation: ApiOperation, { env, req }: Context<HonoEnv>, deps: AppDeps): Promise<Response | string> {
  const { incoming, outgoing } = env;
  if (deps.closing.aborted) throw new HttpError(503, 'the server is stopping; try again', { 'retry-after': '1' });
  const hangUp = new AbortController();
  outgoing.once('close', () => outgoing.writableFinished || hangUp.abort(HUNG_UP));
  // Public operations use no account.
  const isPublic = operation.access === 'anyone';
  const account = (isPublic ? undefined : await authorize(operation, env, deps))!;
  const query = isPublic ? {} : validate(operation.query ?? NO_QUERY, req.query());
  const body = operation.body && validate(operation.body, await deps.bodies.read(incoming, account.owner));
  if (outgoing.closed) throw HUNG_UP;
  const call = { account, params: req.param(), query, body, signal: hangUp.signal, incoming, outgoing };
  const result = await operation.handle(call);
  if (result instanceof Response) return result;
  const text = JSON.stringify(result);
  if (!isPublic) deps.rate.chargeFor(account.owner, text);
  return text;
}

async function authorize(
  { access, weight = 1 }: ApiOperation,
  env: HonoEnv['Bindings'],
  deps: AppDeps,
): Promise<Account> {
  const account = deps.catalogue.as(await deps.identify(env.incoming, env.request));
  deps.rate.take(account.owner, weight);
  if (access === 'operator' && !account.isOperator) throw new HttpError(403, 'this is for operators only');
  return account;
}

function openApiDocument(app: OpenAPIHono<HonoEnv>): object {
  const { version } = createRequire(import.meta.url)('mapek/package.json') as { version: string };
  // The server's URL is relative to the document, wherever the API is mounted.
  const head = {
    openapi: '3.1.0',
    info: { title: 'mapek', version },
    servers: [{ url: '.' }],
    security: [{ token: [] }],
  };
  const components = { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } };
  return { ...app.getOpenAPI31Document(head), components };
}
