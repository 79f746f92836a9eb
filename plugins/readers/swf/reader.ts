import type { Reader } from 'mapek/plugin';
import { readHead } from '../lines.js';
import { readCsvTrace } from '../traces/csv.js';
import { splitWords } from '../traces/lines.js';
import { readArrivals } from './arrivals.js';
import { readJobs } from './jobs.js';
import { isJobLine, MIN_FIELDS, type Dialect } from './lines.js';

/** The Standard Workload Format of the Parallel Workloads Archive. */
export const swfReader: Reader = {
  name: 'swf',
  recognises: (head, file) =>
    hasExtension(file, 'swf') ||
    head.some((text) => /^"?;\s*Version:/i.test(text)) ||
    countFields(head) === MIN_FIELDS.swf,
  jobs: (file) => readJobs(file, 'swf'),
  arrivals: ([file], warn) => readArrivals(file!, 'swf', warn),
};

/** The Grid Workloads Archive's longer form of SWF. OpenDC gives the same extension to a table. */
export const gwfReader: Reader = {
  name: 'gwf',
  recognises: (head, file) =>
    hasExtension(file, 'gwf') || (!hasExtension(file, 'swf') && countFields(head) >= MIN_FIELDS.gwf),
  jobs: (file) => readJobs(file, 'gwf'),
  async *arrivals([file], warn) {
    const isTable = (await readHead(file!)).some((text) => /^[^#;].*SubmitTime.*Dependencies/i.test(text));
    yield* isTable ? readCsvTrace(file!, warn) : readArrivals(file!, 'gwf', warn);
  },
};

const hasExtension = (file: string, dialect: Dialect): boolean =>
  new RegExp(`\\.${dialect}(\\.txt)?(\\.gz)?$`, 'i').test(file);

/** The number of fields on the first line that looks like a job. Every log writes -1 for some unknown field. */
function countFields(head: readonly string[]): number {
  const job = head.find((text) => isJobLine(text) && /\s-1(\s|$)/.test(text) && !/[,;]/.test(text));
  return job ? splitWords(job).length : 0;
}
