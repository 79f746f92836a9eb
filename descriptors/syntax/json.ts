import { findNodeAtLocation, parseTree, printParseErrorCode, visit, type ParseErrorCode } from 'jsonc-parser';
import { unreadable } from './file.js';
import { quoted } from './quoted.js';
import { InputError, type Locate, type Path } from '../problem.js';

export const MAX_NESTING = 32;
export const TOO_DEEP = `nesting is deeper than the limit of ${MAX_NESTING}`;

/** A file's content as plain data, and a function that finds the line of each value. */
export interface Parsed<T = unknown> {
  value: T;
  locate: Locate;
}

const LENIENT = { allowTrailingComma: true };

/** Hints for common mistakes, chosen by the parser's error and the text that follows it. */
const HINTS: [mistake: RegExp, hint: string][] = [
  [/^invalid escape character/, 'write a backslash as \\\\'],
  [/^invalid symbol at ['“”„‘’]/, 'use straight double quotes'],
  [/^invalid symbol at (True|TRUE|False|FALSE)\b/, 'write true and false in lower case'],
  [/^invalid symbol at [\w$]+\s*:/, 'put each key in double quotes'],
  [/^invalid symbol at #/, 'start a comment with //'],
  [/^invalid symbol at </, 'the name of an XML file must end in .xml'],
  [/^invalid symbol at ```/, 'remove the lines with ```'],
  [/^invalid symbol at [\p{Z}\p{Cf}]/u, 'this is an invisible character, such as a no-break space; retype it'],
  [/^invalid symbol at .?\0/, 'save the file as UTF-8'],
  [/^property name expected at \d/, 'write a number with a decimal point and no commas'],
];

/** Parses JSON as people write it, with comments and trailing commas. A key given twice is an error. */
export function parseJson(bytes: Uint8Array, file: string): Parsed {
  const text = decode(bytes, file);
  const root: unknown[] = [];
  const open: object[] = [root];
  let key = '';

  const fail = (line: number, message: string): never => {
    throw new InputError({ file, line: line + 1, message });
  };
  const add = (value: unknown): void => {
    const parent = open.at(-1)!;
    if (Array.isArray(parent)) parent.push(value);
    else Object.assign(parent, { [key]: value });
  };
  const enter = (container: object, line: number): void => {
    if (open.length > MAX_NESTING) fail(line, TOO_DEEP);
    add(container);
    open.push(container);
  };
  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line) => enter({}, line),
      onArrayBegin: (_offset, _length, line) => enter([], line),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onLiteralValue: add,
      onObjectProperty: (name, _offset, _length, line) => {
        if (name === '__proto__') fail(line, '"__proto__" cannot be a key');
        if (Object.hasOwn(open.at(-1)!, name)) fail(line, `${quoted(name)} is given twice`);
        key = name;
      },
      onError: (code, offset, length, line) => fail(line, describeSyntaxError(text, code, offset, length)),
    },
    LENIENT,
  );
  return { value: root[0], locate: locator(text, file) };
}

function describeSyntaxError(text: string, code: ParseErrorCode, offset: number, length: number): string {
  if (!text.trim()) return 'the file is empty';
  const complaint = printParseErrorCode(code)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  const next = text.slice(offset, offset + 40);
  const found = next.slice(0, length).replace(/\p{Cc}/gu, '?') || 'the end of the file';
  const hint = HINTS.find(([mistake]) => mistake.test(`${complaint} at ${next}`))?.[1];
  return `this is not valid JSON: ${complaint} at ${found}${hint ? `; ${hint}` : ''}`;
}

function decode(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** Builds the syntax tree lazily, since only an error needs a line number. */
function locator(text: string, file: string): Locate {
  let tree: ReturnType<typeof parseTree>;
  const offsetOf = (path: Path): number => {
    tree ??= parseTree(text, [], LENIENT)!;
    return findNodeAtLocation(tree, [...path])?.offset ?? offsetOf(path.slice(0, -1));
  };
  return (path) => ({ file, line: text.slice(0, offsetOf(path)).split(/\r\n?|\n/).length });
}
