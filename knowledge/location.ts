import { dirname, join } from 'node:path';

export const DEFAULT_KNOWLEDGE = join('.mapek', 'knowledge.db');

/** Also true of a mistyped URL, so that its password does not become the name of a file. */
export const isUrl = (location: string): boolean => /:\/\/|^postgres(ql)?:/i.test(location);

export const isFile = (location: string): boolean => location !== ':memory:' && !isUrl(location);

/** Where jobs' folders and uploads go by default: beside a SQLite file, or else in `.mapek`. */
export const homeFolder = (location = DEFAULT_KNOWLEDGE): string =>
  dirname(isFile(location) ? location : DEFAULT_KNOWLEDGE);
