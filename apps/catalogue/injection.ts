import { fill, placeholdersIn, type Application, type Problem } from '../../descriptors/index.js';

/** Finds where a caller's text or file name would become the program, or part of a shell script. */
export function* injectionProblems(
  { command, resumeCommand, split }: Application,
  isFromCaller: (name: string) => boolean,
): Generator<Problem> {
  for (const words of [command, resumeCommand, split?.merge?.command]) {
    for (const [i, word] of (words ?? []).entries()) {
      const names = placeholdersIn(word);
      // The names of a study's outputs may be made from those of its files.
      const name = names.find((used) => isFromCaller(used) || (used === 'outputs' && isFromCaller(split?.over ?? '')));
      const around = fill(word, Object.fromEntries(names.map((used) => [used, ''])));
      const isScript = /^(.*\/)?(ba|da|k|z)?sh$/.test(words![i - 2] ?? '') && /^-\w*c$/.test(words![i - 1]!);
      if (name === undefined || (i > 0 && !isScript && /^[\w.,:=/+@%-]*$/.test(around))) continue;
      const remedy = `pass \${${name}} to a fixed program as an argument of its own`;
      yield { path: ['job'], message: `a caller could send a command through "${word}"; ${remedy}` };
    }
  }
}
