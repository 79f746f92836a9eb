// Finds, for each of some files, the longest passage that also stands elsewhere in a corpus.
// Usage: repeats.js HASH_BITS OUTPUT FILE... --corpus FILE...
// Any HASH_BITS gives the same answer. Too few make long chains to walk, too many a large table to fill.
import { readFileSync, writeFileSync } from 'node:fs';

const SHORTEST = 24;

const [bits, output, ...rest] = process.argv.slice(2);
const [files, corpus] = [rest.slice(0, rest.indexOf('--corpus')), rest.slice(rest.indexOf('--corpus') + 1)];

const starts = new Map();
const contents = corpus.map((file) => readFileSync(file));
contents.reduce((start, { length }, i) => (starts.set(corpus[i], [start, start + length]), start + length), 0);
const text = Buffer.concat(contents);

function bucketAt(position) {
  let hash = 0;
  for (let i = 0; i < SHORTEST; i++) hash = Math.imul(hash ^ text[position + i], 0x01000193);
  return hash >>> (32 - bits);
}

// Positions with one hash are chained, each to the one before.
const latest = new Int32Array(2 ** bits).fill(-1);
const before = new Int32Array(text.length);
for (let position = 0; position + SHORTEST <= text.length; position++) {
  const bucket = bucketAt(position);
  [before[position], latest[bucket]] = [latest[bucket], position];
}

function longestRepeatIn([start, end]) {
  let longest = 0;
  for (let here = start; here + SHORTEST <= end; here++) {
    for (let there = latest[bucketAt(here)]; there >= 0; there = before[there]) {
      let length = 0;
      while (there !== here && here + length < end && text[here + length] === text[there + length]) length++;
      if (length >= SHORTEST) longest = Math.max(longest, length);
    }
  }
  return longest;
}

writeFileSync(output, files.map((file) => `${longestRepeatIn(starts.get(file))}\t${file}\n`).join(''));
