import { USAGE_FIGURES, type UsageGroup, type UsageReport, type UsageRow } from '../../core/index.js';
import { csvLine } from '../../plugins/readers/index.js';

/** One row for each group, or the totals alone where `by` is empty. */
export function usageCsv(usage: UsageReport, by: readonly UsageGroup[]): string {
  const columns = [...by, ...USAGE_FIGURES];
  const rows: UsageRow[] = by.length ? usage.groups : [usage];
  return [columns, ...rows.map((row) => columns.map((column) => row[column]))].map(csvLine).join('');
}
