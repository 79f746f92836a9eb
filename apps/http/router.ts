import type { IncomingMessage, ServerResponse } from 'node:http';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono, type Context } from 'hono';
import { z } from 'zod';
import { validate } from '../../descriptors/index.js';
import type { Account, Caller, Catalogue } from '../catalogue/index.js';
import type { Arrival } from './authentication.js';
import { jsonOf } from './body.js';
import { answerTo, Refusal } from './errors.js';
import type { Metrics } from './metrics.js';
import type { RateLimit } from './rate-limit.js';
import type { Route } from './route.js';

export interface Env {
  Bindings: { incoming: IncomingMessage; outgoing: ServerResponse; request: unknown };
}

interface Gate {
  catalogue: Catalogue;
  callerOf: (arrival: Arrival) => Promise<Caller>;
  rate: RateLimit;
  metrics: Metrics;
  mostBodyBytes: number;
  closing: AbortSignal;
  onError: (error: Error) => void;
}

const NO_QUERY = z.strictObject({});

/** Takes each request through the same checks, in order of their cost, to its route. */
export function routerOf(routes: readonly Route[], gate: Gate): Hono<Env> {
  const app = new Hono<Env>();
  const failed = (error: Error, { env }: Context<Env>): Response => {
    const response = answerTo(error);
    const hasLeft = env.incoming.errored === error;
    if (response.status >= 500 && !(error instanceof Refusal) && !hasLeft) gate.onError(error);
    return response;
  };
  for (const route of routes) {
    const path = route.path.replace('{id}', ':id').replace('{name}', ':name{.+}');
    app.on(route.method, path, async (context) => {
      const startMs = performance.now();
      const { outgoing } = context.env;
      const result = await answer(route, context, gate).catch((error: Error) => failed(error, context));
      const status = typeof result === 'string' ? (route.status ?? 200) : result.status;
      gate.metrics.answered(route.id, status, (performance.now() - startMs) / 1000);
      if (gate.closing.aborted) outgoing.setHeader('connection', 'close');
      if (typeof result !== 'string') return result;
      // A web `Response` would send it through a stream, which costs a tenth of a plan.
      outgoing.statusCode = status;
      outgoing.setHeader('content-type', 'application/json').end(result);
      return RESPONSE_ALREADY_SENT;
    });
  }
  app.onError(failed);
  app.notFound(({ req }) => answerTo(new Refusal(404, `there is no ${req.method} ${req.path}; see /openapi.json`)));
  return app;
}

/** A response, or the text of a JSON answer. */
async function answer(route: Route, context: Context<Env>, gate: Gate): Promise<Response | string> {
  const { incoming, outgoing } = context.env;
  if (gate.closing.aborted) throw new Refusal(503, 'the server is stopping; try again', { 'retry-after': '1' });
  // The routes that are open to anyone use no account.
  const account = (route.access === 'anyone' ? undefined : await admit(route, context.env, gate))!;
  const query = route.access === 'anyone' ? {} : validate(route.query ?? NO_QUERY, context.req.query());
  const body = route.body && validate(route.body, await jsonOf(incoming, gate.mostBodyBytes));
  const result = await route.handle({ account, params: context.req.param(), query, body, incoming, outgoing });
  return result instanceof Response ? result : JSON.stringify(result);
}

async function admit(
  { access, weight = 1 }: Route,
  { incoming, request }: Env['Bindings'],
  gate: Gate,
): Promise<Account> {
  const caller = await gate.callerOf({ method: incoming.method!, headers: incoming.headers, request });
  const account = gate.catalogue.as(caller);
  gate.rate.take(account.owner, weight);
  if (access === 'operator' && !account.isOperator) throw new Refusal(403, 'this is for operators only');
  return account;
}
