import type { IncomingMessage, ServerResponse } from 'node:http';
import type { RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import type { Account } from '../catalogue/index.js';
import type { Responses } from './responses.js';

/** An authenticated request, with its query and body validated. */
interface OperationCall<Query, Body> {
  account: Account;
  params: Record<string, string>;
  query: Query;
  body: Body;
  /** Aborted when the caller hangs up. */
  signal: AbortSignal;
  incoming: IncomingMessage;
  outgoing: ServerResponse;
}

/** One operation of the API. Its validation and its entry in the OpenAPI document both follow from this. */
export interface ApiOperation<
  Query extends z.ZodObject = z.ZodObject,
  Body extends z.ZodType = z.ZodType,
  Name extends keyof Responses | string[] = keyof Responses | string[],
> extends Pick<RouteConfig, 'method' | 'path' | 'summary' | 'requestBody'> {
  /** Its name in the document and in the metrics. */
  id: string;
  /** Default `owner`. */
  access?: 'anyone' | 'owner' | 'operator';
  /** How many requests it counts as for the rate limit. Default 1. */
  weight?: number;
  query?: Query;
  /** The request headers that it reads, for the document. */
  headers?: z.ZodRawShape;
  body?: Body;
  /** Default 200. */
  status?: 200 | 201 | 202;
  /** The name of its JSON response, or else the media types of the `Response` that it returns. */
  response: Name;
  handle(
    call: OperationCall<z.output<Query>, z.output<Body>>,
  ): Promise<Name extends keyof Responses ? Responses[Name] : Response>;
}

export const operation = <Query extends z.ZodObject, Body extends z.ZodType, Name extends keyof Responses | string[]>(
  definition: ApiOperation<Query, Body, Name>,
): ApiOperation => definition;

/** A whole number in a query. */
export const integer = (min: number, max: number): z.ZodType<number> =>
  z.coerce.number().pipe(z.int().min(min).max(max)).meta({ type: 'integer', minimum: min, maximum: max });

/** A period in a query. `event` says what must fall in it, as in "Submitted". */
export const period = (event: string): Record<'sinceS' | 'untilS', z.ZodOptional<z.ZodType<number>>> => ({
  sinceS: integer(0, 1e11).optional().describe(`${event} at or after this Unix time.`),
  untilS: integer(0, 1e11).optional().describe(`${event} before this Unix time.`),
});

/** In a query, the owner whose data an operator asks for. */
export const ownerFilter = z.string().optional().describe('For operators.');

/** `true` or `false` in a query. */
export const flag = z.stringbool().meta({ type: 'boolean' });

const ownerHeader = z.string().optional().describe('Lets an operator act as this owner.');
const json = (name: string): object => ({ 'application/json': { schema: { $ref: `#/components/schemas/${name}` } } });

/** The operation as @hono/zod-openapi takes it. */
export function toRouteConfig({
  id,
  access = 'owner',
  status = 200,
  response,
  body,
  ...rest
}: ApiOperation): RouteConfig {
  const { method, path, summary, requestBody, query, headers } = rest;
  const params = (path.match(/(?<=\{)\w+/g) ?? []).map((name) => [name, z.string()] as const);
  const content = Array.isArray(response) ? Object.fromEntries(response.map((type) => [type, {}])) : json(response);
  return {
    ...{ operationId: id, method, path, summary, requestBody },
    ...(access === 'operator' && { description: 'For operators only.' }),
    ...(access === 'anyone' && { security: [] }),
    request: {
      params: z.object(Object.fromEntries(params)),
      query,
      headers: z.object({ ...headers, ...(access === 'owner' && { 'Mapek-Owner': ownerHeader }) }),
      body: body && { required: true, content: { 'application/json': { schema: body } } },
    },
    responses: {
      [status]: { description: summary!, content },
      default: { description: 'An error.', content: json('Error') },
    },
  };
}
