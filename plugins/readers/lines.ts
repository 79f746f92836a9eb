import { InputError, readLines, readText, type Problem } from 'mapek/plugin';

const HEAD_LINES = 101;
const HEAD_CHARACTERS = 2 ** 20;

/** A scheduler logs whatever bytes its users typed, and one invalid byte must not fail a whole log. */
export const LENIENT = { fatal: false };

/** An empty line, a comment, or the fence around text that was copied from a page. */
export const isComment = (line: string): boolean => /^\s*(#|\/\/|```|$)/.test(line);

/** A file's first lines, which show its format and hold its header. A very long line is cut short. */
export async function readHead(file: string): Promise<string[]> {
  let text = '';
  let lines: string[] = [];
  for await (const piece of readText(file, LENIENT)) {
    text += piece;
    lines = text.split(/\r\n?|\n/, HEAD_LINES + 1);
    if (lines.length > HEAD_LINES || text.length > HEAD_CHARACTERS) break;
  }
  if (!text.trim()) throw new InputError({ file, line: 1, message: 'the file is empty' });
  return lines.slice(0, HEAD_LINES);
}

/** Calls `read`, and turns an `InputError` into a problem on this line. */
export function orProblem<T>(line: number | undefined, read: () => T): T | Problem {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return { line, message: error.message };
    throw error;
  }
}

/** Reads a file with at most one record a line. `parse` returns nothing for a line that holds none. */
export async function* mapLines<T>(
  file: string,
  parse: (text: string, line: number) => T | undefined,
  decoding = LENIENT,
): AsyncGenerator<(T | Problem)[]> {
  let line = 0;
  for await (const lines of readLines(file, decoding)) {
    const records: (T | Problem)[] = [];
    for (const text of lines) {
      const record = orProblem(++line, () => parse(text, line));
      if (record) records.push(record);
    }
    yield records;
  }
}

/** A string, which is kept; the NaN that Python writes for a missing number; or a trailing comma. */
const NOT_STRICT_JSON = /("(?:[^"\\]|\\.)*"?)|(\bNaN\b)|,(?=\s*([}\]]|$))/g;

/** Parses one line of a JSON Lines file. */
export function parseJsonLine(text: string, mayRepair = true): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const strict = text.replace(NOT_STRICT_JSON, (_, string?: string, nan?: string) => string ?? (nan ? 'null' : ''));
    if (mayRepair && strict !== text) return parseJsonLine(strict, false);
    throw new InputError(`this is not valid JSON: ${(error as Error).message.replace(/\p{Cc}/gu, ' ')}`);
  }
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new InputError('the line must hold one object');
}

/** Whether the file is JSON Lines, and one of these lines has all of these keys. */
export function isJsonLines(head: readonly string[], ...keys: string[]): boolean {
  const lines = head.filter((line) => !isComment(line));
  return /^\s*\{./.test(lines[0] ?? '') && lines.some((line) => keys.every((key) => line.includes(`"${key}"`)));
}
