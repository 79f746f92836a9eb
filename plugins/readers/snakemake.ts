import { stat } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { InputError, sum, type LogRecord, type Reader, type Value } from 'mapek/plugin';
import { GIB, SECONDS } from './cells/quantity.js';
import { isComment, isJsonLines, mapLines, parseJsonLine, readHead } from './lines.js';
import { isUndersampled } from './sampling.js';
import { NamedCells, readKnownTable } from './tables/known-table.js';
import { hasHeader, readTable } from './tables/table.js';

/** Snakemake samples memory twice a second at first, and then every 30 s. */
const [FIRST_INTERVAL_S, FIRST_PHASE_S, INTERVAL_S] = [0.5, 15, 30];

const isHeader = (names: string[]): boolean =>
  names.includes('s') && (names.includes('hms') || names.includes('maxrss'));
const isJson = (head: readonly string[]): boolean => isJsonLines(head, 's', 'h:m:s');

/** The file of a rule's `benchmark` directive, as a table or as JSON Lines, with or without `--benchmark-extended`. */
export const snakemakeReader: Reader = {
  name: 'snakemake',
  recognises: (head) => isJson(head) || hasHeader(head, isHeader),
  async *jobs(file, options) {
    // The file has no dates, and is written when its job ends.
    const source = { ...namesFromPath(file), endedAtS: (await stat(file)).mtimeMs / 1000 };
    const convert = (cells: NamedCells, line: number): LogRecord => toRecord(cells, line, source);
    if (isJson(await readHead(file))) {
      yield* mapLines(file, (text, line) => (isComment(text) ? undefined : convert(jsonCells(text), line)));
    } else {
      const table = await readTable(file, { ...options, isHeader, expected: 'the columns s and max_rss' });
      yield* readKnownTable(table, options, convert);
    }
  },
};

/** The rule is what follows a folder called `benchmarks` or the like, as in `benchmarks/RULE/sample.tsv`, or else the file's name. */
function namesFromPath(file: string): { rule: string; id: string } {
  const parts = resolve(file)
    .replace(/(\.benchmarks?)?(\.(tsv|txt|csv|jsonl))?(\.gz)?$/i, '')
    .split(sep);
  const folder = parts.slice(0, -1).findLastIndex((part) => /^bench(marks?|marking)?$/i.test(part));
  return { rule: parts.at(folder < 0 ? -1 : folder + 1)!, id: parts.at(-1)! };
}

function jsonCells(text: string): NamedCells {
  const record = parseJsonLine(text);
  const cellOf = (name: string): string | undefined => {
    const value = record[name];
    return typeof value === 'string' ? value : JSON.stringify(value);
  };
  return new NamedCells(cellOf, () => ({ decimal: '.' }));
}

function toRecord(cells: NamedCells, line: number, source: { rule: string; id: string; endedAtS: number }): LogRecord {
  const runtimeS = cells.amount('s', SECONDS);
  if (runtimeS === undefined) throw new InputError('the runtime, s, is missing');
  const resources = numbersIn(cells.text('resources'));
  const [vcpus, inputMib] = [cells.amount('threads'), sum([...numbersIn(cells.text('input_size_mb')).values()])];
  const parameters: Record<string, Value> = { nodes: 1 };
  if (vcpus) parameters.vcpus = vcpus;
  if (inputMib) parameters.inputBytes = Math.round(inputMib * 2 ** 20);

  const peakMemoryGib = cells.amount('max_rss', GIB, 2 ** -10) || undefined;
  const gapS = Math.max(FIRST_INTERVAL_S, Math.min(INTERVAL_S, runtimeS - FIRST_PHASE_S));
  return {
    line,
    id: source.id,
    application: cells.text('rule_name') ?? source.rule,
    resource: 'snakemake',
    parameters,
    // Executors pass `mem_mb` to the scheduler as MiB.
    requestedMemoryGib: (resources.get('mem_mb') ?? 0) / 1024 || undefined,
    requestedTimeS: (resources.get('runtime') ?? 0) * 60 || undefined,
    status: 'succeeded',
    runtimeS,
    fallbackEndS: source.endedAtS,
    peakMemoryGib,
    peakIsLowerBound: (peakMemoryGib && isUndersampled(runtimeS, gapS)) || undefined,
    cpuS: cells.amount('cpu_time', SECONDS) || ((cells.amount('mean_load') ?? 0) / 100) * runtimeS || undefined,
  };
}

/** The numeric entries of a dictionary, as Python or JSON writes it. */
function numbersIn(dictionary = ''): Map<string, number> {
  const entries = dictionary.matchAll(/['"]([^'"]*)['"]: ?(\d[\d.]*(?:e[-+]?\d+)?)(?=[,}])/g);
  return new Map([...entries].map(([, name, value]) => [name!, Number(value)]));
}
