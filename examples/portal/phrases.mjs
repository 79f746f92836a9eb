// The portal's application: finds the most frequent phrases in texts.
// Usage: phrases.mjs count WORDS OUTPUT TEXT...    counts the phrases of so many words
//        phrases.mjs merge OUTPUT COUNTS...        adds such counts up, and keeps the leading ones as CSV
import { readFileSync, writeFileSync } from 'node:fs';

const KEPT = 1000;
const WORD = /\p{L}[\p{L}\p{M}']*/gu;

const counts = new Map();
const add = (phrase, times) => counts.set(phrase, (counts.get(phrase) ?? 0) + times);

function count(length, output, ...texts) {
  for (const text of texts) {
    for (const sentence of readFileSync(text, 'utf8').split(/[.!?]/)) {
      const words = sentence.toLowerCase().match(WORD) ?? [];
      for (let end = Number(length); end <= words.length; end++) add(words.slice(end - length, end).join(' '), 1);
    }
    console.log(`Read ${text}`);
  }
  writeFileSync(output, JSON.stringify([...counts]));
}

function merge(output, ...parts) {
  for (const part of parts) for (const [phrase, times] of JSON.parse(readFileSync(part, 'utf8'))) add(phrase, times);
  const leading = [...counts].sort(([a, timesA], [b, timesB]) => timesB - timesA || (a < b ? -1 : 1)).slice(0, KEPT);
  writeFileSync(output, ['phrase,count', ...leading, ''].join('\n'));
}

const [step, ...args] = process.argv.slice(2);
({ count, merge })[step](...args);
