import type { VNode } from 'preact';
import { formatDuration, formatNumber, RUN_STATUSES, type StoredRun } from '../../../core/index.js';
import type { Responses } from '../../http/responses.js';
import { download } from '../client.js';
import { formatDate, formatPeak, formatPlacement, optional, SIZE_PARAMETERS } from '../format.js';
import { useApi } from '../use-api.js';
import { jobLink, withQuery, type PageProps } from '../location.js';
import { ChoiceFilter, DateFilters, toPeriod } from '../ui/filters.js';
import { Pager, Table, type TableColumn } from '../ui/table.js';
import { Button } from '../ui/controls.js';
import { Card, Empty, Heading } from '../ui/layout.js';
import { Badge, LoadStatus } from '../ui/status.js';
import { Accuracy } from './accuracy.js';

/** The parameters that describe the resource and not the work. */
const RESOURCE_PARAMETERS = [...SIZE_PARAMETERS, 'memoryGib', 'timeLimitS', 'pricePerHour', 'billingUnitS'];

const describeInputs = ({ parameters }: StoredRun): string =>
  Object.entries(parameters)
    .filter(([name]) => !RESOURCE_PARAMETERS.includes(name))
    .map(
      ([name, value]) =>
        `${name} ${typeof value === 'number' ? value.toLocaleString('en', { maximumSignificantDigits: 12 }) : value}`,
    )
    .join(', ');

const columnsFor = (runs: StoredRun[]): (TableColumn<StoredRun> | false)[] => [
  [
    'Application',
    (run) => (
      <>
        {run.jobId ? <a href={jobLink(run.jobId)}>{run.application}</a> : run.application}
        <small>{describeInputs(run)}</small>
        <small class="phone">{formatDate(run.endedAtS)}</small>
      </>
    ),
  ],
  ['Ran on', formatPlacement, 'wide'],
  ['Status', (run) => <Badge text={run.status} />],
  ['Runtime', (run) => formatDuration(run.runtimeS), 'figure'],
  ['Peak memory', (run) => formatPeak(run.peakMemoryGib, run.peakIsLowerBound), 'figure wide'],
  runs.some(({ cost }) => cost !== undefined) && ['Cost', (run) => optional(run.cost), 'figure wide'],
  ['Ended', (run) => formatDate(run.endedAtS), 'figure wide'],
];

export function HistoryPage({ query }: PageProps): VNode {
  const { application, status, after } = query;
  const filter = { application, status, ...toPeriod(query) };
  const page = useApi<Responses['Runs']>(withQuery('history', { ...filter, after, limit: 100 }));
  const applications = useApi<Responses['RunCounts']>('history/applications').data?.applications;
  if (!page.data || !applications?.length) {
    return (
      <>
        <Heading title="History" />
        <LoadStatus of={page} />
        {applications && page.data && (
          <Empty title="No runs yet">Each job that ends adds one, and the estimates learn from it.</Empty>
        )}
      </>
    );
  }
  const { runs, next } = page.data;
  const chosen = applications
    .filter(({ name }) => !application || name === application)
    .sort((a, b) => b.runs - a.runs || (a.name < b.name ? -1 : 1));
  const total = formatNumber(chosen.reduce((sum, { runs }) => sum + runs, 0));
  const title = status || query.from || query.to ? `Matching runs, of ${total}` : `Runs (${total})`;
  return (
    <>
      <Heading title="History">
        <Button work={() => download(withQuery('history/export', filter), 'history.csv')}>Export CSV</Button>
      </Heading>
      <div class="filters">
        <ChoiceFilter
          label="Application"
          name="application"
          query={query}
          choices={applications.map(({ name }) => name).sort()}
        />
        <ChoiceFilter label="Status" name="status" query={query} choices={RUN_STATUSES} />
        <DateFilters query={query} />
      </div>
      <LoadStatus of={page} />
      {chosen[0] && <Accuracy key={chosen[0].name} application={chosen[0].name} />}
      {runs.length ? (
        <Card title={title}>
          <Table label="Runs" rows={runs} columns={columnsFor(runs)} rowKey={({ id }) => id} />
          <Pager page="history" items="runs" query={query} next={next} />
        </Card>
      ) : (
        <Empty title="No run matches">Change the filters to see more.</Empty>
      )}
    </>
  );
}
