import { InputError } from '../../../descriptors/index.js';
import { readTop, startsAccounting, startsQacct, startsSacct } from '../../../plugins/readers/index.js';
import { isJsonComment } from './json-lines.js';
import { AS_LOGGED, type ImportFormat, type Reading } from './source.js';

const SACCT_ROW = /(\|\^?|\p{Cc})(COMPLETED|FAILED|TIMEOUT|OUT_OF_MEMORY|CANCELLED|RUNNING|PENDING)\b/u;
const SWF_RECORD = /^\s*(-?\d+(\.\d+)?\s+){17}-?\d+\s*$/;

/** Tells a file's format from its first lines. */
export async function recognise({ file, fields, rules }: Reading): Promise<ImportFormat> {
  const top = (await readTop(file, AS_LOGGED)).filter((line) => line.trim() && !line.startsWith('```'));
  const first = top[0]?.trim() ?? '';
  const refusal = (message: string): InputError => new InputError({ file, line: 1, message });

  if (first.includes('\0')) throw refusal('this is not UTF-8 text; save it as UTF-8, and a workbook as CSV');
  if (/^(\{|\[\s*(\{.*|\])?)$/.test(first)) {
    throw refusal("this is one JSON document, not a run on each line; for a list, convert it with jq -c '.[]'");
  }
  if (
    top
      .find((line) => !isJsonComment(line))
      ?.trim()
      .startsWith('{')
  )
    return 'jsonl';
  if (fields) return 'sacct';
  if (top.some(startsQacct)) return 'qacct';
  if (top.some(startsAccounting) || /^# Version: /.test(first)) return 'accounting';
  if (/\.swf(\.gz)?$/i.test(file) || /^; *Version:/i.test(first)) return 'swf';
  if (SWF_RECORD.test(top.find((line) => !line.startsWith(';')) ?? '')) return 'swf';
  if (!rules.columns && top.some(isSacct)) return 'sacct';
  if (top.some((line, i) => /^\s*JobID\s.*\sState\b/.test(line) && /^-+ -+/.test(top[i + 1] ?? ''))) {
    throw refusal('sacct has cut these values short to fit its columns; run it again with -P');
  }
  if (SACCT_ROW.test(first)) throw refusal('this sacct output has no header; give its fields with --fields JobID,…');
  return 'csv';
}

/** A site's own table may have a job id and a state too. */
function isSacct(line: string): boolean {
  if (!startsSacct(line) || /\b(application|runtime|input\.)/i.test(line)) return false;
  return line.includes('|') || line.includes('\x1f') || /\bJobID(Raw)?\b.*\b(Elapsed|End)/.test(line);
}
