import pLimit from 'p-limit';

/**
 * Answers look-ups that come together with one call of `find`. None joins a call that has begun, so each sees all that
 * was written before it was made.
 */
export function gathered<T extends { id: string }>(
  find: (ids: string[]) => Promise<T[]>,
): (id: string) => Promise<T | undefined> {
  const serial = pLimit(1);
  let next: { ids: Set<string>; found: Promise<Map<string, T>> } | undefined;
  return async (id) => {
    if (!next) {
      const ids = new Set<string>();
      const found = serial(async () => {
        next = undefined;
        return new Map((await find([...ids])).map((item) => [item.id, item]));
      });
      next = { ids, found };
    }
    const { ids, found } = next;
    const isShared = ids.has(id);
    ids.add(id);
    const item = (await found).get(id);
    return isShared ? structuredClone(item) : item;
  };
}
