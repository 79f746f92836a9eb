import type { VNode } from 'preact';
import { formatNumber, formatPercent, USAGE_GROUPS } from '../../core/index.js';
import type { QuotaStatus, UsageGroup, UsageRow } from '../../core/index.js';
import type { Responses } from '../http/responses.js';
import { download, send } from './client.js';
import { capitalize, formatDate, formatGib } from './format.js';
import { useApi } from './use-api.js';
import { setFilters, withQuery, type PageProps } from './location.js';
import { DateFilters, TextFilter, toPeriod } from './ui/filters.js';
import { Table, type TableColumn } from './ui/table.js';
import { Button, LabelledSelect } from './ui/controls.js';
import { Card, Empty, Heading, Tiles } from './ui/layout.js';
import { LoadStatus, ShareBar } from './ui/status.js';

const FIGURES = [
  ['coreHours', 'Core-hours', 'figure'],
  ['gibHours', 'GiB-hours', 'figure wide'],
  ['gpuHours', 'GPU-hours', 'figure wide'],
  ['cost', 'Cost', 'figure'],
  ['attempts', 'Attempts', 'figure wide'],
] as const;

const MEASURES = { coreHours: 'Core-hours', cost: 'Cost', diskGib: 'Disk' };

const formatQuota = ({ measure }: QuotaStatus, amount: number): string =>
  (measure === 'diskGib' ? formatGib : formatNumber)(amount);

const QUOTA_COLUMNS: TableColumn<QuotaStatus>[] = [
  [
    'Quota',
    ({ measure, resource, days, freesAtS }) => (
      <>
        {MEASURES[measure]}
        {resource && ` on ${resource}`}
        {days && `, over ${formatNumber(days)} days`}
        {freesAtS && <small>More frees up {formatDate(freesAtS)}</small>}
      </>
    ),
  ],
  [
    'Used',
    (quota) => (
      <>
        {formatQuota(quota, quota.used)}
        {quota.reserved > 0 && <small>and {formatQuota(quota, quota.reserved)} reserved</small>}
      </>
    ),
    'figure',
  ],
  ['Limit', (quota) => formatQuota(quota, quota.limit), 'figure'],
  ['Taken', ({ used, reserved, limit }) => <ShareBar share={limit ? (used + reserved) / limit : 1} />, 'wide'],
];

export function UsagePage({ query, isOperator }: PageProps): VNode {
  const { owner } = query;
  const by = (query.by ?? (isOperator && !owner ? 'owner' : 'application')) as UsageGroup;
  const filter = { owner, by, ...toPeriod(query) };
  const report = useApi<Responses['Usage']>(withQuery('usage', filter));
  const quotas = useApi<Responses['Quotas']>(withQuery('quotas', { owner }));
  const usage = report.isStale ? undefined : report.data;
  const figures = FIGURES.filter(([key]) => usage?.[key]);
  const nameCell = (row: UsageRow): VNode | string =>
    by === 'owner' && row.owner && isOperator ? (
      <a href={withQuery('#usage', { ...query, owner: row.owner, by: undefined })}>{row.owner}</a>
    ) : (
      row[by] || '–'
    );
  return (
    <>
      <Heading title="Usage">
        <Button work={() => download(withQuery('usage/export', filter), 'usage.csv')}>Export CSV</Button>
        {isOperator && owner && (
          <Button
            confirm={`Delete all jobs, files, runs and usage of "${owner}"? This cannot be undone.`}
            work={() => send(`owners/${encodeURIComponent(owner)}`, { method: 'DELETE' }).then(report.reload)}
          >
            Erase owner
          </Button>
        )}
      </Heading>
      <div class="filters">
        {isOperator && <TextFilter label="Owner" name="owner" query={query} />}
        <DateFilters query={query} />
        <LabelledSelect label="Group by" value={by} choices={USAGE_GROUPS} onChange={(by) => setFilters({ by })} />
      </div>
      <LoadStatus of={report} />
      {!quotas.isStale && quotas.data?.quotas[0] && (owner || !isOperator) && (
        <Card title="Quotas">
          <Table label="Quotas" rows={quotas.data.quotas} columns={QUOTA_COLUMNS} />
        </Card>
      )}
      {usage?.attempts === 0 && <Empty title="Nothing was used">An attempt counts here once it has ended.</Empty>}
      {usage && usage.attempts > 0 && (
        <>
          <Tiles
            tiles={[
              ...figures.map(([key, title]): [string, string] => [title, formatNumber(usage[key])]),
              usage.savedGibHours !== 0 && [
                'GiB-hours saved',
                formatNumber(usage.savedGibHours),
                `${formatPercent(usage.savedGibHours / usage.requestedGibHours)} of those requested`,
              ],
            ]}
          />
          <Card title={`By ${by}${by === 'day' || by === 'month' ? ', in UTC' : ''}`}>
            <Table
              label="Usage"
              rows={usage.groups}
              columns={[
                [capitalize(by), nameCell],
                ...figures.map(([key, title, classes]): TableColumn<UsageRow> => [
                  title,
                  (row) => formatNumber(row[key]),
                  classes,
                ]),
              ]}
            />
          </Card>
        </>
      )}
    </>
  );
}
