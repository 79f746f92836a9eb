import type { IncomingMessage } from 'node:http';
import { formatNumber } from '../../core/index.js';
import { errorMessage, InputError } from '../../descriptors/index.js';
import { MAX_REQUEST_VALUES, TooLargeError, type Content } from '../catalogue/index.js';
import { HttpError } from './errors.js';
import { BYTES_PER_REQUEST, type RateLimit } from './rate-limit.js';

/** A parser in front of the API, such as `express.json()`, leaves what it has read in `body`. */
type HostRequest = IncomingMessage & { body?: unknown };

/** Validating this many JSON values counts as one more request. */
const VALUES_PER_REQUEST = 50;
/** How many bodies of the greatest size one owner may have in memory at once. */
const MAX_BUFFERED_BODIES = 8;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Leaving the loop early keeps the connection open for the error response. */
const chunks = (request: HostRequest): AsyncIterable<Buffer> => request.iterator({ destroyOnReturn: false });

/** Reads JSON bodies. It checks every limit before it parses, and charges the owner for the work. */
export class JsonReader {
  private readonly bufferedBytes = new Map<string, number>();

  constructor(
    private readonly maxBytes: number,
    private readonly rate: RateLimit,
  ) {}

  async read(request: HostRequest, owner: string): Promise<unknown> {
    const { readableEnded, body, headers } = request;
    if (Number(headers['content-length']) > this.maxBytes) throw new TooLargeError('the body is', this.maxBytes);
    const isParsed = readableEnded && typeof body !== 'string' && !Buffer.isBuffer(body);
    if (isParsed && !/json/i.test(headers['content-type'] ?? '')) {
      throw new HttpError(415, 'send the body with "Content-Type: application/json"');
    }
    const consumed = (): Buffer[] => [Buffer.from(isParsed ? JSON.stringify(body ?? null) : (body as string))];
    const bytes = await this.buffer(readableEnded ? consumed() : chunks(request), owner);
    const values = countValues(bytes);
    const weight = Math.floor(bytes.length / BYTES_PER_REQUEST + values / VALUES_PER_REQUEST);
    if (weight) this.rate.take(owner, weight);
    if (values > MAX_REQUEST_VALUES) {
      throw new HttpError(413, `the body has more values than the limit of ${formatNumber(MAX_REQUEST_VALUES)}`);
    }
    try {
      return JSON.parse(utf8.decode(bytes));
    } catch (error) {
      throw new InputError(`the body is not JSON: ${errorMessage(error)}`);
    }
  }

  private async buffer(source: AsyncIterable<Buffer> | Buffer[], owner: string): Promise<Buffer> {
    const read: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of source) {
        read.push(chunk);
        bytes += chunk.length;
        const ownerBytes = this.addBuffered(owner, chunk.length);
        if (bytes > this.maxBytes) throw new TooLargeError('the body is', this.maxBytes);
        if (ownerBytes > MAX_BUFFERED_BODIES * this.maxBytes) {
          throw new HttpError(429, 'too many large bodies are arriving at once', { 'retry-after': '1' });
        }
      }
      return Buffer.concat(read);
    } finally {
      this.addBuffered(owner, -bytes);
    }
  }

  private addBuffered(owner: string, bytes: number): number {
    const total = (this.bufferedBytes.get(owner) ?? 0) + bytes;
    if (total) this.bufferedBytes.set(owner, total);
    else this.bufferedBytes.delete(owner);
    return total;
  }
}

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** Counts the members of all lists and objects in JSON text, and stops once they are past the limit. */
function countValues(json: Buffer): number {
  let values = 0;
  let isInString = false;
  for (let i = 0; i < json.length && values <= MAX_REQUEST_VALUES; i++) {
    const byte = json[i];
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) i++;
    else if (!isInString && (byte === COMMA || byte === BRACKET || byte === BRACE)) values++;
  }
  return values;
}

/** The body's bytes, for an upload. */
export function rawBody(request: HostRequest): Content {
  const { readableEnded, body, headers } = request;
  const isWrapped = /^multipart\//i.test(headers['content-type'] ?? '') || 'content-encoding' in headers;
  if (!isWrapped && !readableEnded) return chunks(request);
  if (!isWrapped && Buffer.isBuffer(body)) return body;
  throw new HttpError(415, 'send the file itself as the body, with "Content-Type: application/octet-stream"');
}
