import { runsIn, type History, type RunFilter, type StoredRun } from '../../core/index.js';
import { csvLine, escapeText, FIELDS_BY_NAME } from '../../plugins/readers/index.js';
import { didYouMean, InputError, quoted, type Value } from '../../descriptors/index.js';

const FORMATS = ['jsonl', 'csv'] as const;
const MAX_PARAMETERS = 1900;

export interface ExportOptions extends RunFilter {
  /** Default `jsonl`, which loses nothing. */
  format?: (typeof FORMATS)[number];
  /** Called after each page with the number of runs written so far. */
  onProgress?: (runs: number) => void;
}

type CsvColumns = [name: string, valueOf: (run: StoredRun) => Value | undefined][];

const fieldColumns = (...names: Exclude<keyof StoredRun, 'parameters' | 'estimate'>[]): CsvColumns =>
  names.map((name) => [name, (run) => run[name]]);

const LEADING: CsvColumns = [
  ['endedAt', ({ endedAtS }) => new Date(Math.round(endedAtS * 1000)).toISOString()],
  ...fieldColumns('application', 'version', 'resource', 'status', 'runtimeS'),
];
const TRAILING: CsvColumns = [
  ...fieldColumns(
    'peakMemoryGib',
    'peakIsLowerBound',
    'cpuS',
    'waitS',
    'bootS',
    'transferS',
    'mergeS',
    'maxRuntimeS',
    'cost',
    'owner',
    'jobId',
    'descriptor',
    'utility',
  ),
  ['estimate.runtimeS.p05', ({ estimate }) => estimate?.runtimeS.p05],
  ['estimate.runtimeS.p50', ({ estimate }) => estimate?.runtimeS.p50],
  ['estimate.runtimeS.p95', ({ estimate }) => estimate?.runtimeS.p95],
  ['estimate.utility', ({ estimate }) => estimate?.utility],
  ['runKey', ({ key }) => key],
];

/** The runs that match, oldest first, as pieces of text that `importHistory` reads again. */
export async function* exportHistory(history: History, options: ExportOptions = {}): AsyncGenerator<string> {
  const { format = 'jsonl', onProgress, ...filter } = options;
  if (!FORMATS.includes(format))
    throw new InputError(`there is no format ${quoted(format)}${didYouMean(format, FORMATS)}`);
  const { cursor } = await history.head();
  async function* pages(): AsyncGenerator<StoredRun[]> {
    // A run that is stored meanwhile might have parameters for which the header has no column.
    for await (const page of runsIn(history, filter)) yield page.filter(({ id }) => id <= cursor);
  }

  let toLine = ({ id, ...run }: StoredRun): string => `${JSON.stringify(run)}\n`;
  if (format === 'csv') {
    const columns = await columnsFor(pages());
    yield csvLine(columns.map(([name]) => name));
    toLine = (run) => csvLine(columns.map(([, valueOf]) => toCell(valueOf(run))));
  }
  let count = 0;
  for await (const page of pages()) {
    yield page.map(toLine).join('');
    count += page.length;
    onProgress?.(count);
  }
}

async function columnsFor(pages: AsyncIterable<StoredRun[]>): Promise<CsvColumns> {
  const names = new Set<string>();
  let unused = TRAILING;
  for await (const page of pages) {
    for (const run of page) for (const name in run.parameters) names.add(name);
    unused = unused.filter(([, valueOf]) => page.every((run) => valueOf(run) === undefined));
    if (names.size > MAX_PARAMETERS) {
      throw new InputError(`the runs have over ${MAX_PARAMETERS} parameters; export one application, or JSON Lines`);
    }
  }
  const parameters: CsvColumns = [...names].map((name) => [
    FIELDS_BY_NAME.get(name)?.isParameter ? name : `parameters.${name}`,
    ({ parameters }) => (Object.hasOwn(parameters, name) ? parameters[name] : undefined),
  ]);
  return [...LEADING, ...parameters, ...TRAILING.filter((column) => !unused.includes(column))];
}

const toCell = (value: Value | undefined): Value | undefined => (typeof value === 'string' ? escapeText(value) : value);
