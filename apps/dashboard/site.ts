import { pluralize, formatNumber, formatPercent } from '../../core/index.js';
import type { HostStatus, SitePlan, SiteStatus, Step } from '../../core/index.js';
import { ApiError, get, post } from './client.js';
import { h, redraw, type Child } from './dom.js';
import { keepFresh } from './live.js';
import type { View } from './view.js';
import { badge, button, card, empty, heading, moment, notice, small, table, tiles } from './widgets.js';

const MAX_SHOWN = 300;
const EFFECTS = [
  ['hostsInUse', 'Hosts in use go'],
  ['overloadedHosts', 'Overloaded hosts go'],
  ['watts', 'Watts go'],
] as const;

export function showSite({ root, signal }: View): Promise<void> {
  const [title, figures, advice, hosts] = [0, 1, 2, 3].map(() => root.appendChild(h('div', { class: 'stack' })));
  // A plan with no steps is not stored, so the last that was asked for may be newer than any stored one.
  let asked: SitePlan | undefined;
  const recommend = button('Recommend now', async () => {
    asked = await post<SitePlan>('site/plans');
    redraw(advice!, planOf(asked));
  });

  async function load(): Promise<{ site?: SiteStatus; stored?: SitePlan }> {
    try {
      const [site, { plans }] = await Promise.all([
        get<SiteStatus>('site'),
        get<{ plans: SitePlan[] }>('site/plans?limit=1'),
      ]);
      return { site, stored: plans[0] };
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return {};
      throw error;
    }
  }
  return keepFresh(signal, load, ({ site, stored }) => {
    if (!site) {
      return redraw(
        title!,
        heading('Site'),
        empty('No site is watched', 'Add "site" to the config to see its hosts and plans here.'),
      );
    }
    redraw(title!, heading(site.name ?? 'Site', recommend));
    redraw(figures!, troublesOf(site), figuresOf(site));
    redraw(advice!, planOf(asked && asked.madeAtS > (stored?.madeAtS ?? 0) ? asked : stored));
    redraw(hosts!, hostsOf(site));
  });
}

const troublesOf = ({ alarms, monitors }: SiteStatus): Child => [
  monitors.map(({ name, error }) => error && notice('bad', `The monitor "${name}" failed: ${error}`)),
  alarms.map(({ host, metric, sinceS }) =>
    notice('warn', `Since ${moment(sinceS)}, the ${metric} use of ${host} has not followed that of its VMs.`),
  ),
];

const figuresOf = ({ hosts, hostsInUse, vmCount, overloadedHosts, watts }: SiteStatus): Child =>
  tiles([
    ['Hosts in use', `${formatNumber(hostsInUse)} of ${formatNumber(hosts.length)}`],
    ['VMs', formatNumber(vmCount)],
    ['Overloaded hosts', formatNumber(overloadedHosts)],
    ['Power', `${formatNumber(watts)} W`, 'with empty hosts off'],
  ]);

function planOf(plan: SitePlan | undefined): Child {
  if (!plan?.steps.length) {
    return card(
      'Recommended plan',
      h('p', {}, plan ? 'The site is best left as it is.' : 'Nothing has been recommended yet.'),
    );
  }
  const { before, expected, steps } = plan;
  const effects = EFFECTS.filter(([key]) => before[key] !== expected[key]).map(
    ([key, words]) => ` ${words} from ${formatNumber(before[key])} to ${formatNumber(expected[key])}.`,
  );
  return card(
    plan.status === 'recommended' ? 'Recommended plan' : 'Latest plan',
    h('p', {}, badge(plan.status), effects),
    table('Steps', steps.slice(0, MAX_SHOWN), [
      ['Step', describeStep],
      ['Why', ({ reason, note }) => [reason, small(note)]],
      ['Saves', ({ gainWatts }) => `${formatNumber(gainWatts)} W`, 'figure wide'],
      ['Status', ({ status }) => badge(status), 'figure wide'],
    ]),
    small(
      `Plan ${plan.id}, with ${pluralize(steps.length, 'step')}, made ${moment(plan.madeAtS)} by the policy "${plan.policy}".`,
    ),
  );
}

function describeStep(step: Step): string {
  if (step.type === 'migrate') return `Move ${step.vm} from ${step.from} to ${step.host}`;
  return step.type === 'place' ? `Place ${step.vm} on ${step.host}` : `Power ${step.type.slice(6)} ${step.host}`;
}

function hostsOf({ hosts }: SiteStatus): Child {
  const urgencyOf = ({ state, load }: HostStatus): number => (state === 'unavailable' ? 1000 : load);
  const isCut = hosts.length > MAX_SHOWN;
  const shown = isCut ? hosts.toSorted((a, b) => urgencyOf(b) - urgencyOf(a)).slice(0, MAX_SHOWN) : hosts;
  const note = isCut && small(`The ${MAX_SHOWN} of ${formatNumber(hosts.length)} that are unavailable or busiest.`);
  return card('Hosts', note, h('ul', { class: 'hosts' }, shown.map(hostOf)));
}

function hostOf({
  name,
  state,
  note,
  vms,
  load,
  cores,
  reservedCores,
  memoryGib,
  reservedMemoryGib,
  watts,
}: HostStatus): Child {
  const gauge = (title: string, share: number, tone = ''): Child =>
    h(
      'div',
      { class: `gauge ${tone}` },
      h('span', {}, title),
      h('span', { class: 'track' }, h('span', { style: `width: ${formatPercent(Math.min(1, share))}` })),
      h('span', {}, formatPercent(share)),
    );
  return h(
    'li',
    {},
    h('div', { class: 'row' }, h('strong', {}, name), badge(load > 1 ? 'overloaded' : state)),
    gauge('Load', load, load > 1 ? 'bad' : ''),
    gauge('Cores', reservedCores / cores, 'busy'),
    !!memoryGib && gauge('Memory', reservedMemoryGib / memoryGib, 'busy'),
    small(note ?? `${pluralize(vms, 'VM')}, ${formatNumber(watts)} W`),
  );
}
