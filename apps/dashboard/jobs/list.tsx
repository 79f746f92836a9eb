import type { VNode } from 'preact';
import { formatDuration, formatNumber, JOB_STATUSES, pluralize } from '../../../core/index.js';
import type { Responses } from '../../http/responses.js';
import type { JobSummary } from '../../http/views.js';
import { formatDate, formatPlacement, optional } from '../format.js';
import { useNowS, useResource } from '../hooks.js';
import { jobLink, withQuery, type PageProps } from '../location.js';
import { ChoiceFilter, DateFilters, TextFilter, toPeriod } from '../ui/filters.js';
import { Table, type Column } from '../ui/table.js';
import { Badge, Card, Empty, Heading, LoadStatus, Tiles } from '../ui/widgets.js';
import { elapsedS, shownStatus } from './status.js';

export function JobsPage({ query, isOperator }: PageProps): VNode {
  const { name, application, owner, status, after } = query;
  const filter = { name, application, owner, ...toPeriod(query) };
  const page = useResource<Responses['Jobs']>(withQuery('jobs', { ...filter, status, after, limit: 50 }));
  const totals = useResource<Responses['JobTotals']>(withQuery('jobs/totals', filter)).data;
  const offers = useResource<Responses['Applications']>('applications', { polls: false }).data?.applications ?? [];
  const pipelines =
    useResource<Responses['Pipelines']>(withQuery('pipelines', { owner, limit: 10 })).data?.pipelines ?? [];
  const isFiltered = Object.values({ ...filter, status, after }).some(Boolean);
  const { jobs, next } = page.data ?? {};
  const counts = totals?.byStatus;
  const total = status ? counts?.[status as JobSummary['status']] : totals?.jobs;
  if (jobs?.length === 0 && !pipelines.length && !isFiltered && !page.isStale) {
    return (
      <>
        <Heading title="Jobs" />
        <Empty title="No jobs yet">
          <a href="#plan">Plan a job</a>, and it will appear here as it runs.
        </Empty>
      </>
    );
  }
  return (
    <>
      <Heading title="Jobs" />
      <div class="filters">
        <TextFilter label="Name" name="name" query={query} />
        <ChoiceFilter
          label="Application"
          name="application"
          query={query}
          choices={[
            ...new Set([
              ...offers.flatMap((offer) => offer.applicationNames),
              ...(jobs ?? []).map((job) => job.application),
            ]),
          ].sort()}
        />
        {isOperator && <TextFilter label="Owner" name="owner" query={query} />}
        <ChoiceFilter label="Status" name="status" query={query} choices={JOB_STATUSES} />
        <DateFilters query={query} />
      </div>
      <LoadStatus of={page} />
      {counts && (
        <Tiles
          tiles={[
            [
              'Running',
              formatNumber(counts.running),
              counts.unknown ? `and ${formatNumber(counts.unknown)} unknown` : undefined,
            ],
            ['Waiting or queued', formatNumber(counts.waiting + counts.queued)],
            ['Succeeded', formatNumber(counts.succeeded)],
            ['Failed', formatNumber(counts.failed)],
            ['Cancelled', formatNumber(counts.cancelled)],
          ]}
        />
      )}
      {pipelines.length > 0 && !Object.values({ ...filter, owner: undefined, status, after }).some(Boolean) && (
        <Card title="The newest pipelines">
          <JobTable label="Pipelines" jobs={pipelines} showsOwner={isOperator} />
        </Card>
      )}
      {jobs?.length === 0 && <Empty title="No job matches">Change the filters to see more.</Empty>}
      {jobs?.[0] && (
        <Card title={total ? pluralize(total, 'job') : 'Jobs'}>
          <JobTable label="Jobs" jobs={jobs} showsOwner={isOperator && jobs.some((job) => job.owner)} />
          {next && <a href={withQuery('#jobs', { ...query, after: next })}>Older jobs</a>}
        </Card>
      )}
    </>
  );
}

function JobTable({ label, jobs, showsOwner }: { label: string; jobs: JobSummary[]; showsOwner: boolean }): VNode {
  const nowS = useNowS(jobs.some(({ status }) => status === 'running'));
  const columns: (Column<JobSummary> | false)[] = [
    [
      'Job',
      ({ id, name, application }) => (
        <>
          <a href={jobLink(id)}>{name}</a>
          {name !== application && <small>{application}</small>}
        </>
      ),
    ],
    ['Status', (job) => <Badge text={shownStatus(job)} />],
    showsOwner && ['Owner', (job) => job.owner || undefined, 'wide'],
    [
      'Runs on',
      (job) => (
        <>
          {job.configuration && formatPlacement(job.configuration)}
          <small>{job.stale?.reason ?? job.reason}</small>
        </>
      ),
      'wide',
    ],
    ['Estimate', (job) => (job.estimate?.runs ? formatDuration(job.estimate.runtimeS.p50) : undefined), 'figure wide'],
    ['Runtime', (job) => optional(elapsedS(job, nowS) ?? job.runtimeS, formatDuration), 'figure'],
    ['Core-hours', (job) => optional(job.coreHours || undefined), 'figure wide'],
    jobs.some(({ cost }) => cost !== undefined) && ['Cost', (job) => optional(job.cost), 'figure wide'],
    ['Submitted', (job) => formatDate(job.submittedAtS), 'figure wide'],
  ];
  return <Table label={label} rows={jobs} columns={columns} rowKey={({ id }) => id} />;
}
