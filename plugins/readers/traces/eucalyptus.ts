import { InputError, quoted, type Reader, type TraceEntry, type Warn } from 'mapek/plugin';
import { parseWord, readEntries, splitWords } from './lines.js';

const FORMS = { START: 'START seconds id node cores', STOP: 'STOP seconds id' };

/** A Eucalyptus trace of VMs that start and stop. */
export const eucalyptusReader: Reader = {
  name: 'eucalyptus',
  recognises: (head) => head.some(isEucalyptusLine),
  arrivals: ([file], warn) => readEucalyptus(file!, warn),
};

function isEucalyptusLine(text: string): boolean {
  const [verb = '', time] = splitWords(text);
  return /^(start|stop)$/i.test(verb) && !Number.isNaN(parseWord(time));
}

async function* readEucalyptus(file: string, warn: Warn): AsyncGenerator<TraceEntry[]> {
  const startLines = new Map<string, number>();
  let hasBegun = false;

  yield* readEntries(file, (text, line): TraceEntry | undefined => {
    const words = splitWords(text);
    const [first = '#', time, name = '', recordedHost, size] = words;
    const verb = first.toUpperCase();
    const atS = parseWord(time);
    const fail = (message: string): never => {
      throw new InputError({ file, line, message });
    };
    if (verb.startsWith('#') || verb === '```') return undefined;
    // Titles and column names come before the first event.
    if (!hasBegun && !isEucalyptusLine(text) && !(verb in FORMS) && !(words.length === 5 && atS >= 0)) return undefined;
    hasBegun = true;
    if (verb !== 'START' && verb !== 'STOP') return fail(`expected START or STOP, not ${quoted(first)}`);
    if (words.length !== (verb === 'START' ? 5 : 3) || Number.isNaN(atS)) {
      fail(`expected "${FORMS[verb]}", not ${quoted(text.trim())}; the line is malformed or cut off`);
    }
    if (verb === 'STOP') {
      if (!startLines.delete(name)) fail(`STOP of ${quoted(name)}, which has no START or has already stopped`);
      return { type: 'stop', name, atS };
    }
    const cores = parseWord(size);
    if (!(cores > 0 && cores < Infinity)) fail(`the cores must be a number above 0, not ${quoted(size!)}`);
    if (startLines.has(name)) fail(`START of ${quoted(name)}, which has run since line ${startLines.get(name)}`);
    startLines.set(name, line);
    return { type: 'vm', name, atS, cores, recordedHost, file, line };
  });

  const [line] = startLines.values();
  if (line === undefined) return;
  const open = `${startLines.size} of the VMs, the first on line ${line}`;
  warn(`${file}: there is no STOP for ${open}, so the trace may be cut off; they count until the run ends`);
}
