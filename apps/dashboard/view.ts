/** What a page is given. It draws into `root` until `signal` says that it was left. */
export interface View {
  root: HTMLElement;
  query: URLSearchParams;
  signal: AbortSignal;
  isOperator: boolean;
}

/** `path?name=value`, without the values that are missing. */
export function withQuery(path: string, values: Record<string, string | null | undefined>): string {
  const query = new URLSearchParams(Object.entries(values).filter((pair): pair is [string, string] => !!pair[1]));
  return query.size ? `${path}?${query}` : path;
}
