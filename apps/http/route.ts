import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { ReadableStream } from 'node:stream/web';
import { z } from 'zod';
import type { Account } from '../catalogue/index.js';

/** One request, checked. */
export interface Call<Query, Body> {
  account: Account;
  params: Record<string, string>;
  query: Query;
  body: Body;
  incoming: IncomingMessage;
  outgoing: ServerResponse;
}

/** One operation of the API. Its checks and its part of the OpenAPI document both follow from this. */
export interface Route<Query extends z.ZodObject = z.ZodObject, Body extends z.ZodType = z.ZodType> {
  /** Its name in the document, and in the metrics. */
  id: string;
  method: 'get' | 'post';
  /** With parameters in braces. `{name}` may hold slashes. */
  path: string;
  summary: string;
  /** Default `owner`. */
  access?: 'anyone' | 'owner' | 'operator';
  /** How many requests it counts as. Default 1. */
  weight?: number;
  query?: Query;
  /** The names of headers that it reads, with their meanings. */
  headers?: Record<string, string>;
  body?: Body;
  takesFile?: boolean;
  /** Default 200. */
  status?: 200 | 201 | 202;
  /** The schema of its JSON, or else its media types. */
  answer: z.ZodType | string[];
  /** What is not a `Response` is sent as JSON. */
  handle(call: Call<z.output<Query>, z.output<Body>>): unknown;
}

export const route = <Query extends z.ZodObject, Body extends z.ZodType>(definition: Route<Query, Body>): Route =>
  definition;

/** A whole number in a query. */
export const count = (min: number, max: number): z.ZodType<number> =>
  z.coerce.number().pipe(z.int().min(min).max(max)).meta({ type: 'integer', minimum: min, maximum: max });

/** `true` or `false` in a query. */
export const flag = z.stringbool().meta({ type: 'boolean' });

/** Sends `source` as fast as the caller reads, and destroys it if they leave. */
export function streamed(source: Readable, outgoing: ServerResponse, headers: Record<string, string>): Response {
  if (outgoing.closed) source.destroy();
  outgoing.once('close', () => source.destroy());
  return new Response(ReadableStream.from(source) as BodyInit, { headers });
}

/** The header that makes a browser save a file and never show it. */
export function attachment(name: string): Record<string, string> {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return {
    'content-disposition': `attachment; filename="${name.replace(/[^\w. -]/g, '_')}"; filename*=UTF-8''${encoded}`,
  };
}
