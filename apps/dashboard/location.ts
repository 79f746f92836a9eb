import { useEffect, useState } from 'preact/hooks';

export type PageQuery = Record<string, string | undefined>;

export interface PageProps {
  query: PageQuery;
  isOperator: boolean;
}

/** `path?name=value`, without the values that are missing or empty. */
export function withQuery(path: string, values: Record<string, string | number | undefined>): string {
  const pairs = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  const query = new URLSearchParams(pairs.map(([name, value]) => [name, `${value}`]));
  return query.size ? `${path}?${query}` : path;
}

export const jobLink = (id: string): string => withQuery('#jobs', { id });

/** Goes to `url` without adding an entry to the browser's history. */
export function replaceLocation(url: string): void {
  history.replaceState(null, '', url);
  dispatchEvent(new Event('hashchange'));
}

/** Changes the page's filters, and goes back to its first rows. */
export function setFilters(changes: PageQuery): void {
  const { page, query } = parseHash();
  replaceLocation(withQuery(`#${page}`, { ...query, ...changes, after: undefined }));
}

function parseHash(): { page: string; query: PageQuery } {
  const [page = '', query] = location.hash.slice(1).split(/\?(.*)/);
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useLocation(): { page: string; query: PageQuery } {
  const [place, setPlace] = useState(parseHash);
  useEffect(() => {
    const update = (): void => setPlace(parseHash());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return place;
}
