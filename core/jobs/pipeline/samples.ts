// How the files of a step's `each` input are grouped into samples.
import { InputError } from '../../../descriptors/index.js';

/** A sample's name goes into commands, patterns and folders, so it holds only plain characters. */
const plain = (name: string): string => name.replace(/[^\p{L}\p{M}\p{N}_.+-]|^[.+-]/gu, '_').slice(0, 200);

const baseName = (name: string): string => name.slice(name.lastIndexOf('/') + 1);

export const hasDuplicates = (names: readonly string[]): boolean => new Set(names).size < names.length;

/**
 * Without a `pattern`, each file is a sample, named as the file without its extension. With one, a sample is the files
 * in whose paths the pattern's first group, or else the whole pattern, finds the same text.
 */
export function groupBySample<T extends { name: string }>(files: readonly T[], pattern?: string): Map<string, T[]> {
  const names = pattern === undefined ? distinctNames(files) : matchedNames(files, pattern);
  const samples = new Map<string, T[]>();
  for (const [i, name] of names.entries()) {
    if (!samples.has(name)) samples.set(name, []);
    samples.get(name)!.push(files[i]!);
  }
  return samples;
}

function distinctNames(files: readonly { name: string }[]): string[] {
  const stems = files.map(({ name }) => plain(baseName(name).replace(/(?<=.)\.[^.]*(\.(gz|bz2|xz|zst))?$/, '')));
  if (!hasDuplicates(stems)) return stems;
  const paths = files.map(({ name }) => plain(name));
  return hasDuplicates(paths) ? paths.map((path, i) => `${path}-${i + 1}`) : paths;
}

/** The pattern is tried on the file's own name first, so that `(.*)_R[12]` does not take in its folder. */
function matchedNames(files: readonly { name: string }[], pattern: string): string[] {
  const expression = new RegExp(pattern, 'u');
  const originals = new Map<string, string>();
  const inputError = (message: string): InputError => new InputError({ path: ['each', 'sample'], message });
  return files.map(({ name }) => {
    const match = expression.exec(baseName(name)) ?? expression.exec(name);
    const found = match?.[1] ?? match?.[0];
    if (!found) throw inputError(`${pattern} finds no sample in the file name "${name}"`);
    const other = originals.get(plain(found)) ?? found;
    if (other !== found) throw inputError(`the samples "${other}" and "${found}" would both be named ${plain(found)}`);
    originals.set(plain(found), found);
    return plain(found);
  });
}
