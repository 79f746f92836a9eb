import { match, P } from 'ts-pattern';
import {
  pluralize,
  formatNumber,
  type SiteLoopEvent,
  type SitePlan,
  type SiteMetrics,
  type Step,
  type WhatIfResult,
} from '../../../core/index.js';
import { printable, table, timestamp } from '../text.js';
import { describeAlarm } from './status-text.js';

const MAX_HOSTS_LISTED = 20;
const METRICS_HEADER = ['', 'hosts in use', 'overloaded', 'W'];

const metricsRow = (label: string, { hostsInUse, overloadedHosts, watts }: SiteMetrics): string[] => [
  label,
  ...[hostsInUse, overloadedHosts, watts].map(formatNumber),
];

function describeAction(step: Step): string {
  return match(step)
    .with({ type: 'place' }, ({ vm, host }) => `place ${vm} on ${host}`)
    .with({ type: 'migrate' }, ({ vm, from, host }) => `migrate ${vm} from ${from} to ${host}`)
    .with({ type: 'power-on' }, ({ host }) => `switch ${host} on`)
    .with({ type: 'power-off' }, ({ host }) => `switch ${host} off`)
    .exhaustive();
}

const describeOutcome = ({ status, note }: Step): string => (note ? `${status}: ${note}` : status);

export function describePlan(plan: SitePlan, headline = `Plan ${plan.id} by ${plan.policy}: ${plan.status}`): string {
  const { id, steps, drains, before, expected, after, utility } = plan;
  const warnings = plan.warnings.map(printable).join('\n');
  if (steps.length === 0 && drains === undefined) {
    return warnings || `By ${printable(plan.policy)}, the site is best left as it is.`;
  }
  const stepRows = steps.map((step, i) => [
    `${i + 1}`,
    describeAction(step),
    step.reason,
    formatNumber(Math.round(step.gainWatts) + 0),
    describeOutcome(step),
  ]);
  const row = (label: string, metrics: SiteMetrics, utility?: number): string[] => [
    ...metricsRow(label, metrics),
    ...[metrics.imbalance, utility].map((share) => share?.toFixed(3) ?? '-'),
  ];
  const rows = [row('before', before, utility.before), row('expected', expected, utility.expected)];
  if (after) rows.push(row('after', after));
  const { savableWatts } = after ?? expected;
  const notes = [
    savableWatts >= 1 && `Switching off the hosts that are then empty would save ${formatNumber(savableWatts)} W more.`,
    drains !== undefined &&
      printable(`Once this plan is applied, ${drains} gets no VMs until: mapek site undrain ${drains}`),
    warnings,
  ];
  return [
    printable(headline),
    steps.length > 0 && table(['', 'step', 'reason', 'saves W', 'status'], stepRows),
    table([...METRICS_HEADER, 'imbalance', printable(`utility (${plan.objective})`)], rows),
    notes.filter(Boolean).join('\n'),
    plan.status === 'recommended' &&
      `Until ${timestamp(plan.expiresAtS)}: mapek site dry-run ${id}, or mapek site apply ${id}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function describeWhatIf(result: WhatIfResult): string {
  const { fits, steps, before, expected, warnings, criticalHosts, survivesHostLoss } = result;
  const placed = steps.filter(({ type }) => type === 'place').length;
  const names = (vms: string[]): string => (vms.length > 3 ? pluralize(vms.length, 'VM') : vms.join(', ') || '-');
  const rows = criticalHosts
    .slice(0, MAX_HOSTS_LISTED)
    .map((it) => [it.host, names(it.unplaced), names(it.overloading)]);
  const cut = criticalHosts.length > rows.length ? ` The first ${rows.length} are listed; --json has all.` : '';
  return [
    fits ? `The VMs fit${placed > 0 ? `, after placing ${pluralize(placed, 'VM')}` : ''}.` : 'The VMs do not fit.',
    warnings.map(printable).join('\n'),
    table(METRICS_HEADER, [metricsRow('before', before), metricsRow('expected', expected)]),
    survivesHostLoss && 'The site would survive the loss of any one host.',
    rows.length > 0 &&
      `The site would not survive the loss of ${rows.length > 1 ? `any of these ${criticalHosts.length} hosts` : 'this host'}.${cut}`,
    rows.length > 0 && table(['host', 'would find no room', 'would overload a host'], rows),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function listPlans(plans: SitePlan[]): string {
  const rows = plans.map(({ id, madeAtS, policy, steps, before, expected, status }) => [
    id,
    timestamp(madeAtS),
    policy,
    `${steps.length}`,
    `${before.hostsInUse} to ${expected.hostsInUse}`,
    status,
  ]);
  return rows.length ? table(['id', 'made', 'policy', 'steps', 'hosts in use', 'status'], rows) : 'There are no plans.';
}

/** One line of a log, or nothing for a routine event. */
export function describeEvent(event: SiteLoopEvent): string | undefined {
  const text = match(event)
    .with(
      { type: 'monitored' },
      { type: 'analyzed' },
      { type: 'planned', plan: { steps: [], warnings: [] } },
      () => undefined,
    )
    .with({ type: 'planned', plan: { steps: [] } }, ({ plan }) => plan.warnings.join(' '))
    .with({ type: 'unavailable' }, ({ host }) => `${host} is unavailable`)
    .with({ type: 'recovered' }, ({ host }) => `${host} is back`)
    .with({ type: P.union('started', 'stopped') }, ({ type, vm, host }) => `${vm} has ${type} on ${host}`)
    .with({ type: 'moved' }, ({ vm, host }) => `${vm} has moved to ${host}`)
    .with({ type: 'alarm' }, ({ alarm }) => `alarm: ${describeAlarm(alarm)}`)
    .with({ type: 'alarm-ended' }, ({ alarm }) => `the ${alarm.metric} alarm of ${alarm.host} has ended`)
    .with({ type: 'planned' }, ({ plan }) =>
      [`plan ${plan.id} has ${pluralize(plan.steps.length, 'step')}`, ...plan.warnings].join('. '),
    )
    .with({ type: 'step' }, ({ step }) => `${describeAction(step)}: ${describeOutcome(step)}`)
    .with({ type: 'ended' }, ({ plan }) => `plan ${plan.id}: ${plan.status}`)
    .with({ type: 'trouble' }, ({ message }) => `trouble: ${message}`)
    .exhaustive();
  return text && printable(`${timestamp(event.atS)}  ${text}`);
}
