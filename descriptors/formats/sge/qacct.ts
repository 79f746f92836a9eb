import type { TimeOptions } from '../cells/time.js';
import { orProblem, readAccounts, type Accounts, type AccountsReader } from '../scheduled-job.js';
import { jobOf } from './record.js';

const MOST_FIELDS = 1000;

/** Reads the output of `qacct -j`. A job that was run again has several records, the latest last. */
export function parseQacct(text: string, options?: TimeOptions): Accounts {
  return readAccounts(qacctReader(options), text);
}

export const startsQacct = (line: string): boolean => /^\s*qname +\S+\s*$/i.test(line);

export function qacctReader(options: TimeOptions = {}): AccountsReader {
  let line = 0;
  let open: { line: number; fields: Map<string, string> } | undefined;

  const end: AccountsReader['end'] = () => {
    if (!open) return [];
    const { line, fields } = open;
    open = undefined;
    const job = orProblem(line, () => jobOf(line, (name) => fields.get(name) ?? '', options));
    return job ? [job] : [];
  };
  return {
    end,
    read: (lines) =>
      lines.flatMap((text) => {
        line++;
        const [, written, value] = /^(\w+)\s*(.*)$/.exec(text.trim()) ?? [];
        const name = written?.toLowerCase();
        // The summary that may follow the last record has a rule above it, too.
        const finished = name === 'qname' || /^\s*={10}/.test(text) ? end() : [];
        if (name === 'qname' || (name && !open && /^(hostname|jobname|jobnumber)$/.test(name))) {
          open = { line, fields: new Map() };
        }
        if (name && open && open.fields.size < MOST_FIELDS) open.fields.set(name, value!);
        return finished;
      }),
  };
}
