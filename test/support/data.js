import { join } from 'node:path';

const folder = process.env.MAPEK_DATA;

/** Whether the public data sets are at hand. Says why not, so that no skip is silent. */
export function hasData(what) {
  if (!folder) console.warn(`Skipping ${what}: MAPEK_DATA does not name a folder with the public data sets.`);
  return Boolean(folder);
}

export const dataPath = (...parts) => join(folder ?? '', ...parts);
