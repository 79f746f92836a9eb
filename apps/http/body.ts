import type { IncomingMessage } from 'node:http';
import { errorMessage, InputError } from '../../descriptors/index.js';
import { TooLargeError, type Content } from '../catalogue/index.js';
import { Refusal } from './errors.js';

/** A parser in front of the API, such as `express.json()`, leaves what it has read here. */
type Request = IncomingMessage & { body?: unknown };

/** Giving up on it leaves the connection open for the refusal. */
const chunksOf = (request: Request): AsyncIterable<Buffer> => request.iterator({ destroyOnReturn: false });

export async function jsonOf(request: Request, mostBytes: number): Promise<unknown> {
  const tooLarge = (): Error => new TooLargeError('the body is', mostBytes);
  if (Number(request.headers['content-length']) > mostBytes) throw tooLarge();
  const { readableEnded, body, headers } = request;
  const isText = typeof body === 'string' || Buffer.isBuffer(body);
  if (readableEnded && !isText) {
    if (/json/i.test(headers['content-type'] ?? '')) return body;
    throw new Refusal(415, 'send the body with "Content-Type: application/json"');
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of readableEnded ? [Buffer.from(body as string)] : chunksOf(request)) {
    if ((bytes += chunk.length) > mostBytes) throw tooLarge();
    chunks.push(chunk);
  }
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw new InputError(`the body is not JSON: ${errorMessage(error)}`);
  }
}

/** The body byte for byte. */
export function contentOf(request: Request): Content {
  const { readableEnded, body, headers } = request;
  const isWrapped = /^multipart\//i.test(headers['content-type'] ?? '') || 'content-encoding' in headers;
  if (!isWrapped && !readableEnded) return chunksOf(request);
  if (!isWrapped && Buffer.isBuffer(body)) return body;
  throw new Refusal(415, 'send the file itself as the body, with "Content-Type: application/octet-stream"');
}
