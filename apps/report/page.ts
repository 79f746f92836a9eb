import type * as Plot from '@observablehq/plot';
import { checkReplaceable, writeOutput } from '../../plugins/sdk/output-file.js';
import { STYLE } from './style.js';

/** A part of a report. All its strings are shown as text. */
export type Section = { title?: string; note?: string } & (
  | { figures: [label: string, value: string][] }
  | { header: string[]; rows: string[][] }
  /** Returns the options for `Plot.plot`. It is called once for each width; Observable Plot is loaded only then. */
  | { plot: (plot: typeof Plot, width: number) => Plot.PlotOptions }
  | { note: string }
);

export interface Report {
  title: string;
  subtitle?: string;
  warnings?: string[];
  sections: Section[];
}

const CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
/** A column whose cells all match this is aligned right. */
const FIGURE = /^([-+]?\d.*|-|same|)$/;

const DOCTYPE = '<!doctype html>';
const PLOT_WIDTHS = { desktop: 928, phone: 360 };
const PLOT_DEFAULTS = { height: 260, marginLeft: 60, marginTop: 28, marginBottom: 40, style: { fontSize: '12px' } };

/** Refuses a path at which a report would replace something other than a page. Call it before long work. */
export const checkReport = (file: string): void => checkReplaceable(file, DOCTYPE);

export function writeReport(file: string, html: string): void {
  checkReport(file);
  writeOutput(file, html);
}

/** Makes one HTML page that needs no other file and no script. */
export async function renderReport({ title, subtitle, warnings = [], sections }: Report): Promise<string> {
  const [plot, { parseHTML }] = await Promise.all([import('@observablehq/plot'), import('linkedom')]);
  const { document } = parseHTML('<!doctype html><html><body></body></html>');

  const renderBody = (section: Section): string => {
    if ('figures' in section) {
      return tag(
        'dl',
        section.figures.map(([label, value]) => tag('div', text('dt', label) + text('dd', value))).join(''),
      );
    }
    if ('rows' in section) return renderTable(section.header, section.rows);
    if (!('plot' in section)) return '';
    // Scaling a wide plot down would make its text unreadable, so phones get a narrow copy.
    const copies = Object.entries(PLOT_WIDTHS).map(([name, width]) => {
      const { outerHTML } = plot.plot({ document, width, ...PLOT_DEFAULTS, ...section.plot(plot, width) });
      return tag('div', outerHTML, ` class="${name}"`);
    });
    return copies.join('');
  };
  return [
    DOCTYPE,
    '<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="${CONTENT_SECURITY_POLICY}">`,
    `${text('title', title)}${tag('style', STYLE)}</head><body>`,
    text('h1', title) + text('p', subtitle),
    ...warnings.map((warning) => tag('p', escaped(`Warning: ${warning}`), ' class="warning"')),
    ...sections.map((section) =>
      tag('section', text('h2', section.title) + text('p', section.note) + renderBody(section)),
    ),
    '</body></html>\n',
  ].join('\n');
}

function renderTable(header: string[], rows: string[][]): string {
  const classes = header.map((_, i) => (rows.every((row) => FIGURE.test(row[i] ?? '')) ? ' class="figure"' : ''));
  const line = (name: string, cells: string[]): string =>
    tag('tr', cells.map((cell, i) => tag(name, escaped(cell), classes[i])).join(''));
  const table = tag('thead', line('th', header)) + tag('tbody', rows.map((row) => line('td', row)).join('\n'));
  return tag('div', tag('table', table), ' class="wide"');
}

const escaped = (value: string): string => value.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
const tag = (name: string, html: string, attributes = ''): string => `<${name}${attributes}>${html}</${name}>`;
const text = (name: string, value?: string): string => (value === undefined ? '' : tag(name, escaped(value)));
