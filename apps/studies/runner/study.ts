import type { Plugin } from '../../../core/index.js';

/** The plugins and the progress callback that are available to a draw. */
export interface DrawContext {
  plugins: readonly Plugin[];
  /** Call it with the share of the current draw that is done. Awaiting it yields to the event loop periodically. */
  onProgress: (share: number) => Promise<void> | void;
}

/**
 * A kind of study: many independent Monte Carlo runs, called draws. Its input and its draws are plain JSON, and draw `i` is seeded from the
 * input's seed and `i`, so the result is the same on any threads or machines.
 */
export interface StudyKind<Input, Draw> {
  name: 'scenario' | 'forecast';
  drawsIn(input: Input): number;
  /** Does the set-up that all draws share, once on each thread. */
  prepare(input: Input, context: DrawContext): (index: number) => Draw | Promise<Draw>;
}

/** The draws from `from` up to, and not including, `to`. */
export interface DrawRange {
  from: number;
  to: number;
}

export async function drawRange<Draw>(
  draw: (i: number) => Draw | Promise<Draw>,
  { from, to }: DrawRange,
): Promise<Draw[]> {
  const draws: Draw[] = [];
  for (let i = from; i < to; i++) draws.push(await draw(i));
  return draws;
}

/** Cuts `count` draws into at most `parts` even ranges. */
export function splitRange(count: number, parts: number): DrawRange[] {
  const length = Math.min(count, parts);
  const edge = (i: number): number => Math.floor((i * count) / length);
  return Array.from({ length }, (_, i) => ({ from: edge(i), to: edge(i + 1) }));
}
