import type { ComponentChildren, VNode } from 'preact';
import type { Tone } from './status.js';

type Titled = { title: string; children?: ComponentChildren };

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

export const Legend = ({ keys }: { keys: [Tone, string][] }): VNode => (
  <div class="row">
    {keys.map(([tone, text]) => (
      <span class={`key ${tone}`}>{text}</span>
    ))}
  </div>
);

type Tile = [title: string, value: string | undefined, note?: string];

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
