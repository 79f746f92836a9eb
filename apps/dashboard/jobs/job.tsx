import type { VNode } from 'preact';
import { describeConfiguration, formatDuration, formatInterval, hasEnded, isPipelineId } from '../../../core/index.js';
import type { PastRequest } from '../../catalogue/index.js';
import type { JobDetail } from '../../http/views.js';
import { download, hasStatus, post, send } from '../client.js';
import { capitalize, formatBytes, formatDate, formatPlacement, optional } from '../format.js';
import { useApi } from '../use-api.js';
import { jobLink, withQuery, type PageProps } from '../location.js';
import { Table, type TableColumn } from '../ui/table.js';
import { Button } from '../ui/controls.js';
import { Card, Heading, Tiles } from '../ui/layout.js';
import { Badge, LoadStatus, Notice } from '../ui/status.js';
import { LimitsAndUse } from './limits.js';
import { Logs } from './logs.js';
import { PipelineForecast, PipelineGraph, StepJobs } from './pipeline.js';
import { secondsSince, shownStatus, useNowS } from './status.js';

const ATTEMPT_COLUMNS: TableColumn<JobDetail['attempts'][number]>[] = [
  ['#', ({ number, kind }) => `${number}${kind === 'merge' ? ' (merge)' : ''}`, 'whole'],
  [
    'Configuration',
    ({ configuration, reason }) => (
      <>
        {describeConfiguration(configuration, Object.keys(configuration.parameters))}
        <small>{reason}</small>
      </>
    ),
  ],
  [
    'Parts done',
    ({ parts }) => `${parts.filter(({ status }) => status === 'succeeded').length} of ${parts.length}`,
    'figure wide',
  ],
  ['Outcome', ({ end, phase }) => <Badge text={end ?? phase} />, 'figure'],
];

export function JobPage({ query }: PageProps): VNode {
  const path = `jobs/${encodeURIComponent(query.id!)}`;
  const loaded = useApi<JobDetail>(path);
  const request = useApi<PastRequest>(`${path}/request`, { polls: false }).data;
  const job = loaded.data;
  // A job may be deleted while its page is open.
  if (!job || hasStatus(loaded.error, 404)) return <LoadStatus of={loaded} />;
  const { id, name, status, stale, reason, attempts, steps, plan } = job;
  const noun = steps ? 'pipeline' : 'job';
  // The key of a step's job is `PIPELINE_ID/STEP/SAMPLE`.
  const pipelineId = /^[^/]+(?=\/)/.exec(job.key ?? '')?.[0];
  const remove = async (): Promise<void> => {
    await send(path, { method: 'DELETE' });
    location.hash = 'jobs';
  };
  return (
    <>
      <Heading title={name}>
        <Badge text={shownStatus(job)} />
        {!hasEnded(status) && !job.isCancelling && (
          <Button confirm={`Cancel "${name}"?`} work={() => post(`${path}/cancel`).then(loaded.reload)}>
            {`Cancel ${noun}`}
          </Button>
        )}
        {hasEnded(status) && request?.application && (
          <a class="button" href={withQuery('#plan', { again: id })}>
            Run again
          </a>
        )}
        {hasEnded(status) && (
          <Button
            confirm={`Delete "${name}" with its ${steps ? 'jobs, ' : ''}outputs and logs? This cannot be undone.`}
            work={remove}
          >
            {`Delete ${noun}`}
          </Button>
        )}
      </Heading>
      <small>
        {[
          job.application !== name && job.application,
          job.owner,
          job.priority && `priority ${job.priority}`,
          `submitted ${formatDate(job.submittedAtS)}`,
          id,
        ]
          .filter(Boolean)
          .join(' · ')}
        {isPipelineId(pipelineId) && (
          <>
            {' · '}
            <a href={jobLink(pipelineId)}>Its pipeline</a>
          </>
        )}
      </small>
      <LoadStatus of={loaded} />
      {stale && (
        <Notice>
          Since {formatDate(stale.sinceS)} the backend cannot be reached, so this is the last known state:{' '}
          {stale.reason}
        </Notice>
      )}
      {reason && (
        <Notice tone={status === 'failed' ? 'bad' : 'warn'}>
          {status === 'waiting' || status === 'queued' ? `Why it waits: ${reason}` : capitalize(reason)}
        </Notice>
      )}
      <Figures job={job} />
      {plan && <PipelineForecast plan={plan} />}
      {plan && steps && <PipelineGraph steps={steps} plan={plan} />}
      <LimitsAndUse job={job} />
      {job.areFilesGone && <Notice>Its outputs and logs have been deleted.</Notice>}
      {job.outputs.length > 0 && !job.areFilesGone && <Outputs job={job} path={path} />}
      {attempts.length > 0 && !job.areFilesGone && <Logs job={job} path={path} />}
      {steps && <StepJobs steps={steps} />}
      {request && <Inputs request={request} />}
      {attempts.length > 0 && (
        <Card title="Attempts">
          <Table label="Attempts" rows={attempts} columns={ATTEMPT_COLUMNS} />
        </Card>
      )}
    </>
  );
}

function Figures({ job }: { job: JobDetail }): VNode {
  const { configuration, estimate, submittedAtS, endedAtS, cost } = job;
  const nowS = useNowS(endedAtS === undefined);
  const runningS = secondsSince(job.runningSinceS, nowS);
  const sinceSubmission = `${formatDuration(endedAtS === undefined ? secondsSince(submittedAtS, nowS)! : endedAtS - submittedAtS)} from submission`;
  return (
    <Tiles
      tiles={[
        !job.steps && ['Runs on', configuration && formatPlacement(configuration)],
        estimate?.runs
          ? ['Estimate', formatDuration(estimate.runtimeS.p50), formatInterval(estimate.runtimeS)]
          : !job.steps && ['Estimate', undefined, estimate && 'no earlier runs'],
        [
          runningS === undefined ? 'Runtime' : 'Running for',
          optional(runningS ?? job.runtimeS, formatDuration),
          sinceSubmission,
        ],
        ['Core-hours', optional(job.coreHours || undefined)],
        cost !== undefined && ['Cost', optional(cost)],
      ]}
    />
  );
}

function Outputs({ job, path }: { job: JobDetail; path: string }): VNode {
  const save = (name: string): Promise<void> =>
    download(`${path}/outputs/${encodeURIComponent(name)}`, name.split('/').at(-1)!);
  return (
    <Card title="Outputs">
      <Table
        label="Outputs"
        rows={job.outputs}
        columns={[
          [
            'File',
            ({ name, url }) => (
              <>
                {name}
                <small>{url}</small>
              </>
            ),
          ],
          ['Size', ({ bytes }) => formatBytes(bytes), 'figure'],
          [
            'Save',
            ({ name }) => (
              <Button label={`Download ${name}`} work={() => save(name)}>
                Download
              </Button>
            ),
            'figure',
          ],
        ]}
      />
    </Card>
  );
}

function Inputs({ request: { values, files, urls = {} } }: { request: PastRequest }): VNode | null {
  const rows = [
    ...Object.entries(values).map(([name, value]) => [name, String(value)]),
    ...Object.entries(files).flatMap(([input, list]) => list.map(({ name }) => [input, name])),
    ...Object.entries(urls).flatMap(([input, list]) => list.map((url) => [input, url])),
  ];
  if (!rows.length) return null;
  return (
    <Card title="Inputs">
      <Table
        label="Inputs"
        rows={rows}
        columns={[
          ['Input', ([name]) => name],
          ['Value or file', ([, value]) => value],
        ]}
      />
    </Card>
  );
}
