import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { formatNumber, pluralize, type SitePlan, type Step } from '../../../core/index.js';
import { formatDate } from '../format.js';
import { Table, type TableColumn } from '../ui/table.js';
import { Card } from '../ui/layout.js';
import { Badge, Notice } from '../ui/status.js';

const EFFECTS = [
  ['hostsInUse', 'Hosts in use go'],
  ['overloadedHosts', 'Overloaded hosts go'],
  ['watts', 'Watts go'],
] as const;
const STEP_NOUNS = { place: 'placement', migrate: 'move', 'power-on': 'power-on', 'power-off': 'power-off' };

const COLUMNS: TableColumn<Step>[] = [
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
  ['Saves', ({ gainWatts }) => (Math.abs(gainWatts) < 0.5 ? undefined : `${formatNumber(gainWatts)} W`), 'figure wide'],
  ['Status', ({ status }) => <Badge text={status} />, 'figure wide'],
];

/** Takes the focus, as the button that asked for it may be far down the page. */
export function DrainPlan({ plan, onClose }: { plan: SitePlan; onClose: () => void }): VNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => box.current!.focus(), []);
  return (
    <div ref={box} tabIndex={-1}>
      <PlanCard plan={plan}>
        <div class="row">
          <button type="button" onClick={onClose}>
            Close
          </button>
        </div>
      </PlanCard>
    </div>
  );
}

function titleOf({ drains, status, steps }: SitePlan): string {
  if (drains) return `Plan to drain ${drains}`;
  return status === 'recommended' || !steps.length ? 'Recommended plan' : 'Latest plan';
}

function describeNoSteps({ warnings, drains }: SitePlan): string {
  if (warnings.length) return 'No step would help.';
  return drains ? 'It holds no VM.' : 'The site is best left as it is.';
}

export function PlanCard({ plan, children }: { plan?: SitePlan; children?: ComponentChildren }): VNode {
  if (!plan)
    return (
      <Card title="Recommended plan">
        <p>Nothing has been recommended yet.</p>
      </Card>
    );
  const { id, status, before, expected, steps, warnings } = plan;
  const effects = EFFECTS.filter(([key]) => before[key] !== expected[key]).map(
    ([key, words]) => ` ${words} from ${formatNumber(before[key])} to ${formatNumber(expected[key])}.`,
  );
  const counts = Object.entries(STEP_NOUNS).flatMap(([type, noun]) => {
    const count = steps.filter((step) => step.type === type).length;
    return count ? pluralize(count, noun) : [];
  });
  return (
    <Card title={titleOf(plan)}>
      {warnings.map((warning) => (
        <Notice>{warning}</Notice>
      ))}
      {steps.length ? (
        <p>
          <Badge text={status} /> {counts.join(', ')}.{effects}
        </p>
      ) : (
        <p>{describeNoSteps(plan)}</p>
      )}
      {steps.length > 0 && <Table label="Steps" rows={steps} columns={COLUMNS} />}
      <small>
        {steps.some(({ type }) => type === 'power-off') &&
          'The moves that empty a host share the saving of its power-off. '}
        Made {formatDate(plan.madeAtS)} by the policy "{plan.policy}".
        {steps.length > 0 && status === 'recommended' && (
          <>
            {' '}
            Nothing changes until you run <code>mapek site apply {id}</code>.
          </>
        )}
      </small>
      {children}
    </Card>
  );
}

function describeStep(step: Step): string {
  if (step.type === 'migrate') return `Move ${step.vm} from ${step.from} to ${step.host}`;
  return step.type === 'place'
    ? `Place ${step.vm} on ${step.host}`
    : `${step.type === 'power-on' ? 'Power on' : 'Power off'} ${step.host}`;
}
