import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { ReadableStream } from 'node:stream/web';

/** Sends `source` as fast as the caller reads, and destroys it if they hang up. */
export function streamed(source: Readable, outgoing: ServerResponse, headers: Record<string, string>): Response {
  if (outgoing.closed) source.destroy();
  outgoing.once('close', () => source.destroy());
  return new Response(ReadableStream.from(source) as BodyInit, { headers });
}

/** The headers that make a browser save a file and never display it. */
export function attachment(name: string, type: string): Record<string, string> {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return {
    'content-type': type,
    'content-disposition': `attachment; filename="${name.replace(/[^\w. -]/g, '_')}"; filename*=UTF-8''${encoded}`,
  };
}
