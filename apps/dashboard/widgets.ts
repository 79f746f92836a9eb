import {
  describeConfiguration,
  formatDuration,
  formatNumber,
  type Configuration,
  type Interval,
} from '../../core/index.js';
import { h, type Child } from './dom.js';

type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'accent' | '';

const TONES: [RegExp, Tone][] = [
  [/^(succeeded|done|applied|on|live)$/, 'good'],
  [/^(running|applying|recommended)$/, 'busy'],
  [/^(waiting|queued|unknown|connecting|must wait|experiment)$/, 'warn'],
  [/^(failed|timeout|out-of-memory|lost|unavailable|overloaded|offline)$/, 'bad'],
  [/^best$/, 'accent'],
];

export const badge = (word: string): HTMLElement =>
  h('span', { class: `badge ${TONES.find(([words]) => words.test(word))?.[1] ?? ''}` }, word);

export const card = (title: string, ...children: Child[]): HTMLElement =>
  h('section', { class: 'card' }, h('h2', {}, title), children);

export const empty = (title: string, ...hint: Child[]): HTMLElement =>
  h('section', { class: 'card empty' }, h('h2', {}, title), h('p', {}, hint));

export const notice = (tone: Tone, text: string): HTMLElement =>
  h('p', { class: `notice ${tone}`, role: tone === 'bad' ? 'alert' : undefined }, text);

export const heading = (title: string, ...beside: Child[]): HTMLElement =>
  h('div', { class: 'row' }, h('h1', {}, title), beside);

export const small = (text: string | undefined): Child => text && h('small', {}, text);

export const legend = (keys: [Tone, string][]): HTMLElement =>
  h(
    'div',
    { class: 'row' },
    keys.map(([tone, text]) => h('span', { class: `key ${tone}` }, text)),
  );

export const tiles = (figures: [title: string, value: string, note?: string][]): HTMLElement =>
  h(
    'dl',
    { class: 'tiles' },
    figures.map(([title, value, note]) => h('div', {}, h('dt', {}, title), h('dd', {}, value, small(note)))),
  );

/** `kind` may hold `figure` (set flush right), `whole` (not wrapped) and `wide` (left out on a phone). */
export type Column<Row> = [title: string, cell: (row: Row, index: number) => Child, kind?: string];

export function table<Row>(label: string, rows: readonly Row[], wanted: (Column<Row> | false)[]): HTMLElement {
  const columns = wanted.filter((column) => column !== false);
  const head = h(
    'tr',
    {},
    columns.map(([title, , kind]) => h('th', { scope: 'col', class: kind }, title)),
  );
  const body = rows.map((row, i) =>
    h(
      'tr',
      {},
      columns.map(([, cell, kind]) => h('td', { class: kind }, cell(row, i) ?? '–')),
    ),
  );
  const box = { class: 'scroll', role: 'region', 'aria-label': label, tabindex: 0 };
  return h('div', box, h('table', {}, h('thead', {}, head), h('tbody', {}, body)));
}

/** Does `work` once at a time, and shows its failure at the top of the page. It stays focusable while it is busy. */
export function button(
  text: string,
  work: () => Promise<unknown>,
  attributes: Record<string, string> = {},
): HTMLButtonElement {
  const element = h('button', { type: 'button', ...attributes }, text);
  element.addEventListener('click', (event) => {
    event.preventDefault();
    if (element.ariaBusy === 'true') return;
    element.ariaBusy = 'true';
    showFailure(undefined);
    void work()
      .catch(showFailure)
      .finally(() => (element.ariaBusy = 'false'));
  });
  return element;
}

export function showFailure(error: Error | undefined): void {
  document.getElementById('failure')?.remove();
  if (!error) return;
  const shown = Object.assign(notice('bad', error.message), { id: 'failure' });
  document.querySelector('main')!.prepend(shown);
  shown.scrollIntoView({ block: 'nearest' });
}

export function select(label: string, choices: [value: string, text: string][], chosen?: string): HTMLSelectElement {
  return h(
    'select',
    { 'aria-label': label },
    choices.map(([value, text]) => h('option', { value, selected: value === chosen }, text)),
  );
}

export const spanOf = ({ p05, p95 }: Interval, write = formatDuration): string => `${write(p05)} to ${write(p95)}`;
export const maybe = (value: number | undefined, write = formatNumber): string | undefined =>
  value === undefined ? undefined : write(value);
export const costTitle = (unit: string): string => (unit === 'price' ? 'Cost' : 'Core-hours');

const clock = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
});
export const moment = (atS: number): string => clock.format(atS * 1000);

export function size(bytes: number): string {
  const step = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${formatNumber(bytes / 1024 ** step)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][step]}`;
}

/** Where and how large, for a job whose plan is not at hand. */
export function placeOf(configuration: Configuration): string {
  const names = ['nodes', 'vcpus', 'gpus', 'splits'].filter((name) => configuration.parameters[name] !== 1);
  return describeConfiguration(configuration, names);
}
