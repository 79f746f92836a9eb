import type * as Library from '@observablehq/plot';
import { formatDuration } from '../../core/index.js';
import { h } from './dom.js';

/** Loaded by the page, as a script of its own. */
export const { Plot } = globalThis as unknown as { Plot: typeof Library };

/** A plot that follows its box's width. `label` says what it shows; its figures must also stand in a table. */
export function chart(label: string, height: number, optionsFor: (width: number) => Library.PlotOptions): HTMLElement {
  const box = h('div', { class: 'chart', role: 'img', 'aria-label': label, style: `height: ${height}px` });
  const observer = new ResizeObserver(() => {
    if (!box.isConnected) return observer.disconnect();
    const width = box.clientWidth;
    const margins = { marginLeft: 60, marginRight: 24, marginTop: 28, marginBottom: 40 };
    box.replaceChildren(Plot.plot({ width, height, ...margins, ...optionsFor(width) }));
  });
  observer.observe(box);
  return box;
}

/** A scale for `values`: logarithmic where they span more than a linear one could show. */
export function scaleFor(values: number[], label: string): Library.ScaleOptions {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const isWide = least > 0 && most / least > 10;
  return {
    label,
    grid: true,
    ticks: 5,
    inset: 10,
    ...(isWide ? { type: 'log', tickFormat: '~g' } : { zero: least === most }),
  };
}

/** The unit in which to draw these times, so that the ticks are round numbers. */
export function unitFor(seconds: number[]): { name: string; of: (seconds: number) => number } {
  const name = formatDuration(Math.max(...seconds)).split(' ')[1]!;
  return { name, of: (value) => value / { s: 1, min: 60, h: 3600, d: 86_400 }[name]! };
}
