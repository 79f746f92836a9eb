import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { setFilters, type PageQuery } from '../location.js';
import { LabelledSelect } from './controls.js';

const DEBOUNCE_MS = 250;

interface FilterProps {
  label: string;
  /** Its key in the page's query. */
  name: string;
  query: PageQuery;
}

/** Applies its text after a short pause in typing. */
export function TextFilter({ label, name, query, type = 'search' }: FilterProps & { type?: 'search' | 'date' }): VNode {
  const applied = query[name] ?? '';
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    if (typed === applied) return setTyped(undefined);
    const timer = setTimeout(() => setFilters({ [name]: typed }), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typed, applied]);
  return (
    <label>
      {label}
      <input type={type} value={typed ?? applied} onInput={({ currentTarget }) => setTyped(currentTarget.value)} />
    </label>
  );
}

export function ChoiceFilter({ label, name, query, choices }: FilterProps & { choices: readonly string[] }): VNode {
  const value = query[name];
  const all = value && !choices.includes(value) ? [value, ...choices] : choices;
  return (
    <LabelledSelect
      label={label}
      value={value}
      choices={[['', 'All'], ...all]}
      onChange={(chosen) => setFilters({ [name]: chosen })}
    />
  );
}

export const DateFilters = ({ query }: { query: PageQuery }): VNode => (
  <>
    <TextFilter label="From" name="from" type="date" query={query} />
    <TextFilter label="To" name="to" type="date" query={query} />
  </>
);

/** The period of `DateFilters` as the API takes it: whole days in local time, the last one included. */
export function toPeriod({ from, to }: PageQuery): { sinceS?: number; untilS?: number } {
  const seconds = (time: string): number | undefined => (Date.parse(time) > 0 ? Date.parse(time) / 1000 : undefined);
  return { sinceS: from ? seconds(`${from}T00:00`) : undefined, untilS: to ? seconds(`${to}T24:00`) : undefined };
}
