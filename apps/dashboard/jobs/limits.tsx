import type { VNode } from 'preact';
import { formatDuration } from '../../../core/index.js';
import type { JobDetail } from '../../http/views.js';
import { formatGib, formatPeak, optional } from '../format.js';
import { Table, type TableColumn } from '../ui/table.js';
import { Card } from '../ui/layout.js';
import { ShareBar } from '../ui/status.js';

interface LimitUse {
  title: string;
  requested?: string;
  used?: string;
  share?: number;
}

const COLUMNS: TableColumn<LimitUse>[] = [
  ['Limit', ({ title }) => title],
  ['Requested', ({ requested }) => requested ?? 'not set', 'figure'],
  ['Used', ({ used }) => used, 'figure'],
  ['Share', ({ share }) => (share === undefined ? undefined : <ShareBar share={share} />), 'wide'],
];

const shareOf = (used?: number, limit?: number): number | undefined =>
  limit && used !== undefined ? used / limit : undefined;

/** The limits of the last attempt before any merge, against the most that any of its parts used. */
export function LimitsAndUse({ job }: { job: JobDetail }): VNode | null {
  const attempt = job.attempts.findLast(({ kind }) => kind === 'work');
  if (!attempt) return null;
  const { timeLimitS, memoryGib, parts } = attempt;
  const most = (key: 'runtimeS' | 'peakMemoryGib'): number | undefined =>
    parts
      .flatMap((part) => part[key] ?? [])
      .sort((a, b) => a - b)
      .at(-1);
  const [runtimeS, peakGib] = [most('runtimeS'), most('peakMemoryGib')];
  const isLowerBound = parts.some((part) => part.peakIsLowerBound);
  const rows: LimitUse[] = [
    {
      title: 'Time',
      requested: optional(timeLimitS, formatDuration),
      used: optional(runtimeS, formatDuration),
      share: shareOf(runtimeS, timeLimitS),
    },
    {
      title: 'Memory',
      requested: optional(memoryGib, formatGib),
      used: formatPeak(peakGib, isLowerBound),
      share: shareOf(peakGib, memoryGib),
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
