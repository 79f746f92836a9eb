import type { VNode } from 'preact';
import { formatDuration, formatNumber, isPipelineId, JOB_STATUSES, pluralize } from '../../../core/index.js';
import type { Responses } from '../../http/responses.js';
import type { JobSummary } from '../../http/views.js';
import { formatDate, formatPlacement, optional } from '../format.js';
import { useApi } from '../use-api.js';
import { jobLink, withQuery, type PageProps } from '../location.js';
import { ChoiceFilter, DateFilters, TextFilter, toPeriod } from '../ui/filters.js';
import { Pager, Table, type TableColumn } from '../ui/table.js';
import { Card, Empty, Heading, Tiles } from '../ui/layout.js';
import { Badge, LoadStatus } from '../ui/status.js';
import { secondsSince, shownStatus, useNowS } from './status.js';

export function JobsPage({ query, isOperator }: PageProps): VNode {
  const { name, application, owner, status, after } = query;
  const filter = { name, application, owner, ...toPeriod(query) };
  const page = useApi<Responses['Jobs']>(withQuery('jobs', { ...filter, status, after, limit: 50 }));
  const totals = useApi<Responses['JobTotals']>(withQuery('jobs/totals', filter)).data;
  const offers = useApi<Responses['Applications']>('applications', { polls: false }).data?.applications ?? [];
  // Pipelines can be filtered only by owner. A search finds their jobs, which link to them.
  const isSearch = Object.values({ ...filter, owner: undefined, status, after }).some(Boolean);
  const newest = useApi<Responses['Pipelines']>(isSearch ? undefined : withQuery('pipelines', { owner, limit: 10 }));
  const pipelines = (!isSearch && newest.data?.pipelines) || [];
  const { jobs, next } = page.data ?? {};
  const counts = totals?.byStatus;
  const total = status ? counts?.[status as JobSummary['status']] : totals?.jobs;
  if (jobs?.length === 0 && !pipelines.length && !isSearch && !owner && !page.isStale) {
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
      {pipelines.length > 0 && (
        <Card title="The newest pipelines">
          <JobTable jobs={pipelines} isOperator={isOperator} />
        </Card>
      )}
      {jobs?.length === 0 && <Empty title="No job matches">Change the filters to see more.</Empty>}
      {jobs?.[0] && (
        <Card title={total ? pluralize(total, 'job') : 'Jobs'}>
          <JobTable jobs={jobs} isOperator={isOperator} />
          <Pager page="jobs" items="jobs" query={query} next={next} />
        </Card>
      )}
    </>
  );
}

function JobTable({ jobs, isOperator }: { jobs: JobSummary[]; isOperator: boolean }): VNode {
  const isPipelines = isPipelineId(jobs[0]!.id);
  const nowS = useNowS(jobs.some(({ status }) => status === 'running'));
  const columns: (TableColumn<JobSummary> | false)[] = [
    [
      isPipelines ? 'Pipeline' : 'Job',
      ({ id, name, application, submittedAtS }) => (
        <>
          <a href={jobLink(id)}>{name}</a>
          {name !== application && <small>{application}</small>}
          <small class="phone">{formatDate(submittedAtS)}</small>
        </>
      ),
    ],
    ['Status', (job) => <Badge text={shownStatus(job)} />],
    isOperator && jobs.some((job) => job.owner) && ['Owner', (job) => job.owner || undefined, 'wide'],
    !isPipelines && [
      'Runs on',
      (job) => (
        <>
          {job.configuration && formatPlacement(job.configuration)}
          <small>{job.stale?.reason ?? job.reason}</small>
        </>
      ),
      'wide',
    ],
    !isPipelines && [
      'Estimate',
      (job) => (job.estimate?.runs ? formatDuration(job.estimate.runtimeS.p50) : undefined),
      'figure wide',
    ],
    ['Runtime', (job) => optional(secondsSince(job.runningSinceS, nowS) ?? job.runtimeS, formatDuration), 'figure'],
    ['Core-hours', (job) => optional(job.coreHours || undefined), 'figure wide'],
    jobs.some(({ cost }) => cost !== undefined) && ['Cost', (job) => optional(job.cost), 'figure wide'],
    ['Submitted', (job) => formatDate(job.submittedAtS), 'figure wide'],
  ];
  return <Table label={isPipelines ? 'Pipelines' : 'Jobs'} rows={jobs} columns={columns} rowKey={({ id }) => id} />;
}
