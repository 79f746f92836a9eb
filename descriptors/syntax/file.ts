import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError, errorMessage } from '../problem.js';

const MAX_LINE_BYTES = 2 ** 20;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'this is a folder, not a file',
  EACCES: 'permission to read it was denied',
  Z_BUF_ERROR: 'the gzip archive is cut off',
  Z_DATA_ERROR: 'this is not a valid gzip archive',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'this is not UTF-8 text; save it as UTF-8',
};

/** An `InputError` that says in plain words why `file` could not be read. */
export function unreadable(file: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  return new InputError({ file, message: CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? errorMessage(error) });
}

/** A file's content; one whose name ends in `.gz` is unpacked. */
async function* chunksOf(file: string, chunkBytes?: number): AsyncGenerator<Buffer> {
  try {
    const stream = createReadStream(file, { highWaterMark: chunkBytes });
    // The last stream throws the errors of both.
    yield* /\.gz$/i.test(file) ? pipeline(stream, createGunzip(), () => {}) : stream;
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** Reads a whole file, and gives up as soon as it passes `mostBytes`. */
export async function readBytes(file: string, mostBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(file)) {
    size += chunk.length;
    if (size > mostBytes) {
      throw new InputError({
        file,
        line: 1,
        message: `the file is larger than the limit of ${mostBytes / 2 ** 20} MiB`,
      });
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export interface Decoding {
  /** Whether a byte that is not UTF-8 is an error, as by default, or becomes U+FFFD. */
  fatal?: boolean;
}

/** A file's text, piece by piece, without its byte-order mark. */
export async function* readText(file: string, { fatal = true }: Decoding = {}): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal });
  try {
    for await (const chunk of chunksOf(file)) yield decoder.decode(chunk, { stream: true });
    decoder.decode();
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** A file's bytes in blocks of whole lines, each with its line break. `linesRead` gives an error its line number. */
export async function* readLineBlocks(
  file: string,
  linesRead: () => number,
  blockBytes?: number,
): AsyncGenerator<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const chunk of chunksOf(file, blockBytes)) {
    const bytes = Buffer.concat([rest, chunk]);
    // A CR at the very end may be the first half of a CRLF, so it waits for the next chunk.
    const end = Math.max(bytes.lastIndexOf('\n'), bytes.subarray(0, -1).lastIndexOf('\r')) + 1;
    rest = bytes.subarray(end);
    yield bytes.subarray(0, end);
    if (rest.length > MAX_LINE_BYTES) {
      throw new InputError({ file, line: linesRead() + 1, message: 'the line is longer than the limit of 1 MiB' });
    }
  }
  if (rest.length > 0) yield Buffer.concat([rest, Buffer.from('\n')]);
}

/** A file's lines, empty ones too, in batches: one promise a line would cost more than parsing it. */
export async function* readLines(file: string, { fatal = true }: Decoding = {}): AsyncGenerator<string[]> {
  const decoder = new TextDecoder('utf-8', { fatal });
  let count = 0;
  try {
    for await (const block of readLineBlocks(file, () => count)) {
      const text = decoder.decode(block);
      const lines = text.split(text.includes('\r') ? /\r\n?|\n/ : '\n').slice(0, -1);
      count += lines.length;
      yield lines;
    }
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** For a `catch`: ignores the error for a missing file, and rethrows any other. */
export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (!['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(error.code!)) throw error;
}
