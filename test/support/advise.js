import { join } from 'node:path';
import { advise } from 'mapek';
import { scratch } from './scratch.js';

const DEFAULTS = {
  application: 'align',
  owner: '',
  vcpus: 8,
  requestedMemoryGib: 32,
  requestedTimeS: 86_400,
  runtimeS: 3600,
};

/** A table of `count` jobs that run one after another. `change` gives what differs for job `i`. */
export function jobTable(count, change = () => ({})) {
  const jobs = Array.from({ length: count }, (_, i) => ({
    ...DEFAULTS,
    submitS: 100_000 * i,
    peakMemoryGib: 2 + (i % 5) / 100,
    cpuS: 5400,
    ...change(i),
  }));
  const cell = (value) => (typeof value === 'string' ? `"${value.replaceAll('"', '""')}"` : value);
  return [Object.keys(jobs[0]), ...jobs.map((job) => Object.values(job).map(cell))]
    .map((row) => `${row.join()}\n`)
    .join('');
}

export const adviseOn = (text, options) => advise(join(scratch({ 'log.txt': text }), 'log.txt'), options);

/** Names that would end a string or a comment, or be run, if they were written as they are. */
export const HOSTILE_NAMES = [
  'SBATCH --mem=1',
  `x' { exec } '`,
  'x$(touch pwned)`touch pwned`${1}',
  'x\\u000a#SBATCH --mem=1\u2028y: [z]',
  '<script>alert(1)</script>',
];
