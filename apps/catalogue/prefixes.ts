import { z } from 'zod';
import { hasOddSegment, InputError, type Path } from '../../descriptors/index.js';

const OWNER = '${owner}';
/** A wildcard could match beyond what was checked, and an output's `${…}` would be filled in. */
const SPECIAL = /[*?[{]/;

/** The folders of an object store that callers may name, as the operator lists them. */
export const prefixes = z
  .array(
    z
      .string()
      .regex(/^[a-z][a-z0-9+]*:\/\/[^/:@$]+\/(.*\/)?$/, 'must be a folder, as in "s3://bucket/shared/"')
      .refine((prefix) => !SPECIAL.test(prefix.replaceAll(OWNER, '')), `can hold no wildcard, and no name but ${OWNER}`)
      .refine((prefix) => !hasOddSegment(prefix), 'cannot have ".", ".." or "//" in its key'),
  )
  .min(1)
  .optional();

export const objectUrl = z.string().max(2048);

/** Throws an `InputError` unless the URL lies under one of the prefixes, in which `${owner}` is the caller. */
export function checkPrefix(url: string, allowed: readonly string[] = [], owner: string, path: Path): void {
  // Escaped, so that the owner "ada/x" gets no folder inside that of "ada".
  const name = owner.replace(/[%/*?[{]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
  const own = allowed
    .filter((prefix) => name || !prefix.includes(OWNER))
    .map((prefix) => prefix.split(OWNER).join(name));
  const message =
    own.length === 0
      ? 'cannot be a URL'
      : !own.some((prefix) => url.startsWith(prefix))
        ? `must start with ${own.join(' or ')}`
        : (SPECIAL.test(url) || hasOddSegment(url)) && 'cannot hold a wildcard, ".", ".." or "//" in its key';
  if (message) throw new InputError({ path, message });
}
