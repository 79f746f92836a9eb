import type { ApplicationAdvice } from './advice.js';

/** A whole word that numbers a job or names its sample: a UUID, `17`, `S1`, `SRR1039508`, a hash or `sampleA`. */
const ID = String.raw`(?<![A-Za-z\d])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d+[A-Za-z]?|[A-Za-z]{1,2}\d+|[A-Z]{1,6}\d{3}[A-Za-z\d]*|(?=[a-f]*\d)[\da-f]{6,}|[Ss]ample[A-Z])(?![A-Za-z\d])`;
/** Ids in a row, as in a date; a tag in brackets, as Nextflow adds to a job's name; or the digits in any other word. */
const VARIABLE = new RegExp(String.raw`(${ID}(?:[-_.:]${ID})*|(?<=\().*(?=\)$)|\d+)`);
const MAX_EXAMPLES = 3;

export type ApplicationName = Pick<ApplicationAdvice, 'name' | 'group'>;

interface NameGroup {
  /** The first member's name, split so that each odd piece is variable. `*` replaces a piece that differs. */
  pieces: string[];
  members: number[];
}

/**
 * Groups the job names that differ only in a number or a sample's id. Returns the applications, and the index of each
 * name's application.
 */
export function groupNames(
  names: readonly string[],
  mayGroup: (index: number) => boolean,
): { applications: ApplicationName[]; indexes: Uint32Array } {
  const groups = new Map<string, NameGroup>();
  names.forEach((name, index) => {
    const pieces = mayGroup(index) ? splitName(name) : [name];
    const key = pieces.filter((_, i) => i % 2 === 0).join('\0');
    const group = groups.get(key);
    if (!group) return void groups.set(key, { pieces, members: [index] });
    group.members.push(index);
    group.pieces = group.pieces.map((piece, i) => (piece === pieces[i] ? piece : '*'));
  });

  const applications: ApplicationName[] = [];
  const indexes = new Uint32Array(names.length);
  for (const { pieces, members } of groups.values()) {
    const name = pieces.join('');
    const examples = members.slice(0, MAX_EXAMPLES).map((index) => names[index]!);
    // Two names such as `bwamem1` and `bwamem2` are more often two programs than two samples.
    const areVersions =
      members.length === 2 && /[a-z]{3}\*/i.test(name) && examples.every(({ length }) => length === name.length);
    const isGroup = members.length > 1 && !areVersions;
    if (isGroup) applications.push({ name, group: { names: members.length, examples } });
    for (const index of members) {
      if (!isGroup) applications.push({ name: names[index]! });
      indexes[index] = applications.length - 1;
    }
  }
  return { applications, indexes };
}

/** Splits a name into fixed and variable pieces, so that some fixed piece has a letter. */
function splitName(name: string): string[] {
  const hasWord = (pieces: string[]): boolean => pieces.some((piece, i) => i % 2 === 0 && /\p{L}/u.test(piece));
  const pieces = name.split(VARIABLE);
  if (hasWord(pieces)) return pieces;
  return /\p{L}/u.test(name) ? name.split(/(\d+)/) : [name];
}
