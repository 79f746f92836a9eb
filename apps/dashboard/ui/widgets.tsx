import type { ComponentChildren, VNode } from 'preact';
import { formatPercent } from '../../../core/index.js';
import { hasStatus } from '../client.js';
import { capitalize } from '../format.js';
import { useAction, type Resource } from '../hooks.js';

type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'accent' | '';
type Titled = { title: string; children?: ComponentChildren };

const TONES: [RegExp, Tone][] = [
  [/^(succeeded|done|applied|on|live)$/, 'good'],
  [/^(running|applying|recommended)$/, 'busy'],
  [/^(waiting|queued|unknown|stopping|must wait|experiment)$/, 'warn'],
  [/^(failed|timeout|out-of-memory|lost|unavailable|overloaded|offline)$/, 'bad'],
  [/^best$/, 'accent'],
];

export const toneFor = (status: string): Tone => TONES.find(([words]) => words.test(status))?.[1] ?? '';

export const Badge = ({ text }: { text: string }): VNode => <span class={`badge ${toneFor(text)}`}>{text}</span>;

export const Heading = ({ title, children }: Titled): VNode => (
  <div class="row">
    <h1>{title}</h1>
    {children}
  </div>
);

export const Card = ({ title, children }: Titled): VNode => (
  <section class="card">
    <h2>{title}</h2>
    {children}
  </section>
);

export const Empty = ({ title, children }: Titled): VNode => (
  <section class="card empty">
    <h2>{title}</h2>
    <p>{children}</p>
  </section>
);

export const Notice = ({ tone = 'warn', children }: { tone?: Tone; children: ComponentChildren }): VNode => (
  <p class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
    {children}
  </p>
);

export const ErrorNotice = ({ error }: { error?: Error }): VNode | null =>
  error ? <Notice tone="bad">{capitalize(error.message)}</Notice> : null;

/** What to show while a resource has no data, or has failed. The page's banner reports an unreachable server. */
export function LoadStatus({ of: { data, error } }: { of: Resource<unknown> }): VNode | null {
  if (error && !hasStatus(error, 0)) return <ErrorNotice error={error} />;
  return data === undefined ? <p class="quiet loading">Loading…</p> : null;
}

export const Legend = ({ keys }: { keys: [Tone, string][] }): VNode => (
  <div class="row">
    {keys.map(([tone, text]) => (
      <span class={`key ${tone}`}>{text}</span>
    ))}
  </div>
);

export type Tile = [title: string, value: string | undefined, note?: string];

export const Tiles = ({ tiles }: { tiles: (Tile | false)[] }): VNode => (
  <dl class="tiles">
    {tiles
      .filter((tile) => tile !== false)
      .map(([title, value = '–', note]) => (
        <div>
          <dt>{title}</dt>
          <dd>
            {value}
            {note && <small>{note}</small>}
          </dd>
        </div>
      ))}
  </dl>
);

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

interface ButtonProps {
  children: string;
  label?: string;
  /** A question that the user must answer first. */
  confirm?: string;
  work: (signal: AbortSignal) => Promise<unknown>;
}

/** Does `work` once at a time, and shows its error. It stays focusable while it is busy. */
export function Button({ children, label, confirm, work }: ButtonProps): VNode {
  const { run, isBusy, error } = useAction();
  const onClick = (): unknown => isBusy || (confirm && !window.confirm(confirm)) || run(work);
  return (
    <>
      <button type="button" aria-label={label} aria-busy={isBusy} onClick={onClick}>
        {children}
      </button>
      <ErrorNotice error={error} />
    </>
  );
}

interface SelectProps {
  label: string;
  value: string | undefined;
  choices: readonly (string | readonly [value: string, text: string])[];
  onChange: (value: string) => void;
}

export const Select = ({ label, value = '', choices, onChange }: SelectProps): VNode => (
  <select aria-label={label} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
    {choices
      .map((choice) => (typeof choice === 'string' ? [choice, choice] : choice))
      .map(([key, text]) => (
        <option value={key}>{text}</option>
      ))}
  </select>
);
