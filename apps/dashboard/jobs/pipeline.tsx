import type { VNode } from 'preact';
import {
  describeConfiguration,
  formatDuration,
  formatNumber,
  formatProbability,
  pluralize,
} from '../../../core/index.js';
import type { PipelinePlan, StepPlan, StepView } from '../../../core/index.js';
import { costTitle, formatInterval } from '../format.js';
import { jobLink } from '../location.js';
import { Table } from '../ui/table.js';
import { Card, Tiles } from '../ui/layout.js';
import { Badge, toneFor } from '../ui/status.js';

const NODE = { width: 170, height: 112 };
const GAP = { x: 16, y: 36 };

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
          isGuess ? 'a guess: a step has no runs yet' : formatInterval(timeS),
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

/** Puts each step one row below its lowest parent. `steps` come after those that they need. */
function layOut(steps: readonly GraphStep[]): {
  places: Map<string, { x: number; y: number }>;
  width: number;
  height: number;
} {
  const rows: string[][] = [];
  for (const { name, needs } of steps)
    (rows[1 + rows.findLastIndex((row) => row.some((other) => needs.includes(other)))] ??= []).push(name);
  const columns = Math.max(...rows.map((row) => row.length));
  const [dx, dy] = [NODE.width + GAP.x, NODE.height + GAP.y];
  const places = rows.flatMap((row, y) =>
    row.map((name, x) => [name, { x: (x + (columns - row.length) / 2) * dx, y: y * dy }] as const),
  );
  return { places: new Map(places), width: columns * dx - GAP.x, height: rows.length * dy - GAP.y };
}

/** The steps as a graph, with each one's forecast and, once the pipeline has been submitted, its state. */
export function PipelineGraph({ steps, plan }: { steps: readonly GraphStep[]; plan: PipelinePlan }): VNode {
  const { places, width, height } = layOut(steps);
  const edge = (from: string, to: string): string => {
    const [a, b] = [places.get(from)!, places.get(to)!];
    const [x1, y1, x2] = [a.x + NODE.width / 2, a.y + NODE.height, b.x + NODE.width / 2];
    // An edge that skips a row bows out, so that it is not hidden behind that row's step.
    const bow = b.y - y1 > GAP.y ? NODE.width : 0;
    return `M${x1} ${y1}C${x1 + bow} ${y1 + GAP.y / 2} ${x2 + bow} ${b.y - GAP.y / 2} ${x2} ${b.y}`;
  };
  return (
    <Card title="Steps">
      <small>A line joins each step to those above that it waits for. A thick border marks the critical path.</small>
      <div class="scroll" role="region" aria-label="Steps" tabIndex={0}>
        <div class="graph" style={{ width, height }}>
          <svg width={width} height={height} aria-hidden="true">
            {steps.flatMap(({ name, needs }) => needs.map((parent) => <path d={edge(parent, name)} />))}
          </svg>
          {steps.map((step) => (
            <StepNode
              key={step.name}
              step={step}
              forecast={plan.steps.find(({ name }) => name === step.name)}
              {...places.get(step.name)!}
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
