import type { VNode } from 'preact';
import {
  describeConfiguration,
  formatDuration,
  formatInterval,
  formatNumber,
  formatProbability,
  pluralize,
} from '../../../core/index.js';
import type { PipelinePlan, StepPlan, StepView } from '../../../core/index.js';
import { costTitle } from '../format.js';
import { jobLink } from '../location.js';
import { Table } from '../ui/table.js';
import { Card, Tiles } from '../ui/layout.js';
import { Badge, toneFor } from '../ui/status.js';
import { layOut, NODE } from './graph-layout.js';

type GraphStep = Pick<StepView, 'name' | 'needs'> & Partial<StepView>;

export function PipelineForecast({
  plan: { timeS, cost, costUnit, withinDeadline, withinBudget, steps },
}: {
  plan: PipelinePlan;
}): VNode {
  const isGuess = steps.some(({ guess }) => guess);
  return (
    <Tiles
      tiles={[
        [
          'Forecast time',
          formatDuration(timeS.p50),
          isGuess ? 'a guess: a step has no successful runs' : formatInterval(timeS),
        ],
        [
          `Forecast ${costTitle(costUnit).toLowerCase()}`,
          formatNumber(cost.p50),
          isGuess ? 'a guess' : `${formatNumber(cost.p05)} to ${formatNumber(cost.p95)}`,
        ],
        withinDeadline !== undefined && ['Chance to meet the deadline', formatProbability(withinDeadline)],
        withinBudget !== undefined && ['Chance to keep the budget', formatProbability(withinBudget)],
      ]}
    />
  );
}

/** The steps as a graph, with each one's forecast and, once the pipeline has been submitted, its state. */
export function PipelineGraph({ steps, plan }: { steps: readonly GraphStep[]; plan: PipelinePlan }): VNode {
  const { corners, edges, width, height } = layOut(steps);
  return (
    <Card title="Steps">
      <small>A line joins each step to those above that it waits for. A thick border marks the critical path.</small>
      <div class="scroll" role="region" aria-label="Steps" tabIndex={0}>
        <div class="graph" style={{ width, height }}>
          <svg width={width} height={height} aria-hidden="true">
            {edges.map((edge) => (
              <path d={edge} />
            ))}
          </svg>
          {steps.map((step) => (
            <StepNode
              key={step.name}
              step={step}
              forecast={plan.steps.find(({ name }) => name === step.name)}
              {...corners.get(step.name)!}
            />
          ))}
        </div>
      </div>
    </Card>
  );
}

function StepNode({
  step: { name, needs, status, jobs },
  forecast,
  x,
  y,
}: {
  step: GraphStep;
  forecast?: StepPlan;
  x: number;
  y: number;
}): VNode {
  const total = Math.max(jobs?.length ?? 0, status === 'succeeded' ? 0 : (forecast?.jobs ?? 0));
  const done = jobs?.filter((job) => job.status === 'succeeded').length;
  const placement = forecast && describeConfiguration(forecast.configuration, forecast.tunable);
  return (
    <div
      class={`step ${toneFor(status ?? '')} ${forecast?.critical ? 'critical' : ''}`}
      style={{ ...NODE, left: x, top: y }}
      role="group"
      aria-label={needs.length ? `${name}, after ${needs.join(' and ')}` : name}
    >
      <strong title={name}>{name}</strong>
      {status ? <Badge text={status} /> : <small title={placement}>{placement}</small>}
      <small>{done === undefined ? pluralize(total, 'job') : `${done} of ${pluralize(total, 'job')} done`}</small>
      {forecast && (
        <small>{forecast.guess ? 'No forecast yet' : `Forecast ${formatDuration(forecast.timeS.p50)}`}</small>
      )}
    </div>
  );
}

export function StepJobs({ steps }: { steps: StepView[] }): VNode {
  const rows = steps.flatMap(({ name, jobs }) =>
    jobs.map((job) => ({ ...job, name: [name, job.sample].filter(Boolean).join(' ') })),
  );
  return (
    <Card title="Its jobs">
      <Table
        label="Its jobs"
        rows={rows}
        rowKey={({ id }) => id}
        columns={[
          [
            'Job',
            ({ id, name, isReused }) => (
              <>
                <a href={jobLink(id)}>{name}</a>
                {isReused && <small>from an earlier run</small>}
              </>
            ),
          ],
          ['Status', ({ status }) => <Badge text={status} />, 'figure'],
        ]}
      />
    </Card>
  );
}
