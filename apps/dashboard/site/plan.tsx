import type { VNode } from 'preact';
import { formatNumber, pluralize, type SitePlan, type Step } from '../../../core/index.js';
import { formatDate } from '../format.js';
import { Table, type Column } from '../ui/table.js';
import { Badge, Card, Notice } from '../ui/widgets.js';

const EFFECTS = [
  ['hostsInUse', 'Hosts in use go'],
  ['overloadedHosts', 'Overloaded hosts go'],
  ['watts', 'Watts go'],
] as const;
const STEP_NOUNS = { place: 'placement', migrate: 'move', 'power-on': 'power-on', 'power-off': 'power-off' };

const COLUMNS: Column<Step>[] = [
  ['Step', describeStep],
  [
    'Why',
    ({ reason, note }) => (
      <>
        {reason}
        <small>{note}</small>
      </>
    ),
  ],
  ['Saves', ({ gainWatts }) => `${formatNumber(gainWatts)} W`, 'figure wide'],
  ['Status', ({ status }) => <Badge text={status} />, 'figure wide'],
];

export function PlanCard({ plan }: { plan?: SitePlan }): VNode {
  if (!plan)
    return (
      <Card title="Recommended plan">
        <p>Nothing has been recommended yet.</p>
      </Card>
    );
  const { id, status, before, expected, steps, warnings, drains } = plan;
  const effects = EFFECTS.filter(([key]) => before[key] !== expected[key]).map(
    ([key, words]) => ` ${words} from ${formatNumber(before[key])} to ${formatNumber(expected[key])}.`,
  );
  const counts = Object.entries(STEP_NOUNS).flatMap(([type, noun]) => {
    const count = steps.filter((step) => step.type === type).length;
    return count ? pluralize(count, noun) : [];
  });
  const withoutSteps = warnings.length
    ? 'No step would help.'
    : drains
      ? 'It holds no VM.'
      : 'The site is best left as it is.';
  return (
    <Card
      title={
        drains
          ? `Plan to drain ${drains}`
          : status === 'recommended' || !steps.length
            ? 'Recommended plan'
            : 'Latest plan'
      }
    >
      {warnings.map((warning) => (
        <Notice>{warning}</Notice>
      ))}
      {steps.length ? (
        <p>
          <Badge text={status} /> {counts.join(', ')}.{effects}
        </p>
      ) : (
        <p>{withoutSteps}</p>
      )}
      {steps.length > 0 && <Table label="Steps" rows={steps} columns={COLUMNS} />}
      <small>
        Made {formatDate(plan.madeAtS)} by the policy "{plan.policy}".
        {steps.length > 0 && status === 'recommended' && (
          <>
            {' '}
            Nothing changes until you run <code>mapek site apply {id}</code>.
          </>
        )}
      </small>
    </Card>
  );
}

function describeStep(step: Step): string {
  if (step.type === 'migrate') return `Move ${step.vm} from ${step.from} to ${step.host}`;
  return step.type === 'place' ? `Place ${step.vm} on ${step.host}` : `Power ${step.type.slice(6)} ${step.host}`;
}
