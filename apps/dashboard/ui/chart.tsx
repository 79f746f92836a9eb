import type * as Library from '@observablehq/plot';
import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { formatNumber } from '../../../core/index.js';
import { timeUnitFor } from '../../report/time-unit.js';

/** The page loads Plot as a script of its own. */
export const { Plot } = globalThis as unknown as { Plot: typeof Library };

interface ChartProps {
  /** For screen readers. The chart's figures must also be in a table. */
  label: string;
  height: number;
  /** The chart is redrawn when this or its width changes. */
  data: unknown;
  options: () => Library.PlotOptions;
}

const MARGINS = { marginRight: 24, marginTop: 28, marginBottom: 40 };

export function Chart({ label, height, data, options }: ChartProps): VNode {
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const box = ref.current!;
    const draw = (marginLeft: number): void =>
      box.replaceChildren(Plot.plot({ width: box.clientWidth, height, ...MARGINS, marginLeft, ...options() }));
    const observer = new ResizeObserver(() => {
      draw(48);
      // Plot does not make room for long tick labels.
      const labels = box.querySelector<SVGGElement>('[aria-label="y-axis tick label"]')?.getBoundingClientRect();
      const clipped = labels?.width ? box.getBoundingClientRect().left - labels.left : 0;
      if (clipped > 0) draw(50 + clipped);
    });
    observer.observe(box);
    return () => observer.disconnect();
  }, [data]);
  return <div ref={ref} class="chart" role="img" aria-label={label} style={{ height }} />;
}

/** A scale for `values`, logarithmic where they span more than a factor of 10. */
export function scaleFor(values: number[], label: string): Library.ScaleOptions {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const isWide = min > 0 && max / min > 10;
  return {
    label,
    grid: true,
    ticks: 5,
    inset: 10,
    ...(isWide ? { type: 'log', tickFormat: formatNumber } : { zero: min === max }),
  };
}

/** The unit in which to draw these times, and the conversion from seconds. */
export function axisUnit(times: number[]): { name: string; from: (seconds: number) => number } {
  const { symbol, seconds } = timeUnitFor(Math.max(...times));
  return { name: symbol, from: (value) => value / seconds };
}
