import type { VNode } from 'preact';
import { formatDuration } from '../../../core/index.js';
import type { JobDetail } from '../../http/views.js';
import { formatGib, optional } from '../format.js';
import { Table, type Column } from '../ui/table.js';
import { Card, ShareBar } from '../ui/widgets.js';

interface Row {
  title: string;
  requested?: number;
  used?: number;
  isLowerBound?: boolean;
  format: (value: number) => string;
}

const COLUMNS: Column<Row>[] = [
  ['Limit', ({ title }) => title],
  ['Requested', ({ requested, format }) => optional(requested, format) ?? 'not set', 'figure'],
  [
    'Used',
    ({ used, format, isLowerBound }) =>
      used === undefined ? undefined : `${isLowerBound ? 'at least ' : ''}${format(used)}`,
    'figure',
  ],
  [
    'Share',
    ({ used, requested }) => (requested && used !== undefined ? <ShareBar share={used / requested} /> : undefined),
    'wide',
  ],
];

/** What the last attempt at the work requested, against the most that any of its parts used. */
export function LimitsAndUse({ job }: { job: JobDetail }): VNode | null {
  const attempt = job.attempts.findLast(({ kind }) => kind === 'work');
  if (!attempt) return null;
  const { timeLimitS, memoryGib, parts } = attempt;
  const most = (key: 'runtimeS' | 'peakMemoryGib'): number | undefined =>
    parts
      .flatMap((part) => part[key] ?? [])
      .sort((a, b) => a - b)
      .at(-1);
  const rows: Row[] = [
    { title: 'Time', requested: timeLimitS, used: most('runtimeS'), format: formatDuration },
    {
      title: 'Memory',
      requested: memoryGib,
      used: most('peakMemoryGib'),
      format: formatGib,
      isLowerBound: parts.some((part) => part.peakIsLowerBound),
    },
  ];
  if (rows.every(({ requested, used }) => (requested ?? used) === undefined)) return null;
  return (
    <Card title="Requested and used">
      {(parts.length > 1 || attempt.number > 1) && (
        <small>
          For attempt {attempt.number}
          {parts.length > 1 && ', by the part that used most'}.
        </small>
      )}
      <Table label="Requested and used" rows={rows} columns={COLUMNS} />
    </Card>
  );
}
