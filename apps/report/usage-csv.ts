import type { UsageGroup, UsageReport, UsageRow } from '../../core/index.js';
import { csvLine } from '../../plugins/readers/index.js';

const FIGURES = [
  'attempts',
  'coreHours',
  'gibHours',
  'requestedGibHours',
  'savedGibHours',
  'gpuHours',
  'cost',
] as const;

/** One row for each group, or the totals alone where `by` is empty. */
export function usageCsv(usage: UsageReport, by: readonly UsageGroup[]): string {
  const columns = [...by, ...FIGURES];
  const rows: UsageRow[] = by.length ? usage.groups : [usage];
  return [columns, ...rows.map((row) => columns.map((column) => row[column]))].map(csvLine).join('');
}
