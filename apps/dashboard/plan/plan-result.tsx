import type { VNode } from 'preact';
import { describeConfiguration, formatDuration, formatInterval, formatNumber, pluralize } from '../../../core/index.js';
import type { Candidate, Configuration, Plan } from '../../../core/index.js';
import { costTitle, optional } from '../format.js';
import { Chart, Plot, scaleFor, axisUnit } from '../ui/chart.js';
import { Table, type TableColumn } from '../ui/table.js';
import { Card, Legend } from '../ui/layout.js';
import { Badge } from '../ui/status.js';

export type OnRun = (configuration: Configuration) => void;

export const runColumn = (tunable: string[], onRun: OnRun): TableColumn<{ configuration: Configuration }> => [
  'Submit',
  ({ configuration }) => (
    <button
      type="button"
      aria-label={`Run on ${describeConfiguration(configuration, tunable)}`}
      onClick={() => onRun(configuration)}
    >
      Run
    </button>
  ),
  'figure',
];

export function PlanResult({ plan, onRun }: { plan: Plan; onRun: OnRun }): VNode {
  const { best, ranked, frontier, reasons, rejected, tunable } = plan;
  const name = ({ configuration }: Candidate): string => describeConfiguration(configuration, tunable);
  const candidates = [...new Map([...ranked, ...frontier].map((c) => [name(c), c])).values()];
  const badges = (c: Candidate): string[] =>
    [
      name(c) === name(best) && 'best',
      frontier.length > 1 && name(c) === name(frontier[0]!) && 'fastest',
      frontier.length > 1 && name(c) === name(frontier.at(-1)!) && 'cheapest',
      c.experiment && 'experiment',
      c.deferred && 'must wait',
    ].filter((text): text is string => Boolean(text));
  const columns: TableColumn<Candidate>[] = [
    [
      'Runs on',
      (c) => (
        <>
          {name(c)}{' '}
          {badges(c).map((text) => (
            <Badge text={text} />
          ))}
          <small>{c.deferred}</small>
        </>
      ),
    ],
    [
      'Time',
      (c) => (
        <>
          {formatDuration(c.timeS.p50)}
          <small>{c.guess ? 'a guess' : c.waitS >= 1 && `${formatDuration(c.waitS)} waiting`}</small>
        </>
      ),
      'figure',
    ],
    ['90% interval', (c) => formatInterval(c.timeS), 'figure wide'],
    [costTitle(plan.costUnit), (c) => optional(c.cost?.p50), 'figure'],
    ['Utility', (c) => c.utility.toFixed(3), 'figure wide'],
    runColumn(tunable, onRun),
  ];
  const priced = candidates.filter(({ cost }) => cost);
  return (
    <>
      <Card title={priced.length > 1 ? 'Time against cost' : 'Reasons'}>
        {priced.length > 1 && <TimeAndCost plan={plan} priced={priced} />}
        <ul>
          {reasons.map((reason) => (
            <li>{reason}</li>
          ))}
        </ul>
      </Card>
      <Card title={`${candidates.length} of ${pluralize(plan.size, 'configuration')}, for "${plan.goal}"`}>
        <Table label="Candidates" rows={candidates} columns={columns} />
      </Card>
      {rejected.length > 0 && (
        <Card title="Rejected">
          <ul>
            {rejected.map(({ by, reason, count }) => (
              <li>
                {pluralize(count, 'configuration')}: {reason} <small>({by})</small>
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

function TimeAndCost({ plan, priced }: { plan: Plan; priced: Candidate[] }): VNode {
  const { best, frontier, costUnit, tunable } = plan;
  const unit = axisUnit(priced.map(({ timeS }) => timeS.p50));
  const at = { x: (c: Candidate) => unit.from(c.timeS.p50), y: (c: Candidate) => c.cost?.p50 };
  const title = (c: Candidate): string =>
    `${describeConfiguration(c.configuration, tunable)}\n${formatDuration(c.timeS.p50)}, ${costTitle(costUnit).toLowerCase()} ${formatNumber(c.cost!.p50)}`;
  return (
    <>
      <Legend
        keys={[
          ['accent', 'best'],
          ['busy', 'no other is both faster and cheaper'],
          ['', 'others'],
        ]}
      />
      <Chart
        label="Each candidate by its time and cost"
        height={300}
        data={plan}
        options={() => ({
          x: scaleFor(priced.map(at.x), `Time to result (${unit.name})`),
          y: scaleFor(
            priced.map(({ cost }) => cost!.p50),
            costTitle(costUnit),
          ),
          marks: [
            Plot.dot(priced, { ...at, r: 4, fill: 'var(--quiet)', fillOpacity: 0.45 }),
            Plot.line(frontier, { ...at, stroke: 'var(--busy)', strokeOpacity: 0.5 }),
            Plot.dot(frontier, { ...at, r: 4.5, fill: 'var(--busy)' }),
            Plot.dot([best], { ...at, r: 7, fill: 'var(--accent)', stroke: 'var(--card)', strokeWidth: 2 }),
            Plot.dot([best], { ...at, r: 10, stroke: 'var(--accent)' }),
            Plot.tip(priced, Plot.pointer({ ...at, title })),
          ],
        })}
      />
    </>
  );
}
