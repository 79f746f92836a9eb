import type * as Plot from '@observablehq/plot';
import { STYLE } from './style.js';

/** A part of a report. All its strings are shown as text. */
export type Section = { title?: string; note?: string } & (
  | { figures: [label: string, value: string][] }
  | { header: string[]; rows: string[][] }
  /** Gets Observable Plot, which is loaded only when a report is made, and returns the options of `Plot.plot`. */
  | { plot: (plot: typeof Plot) => Plot.PlotOptions }
  | { note: string }
);

export interface Report {
  title: string;
  subtitle?: string;
  sections: Section[];
}

/** The page may load nothing and run nothing. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const FIGURE = /^([-+]?\d.*|-|)$/;

/** Makes one HTML page that needs no other file and no script. */
export async function renderReport({ title, subtitle, sections }: Report): Promise<string> {
  const [plot, { parseHTML }] = await Promise.all([import('@observablehq/plot'), import('linkedom')]);
  const { document } = parseHTML('<!doctype html><html><body></body></html>');

  const bodyOf = (section: Section): string => {
    if ('figures' in section) {
      return tag(
        'dl',
        section.figures.map(([label, value]) => tag('div', text('dt', label) + text('dd', value))).join(''),
      );
    }
    if ('rows' in section) return tableOf(section.header, section.rows);
    if (!('plot' in section)) return '';
    const defaults = {
      width: 928,
      height: 260,
      marginLeft: 60,
      marginTop: 28,
      marginBottom: 40,
      style: { fontSize: '12px' },
    };
    return plot.plot({ document, ...defaults, ...section.plot(plot) }).outerHTML;
  };
  return [
    '<!doctype html>',
    '<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    `${text('title', title)}${tag('style', STYLE)}</head><body>`,
    text('h1', title) + text('p', subtitle),
    ...sections.map((section) => tag('section', text('h2', section.title) + text('p', section.note) + bodyOf(section))),
    '</body></html>\n',
  ].join('\n');
}

function tableOf(header: string[], rows: string[][]): string {
  const classes = header.map((_, i) => (rows.every((row) => FIGURE.test(row[i] ?? '')) ? ' class="figure"' : ''));
  const line = (name: string, cells: string[]): string =>
    tag('tr', cells.map((cell, i) => tag(name, escaped(cell), classes[i])).join(''));
  const table = tag('thead', line('th', header)) + tag('tbody', rows.map((row) => line('td', row)).join('\n'));
  return tag('div', tag('table', table), ' class="wide"');
}

const escaped = (words: string): string => words.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
const tag = (name: string, html: string, attributes = ''): string => `<${name}${attributes}>${html}</${name}>`;
const text = (name: string, words?: string): string => (words === undefined ? '' : tag(name, escaped(words)));
