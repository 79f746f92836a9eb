import { match, P } from 'ts-pattern';
import {
  pluralize,
  formatNumber,
  type SiteLoopEvent,
  type SitePlan,
  type Standing,
  type Step,
} from '../../../core/index.js';
import { printable, table, timestamp } from '../text.js';
import { describeAlarm } from './status-text.js';

function describeAction(step: Step): string {
  return match(step)
    .with({ type: 'place' }, ({ vm, host }) => `place ${vm} on ${host}`)
    .with({ type: 'migrate' }, ({ vm, from, host }) => `migrate ${vm} from ${from} to ${host}`)
    .with({ type: 'power-on' }, ({ host }) => `switch ${host} on`)
    .with({ type: 'power-off' }, ({ host }) => `switch ${host} off`)
    .exhaustive();
}

const outcomeOf = ({ status, note }: Step): string => (note ? `${status}: ${note}` : status);

export function describePlan(plan: SitePlan, headline = `Plan ${plan.id} by ${plan.policy}: ${plan.status}`): string {
  const { steps, unplaced, before, expected, after, utility } = plan;
  const left = unplaced.length ? [printable(`No host has room for ${unplaced.join(', ')}.`)] : [];
  if (steps.length === 0) return left[0] ?? `By ${printable(plan.policy)}, the site is best left as it is.`;
  const stepRows = steps.map((step, i) => [
    `${i + 1}`,
    describeAction(step),
    step.reason,
    formatNumber(Math.round(step.gainWatts) + 0),
    outcomeOf(step),
  ]);
  const row = (
    label: string,
    { hostsInUse, overloadedHosts, watts, imbalance }: Standing,
    worth?: number,
  ): string[] => [
    label,
    ...[hostsInUse, overloadedHosts, watts].map(formatNumber),
    ...[imbalance, worth].map((share) => share?.toFixed(3) ?? '-'),
  ];
  const standings = [row('before', before, utility.before), row('expected', expected, utility.expected)];
  if (after) standings.push(row('after', after));
  const next = `Until ${timestamp(plan.expiresAtS)}: mapek site dry-run ${plan.id}, or mapek site apply ${plan.id}`;
  return [
    printable(headline),
    table(['', 'step', 'reason', 'saves W', 'status'], stepRows),
    table(['', 'hosts in use', 'overloaded', 'W', 'imbalance', printable(`utility (${plan.objective})`)], standings),
    ...left,
    ...(plan.status === 'recommended' ? [next] : []),
  ].join('\n\n');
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

/** One line of a log, or nothing for what is routine. */
export function describeEvent(event: SiteLoopEvent): string | undefined {
  const text = match(event)
    .with({ type: 'monitored' }, { type: 'planned', plan: { steps: [] } }, () => undefined)
    .with({ type: 'unavailable' }, ({ host }) => `${host} is unavailable`)
    .with({ type: 'recovered' }, ({ host }) => `${host} is back`)
    .with({ type: P.union('started', 'stopped') }, ({ type, vm, host }) => `${vm} has ${type} on ${host}`)
    .with({ type: 'moved' }, ({ vm, host }) => `${vm} has moved to ${host}`)
    .with({ type: 'alarm' }, ({ alarm }) => `alarm: ${describeAlarm(alarm)}`)
    .with({ type: 'alarm-ended' }, ({ alarm }) => `the ${alarm.metric} alarm of ${alarm.host} has ended`)
    .with({ type: 'planned' }, ({ plan }) => `plan ${plan.id} has ${pluralize(plan.steps.length, 'step')}`)
    .with({ type: 'step' }, ({ step }) => `${describeAction(step)}: ${outcomeOf(step)}`)
    .with({ type: 'ended' }, ({ plan }) => `plan ${plan.id}: ${plan.status}`)
    .with({ type: 'trouble' }, ({ message }) => `trouble: ${message}`)
    .exhaustive();
  return text && printable(`${timestamp(event.atS)}  ${text}`);
}
