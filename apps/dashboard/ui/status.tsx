import type { ComponentChildren, VNode } from 'preact';
import { formatPercent } from '../../../core/index.js';
import { hasStatus } from '../client.js';
import { capitalize } from '../format.js';
import type { ApiState } from '../use-api.js';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'accent' | '';

const TONES: [RegExp, Tone][] = [
  [/^(succeeded|done|applied|on|live)$/, 'good'],
  [/^(running|applying|recommended)$/, 'busy'],
  [/^(waiting|queued|unknown|stopping|must wait|experiment)$/, 'warn'],
  [/^(failed|timeout|out-of-memory|lost|unavailable|overloaded|offline)$/, 'bad'],
  [/^best$/, 'accent'],
];

export const toneFor = (status: string): Tone => TONES.find(([words]) => words.test(status))?.[1] ?? '';

export const Badge = ({ text }: { text: string }): VNode => <span class={`badge ${toneFor(text)}`}>{text}</span>;

export const Notice = ({ tone = 'warn', children }: { tone?: Tone; children: ComponentChildren }): VNode => (
  <p class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
    {children}
  </p>
);

export const ErrorNotice = ({ error }: { error?: Error }): VNode | null =>
  error ? <Notice tone="bad">{capitalize(error.message)}</Notice> : null;

/** Shows that a request is loading or has failed. The page's banner reports an unreachable server. */
export function LoadStatus({ of: { data, error } }: { of: ApiState<unknown> }): VNode | null {
  if (error && !hasStatus(error, 0)) return <ErrorNotice error={error} />;
  return data === undefined ? <p class="quiet loading">Loading…</p> : null;
}

/** A bar that is full at a `share` of 1. */
export const Gauge = ({ share, tone = '' }: { share: number; tone?: Tone }): VNode => (
  <span class={`track ${tone}`}>
    <span style={{ width: `${100 * Math.min(1, share)}%` }} />
  </span>
);

export const ShareBar = ({ share }: { share: number }): VNode => (
  <div class="gauge bare">
    <Gauge share={share} tone={share >= 1 ? 'bad' : ''} />
    <span>{formatPercent(share)}</span>
  </div>
);
