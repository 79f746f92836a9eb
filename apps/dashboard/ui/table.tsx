import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatNumber } from '../../../core/index.js';
import { withQuery, type PageQuery } from '../location.js';

const MAX_ROWS = 300;

/** `classes` may hold `figure` (aligned right), `whole` (not wrapped) and `wide` (left out on a phone). */
export type TableColumn<Row> = [title: string, cell: (row: Row, index: number) => ComponentChildren, classes?: string];

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  columns: (TableColumn<Row> | false)[];
  /** Keeps the focus on its row when rows are added above it. */
  rowKey?: (row: Row) => string | number;
}

/** The first items of a long list, and a note that says so and offers the rest. */
export function useTruncated<T>(items: readonly T[]): [shown: readonly T[], note: VNode | null] {
  const [showsAll, setShowsAll] = useState(false);
  if (showsAll || items.length <= MAX_ROWS) return [items, null];
  const note = (
    <div class="row">
      <small>
        The first {MAX_ROWS} of {formatNumber(items.length)}.
      </small>
      <button type="button" onClick={() => setShowsAll(true)}>
        Show all
      </button>
    </div>
  );
  return [items.slice(0, MAX_ROWS), note];
}

export function Table<Row>({ label, rows, columns: wanted, rowKey }: TableProps<Row>): VNode {
  const columns = wanted.filter((column) => column !== false);
  const [shown, note] = useTruncated(rows);
  return (
    <>
      <div class="scroll" role="region" aria-label={label} tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map(([title, , classes]) => (
                <th scope="col" class={classes}>
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, i) => (
              <tr key={rowKey?.(row) ?? i}>
                {columns.map(([title, cell, classes]) => (
                  <td key={title} class={classes}>
                    {cell(row, i) ?? '–'}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {note}
    </>
  );
}

interface PagerProps {
  /** The dashboard's page, as in `history`. */
  page: string;
  /** The name of its rows, as in `runs`. */
  items: string;
  query: PageQuery;
  next?: string;
}

/** Links to the first and the next page of the table above it. */
export function Pager({ page, items, query, next }: PagerProps): VNode {
  const link = (text: string, after?: string): VNode => (
    <a href={withQuery(`#${page}`, { ...query, after })} onClick={() => scrollTo(0, 0)}>
      {text} {items}
    </a>
  );
  return (
    <div class="row pager">
      {query.after && link('Newest')}
      {next && link('Older', next)}
    </div>
  );
}
