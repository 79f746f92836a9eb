// The portal's application: finds the most frequent phrases in texts.
// Usage: phrases.mjs count WORDS OUTPUT TEXT...    counts the phrases of so many words
//        phrases.mjs merge OUTPUT COUNTS...        adds such counts up, and keeps the leading ones as CSV
import { readFileSync, writeFileSync } from 'node:fs';

const KEPT = 1000;
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

const counts = new Map();
const add = (phrase, times) => counts.set(phrase, (counts.get(phrase) ?? 0) + times);

function readText(file) {
  const text = readFileSync(file, 'utf8');
  if (/[\p{L}\p{N}]/u.test(text) && !/[\0\uFFFD]/.test(text)) return text;
  console.error(`${file} has no words, or is not UTF-8 text`);
  process.exit(1);
}

/** Yields words, spaces and punctuation. The segmenter slows down on long strings, so it gets short pieces. */
function* segments(text) {
  for (const [piece] of text.matchAll(/.{1,200}\S{0,200}/gsu)) yield* segmenter.segment(piece);
}

function count(length, output, ...files) {
  for (const file of files) {
    for (const paragraph of readText(file)
      .toLowerCase()
      .split(/\n\s*\n/)) {
      // The last few words, each with the space after it. Punctuation ends a phrase.
      let words = [];
      for (const { segment, isWordLike } of segments(paragraph.replace(/\s+/g, ' '))) {
        if (isWordLike) {
          words = [...words, segment].slice(-length);
          if (words.length === Number(length)) add(words.join(''), 1);
        } else if (segment === ' ' && words.length) words[words.length - 1] += ' ';
        else words = [];
      }
    }
    console.log(`Read ${file}`);
  }
  writeFileSync(output, JSON.stringify([...counts]));
}

function merge(output, ...parts) {
  for (const part of parts) for (const [phrase, times] of JSON.parse(readFileSync(part, 'utf8'))) add(phrase, times);
  const leading = [...counts].sort(([a, timesA], [b, timesB]) => timesB - timesA || (a < b ? -1 : 1)).slice(0, KEPT);
  const rows = leading.map(([phrase, times]) => [
    /[",]/.test(phrase) ? `"${phrase.replaceAll('"', '""')}"` : phrase,
    times,
  ]);
  writeFileSync(output, ['phrase,count', ...rows, ''].join('\n'));
}

const [step, ...args] = process.argv.slice(2);
({ count, merge })[step](...args);
