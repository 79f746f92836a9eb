import type { Reader } from 'mapek/plugin';
import type { TimeOptions } from '../cells/time.js';
import { orProblem } from '../lines.js';
import { parseFile, parseLog, toLogRecords } from '../scheduled-job.js';
import type { FieldLookup, LogParser, ParsedLog } from '../scheduled-job.js';
import { toScheduledJob } from './record.js';

const MAX_FIELDS = 1000;
const STARTS_RECORD = /^\s*(qname|hostname|jobname|jobnumber)\b/i;
/** The summary that may follow the last record has a rule above it, too. */
const ENDS_RECORD = /^\s*(qname\b|={10})/i;

/** Reads the output of `qacct -j`. A job that was run again has several records, the latest last. */
export function parseQacct(text: string, options?: TimeOptions): ParsedLog {
  return parseLog(qacctParser(options), text);
}

export const qacctReader: Reader = {
  name: 'qacct',
  recognises: (head) => head.some((line) => /^\s*qname +\S+\s*$/i.test(line)),
  jobs: (file, options) => toLogRecords('sge', parseFile(qacctParser(options), file), options),
};

function qacctParser(options: TimeOptions = {}): LogParser {
  let line = 0;
  let layout = findLayout([]);
  let open: { line: number; lines: string[] } | undefined;

  const end: LogParser['end'] = () => {
    if (!open) return [];
    const { line, lines } = open;
    open = undefined;
    if (!fits(layout, lines)) layout = findLayout(lines);
    const { labels, places } = layout;
    const at: FieldLookup = (name) => {
      const place = places.get(name);
      return place === undefined ? '' : lines[place]!.slice(labels[place]!.length).trim();
    };
    const job = orProblem(line, () => toScheduledJob(line, at, options));
    return job ? [job] : [];
  };
  return {
    end,
    read(lines) {
      const finished = [];
      for (const text of lines) {
        line++;
        if (ENDS_RECORD.test(text)) finished.push(...end());
        if (!open && STARTS_RECORD.test(text)) open = { line, lines: [] };
        if (open && open.lines.length < MAX_FIELDS) open.lines.push(text);
      }
      return finished;
    },
  };
}

/** The line of each field within a record. Nearly all records of a file share one, so few of their lines need parsing. */
interface RecordLayout {
  /** Each line's label, with the space around it. */
  labels: string[];
  places: Map<string, number>;
}

function findLayout(lines: string[]): RecordLayout {
  const labels = lines.map((text) => /^\s*\S*\s?/.exec(text)![0]);
  return { labels, places: new Map(labels.map((label, place) => [label.trim().toLowerCase(), place])) };
}

const fits = ({ labels }: RecordLayout, lines: string[]): boolean =>
  labels.length === lines.length && labels.every((label, i) => lines[i]!.slice(0, label.length || 1) === label);
