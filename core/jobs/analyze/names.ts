import { COMMAND_NAMES, didYouMean, InputError, parseFormula, placeholdersIn } from '../../../descriptors/index.js';
import type { Job, Path, Problem } from '../../../descriptors/index.js';
import { namesOf, type Grid } from './grid.js';

/** Checks that every name which the job reads is defined, by the job or by an analyzer. */
export function checkNames(job: Job, grids: readonly Grid[]): void {
  if (!grids.length) return;
  const problems = [...constraintProblems(job, grids), ...commandProblems(job, grids), ...modelProblems(job, grids)];
  if (problems.length) throw new InputError(problems);
}

/** A problem for each of `names` that is neither in `others` nor a parameter on every resource. */
export function* unknownNames(
  names: readonly string[],
  others: readonly string[],
  grids: readonly Grid[],
  path: Path,
): Generator<Problem> {
  for (const name of names.filter((candidate) => !others.includes(candidate))) {
    const lacking = grids.filter((grid) => !namesOf(grid).includes(name));
    if (lacking.length === 0) continue;
    const message =
      lacking.length < grids.length
        ? `"${name}" is not defined on ${lacking.map(({ resource }) => resource.name).join(', ')}`
        : `unknown name "${name}"${didYouMean(name, new Set([...others, ...grids.flatMap(namesOf)]))}`;
    yield { path, message };
  }
}

/** A constraint may read a parameter that only some resources have. It then does not hold on the others. */
function* constraintProblems({ constraints = [], resources }: Job, grids: readonly Grid[]): Generator<Problem> {
  if (!constraints.length) return;
  const written = resources.flatMap(({ parameters = {} }) => Object.keys(parameters));
  const known = [...new Set(['resource', ...written, ...grids.flatMap(namesOf)])];
  for (const [i, text] of constraints.entries()) {
    yield* unknownNames(parseFormula(text).names, known, grids, ['constraints', i]);
  }
}

function* commandProblems({ application }: Job, grids: readonly Grid[]): Generator<Problem> {
  const { command, resumeCommand, outputs, env = {}, inputs = {}, split } = application;
  const known = [...COMMAND_NAMES, ...Object.keys(inputs)];
  const templates: [Path, object | undefined, string[]][] = [
    [['command'], command, known],
    [['resumeCommand'], resumeCommand, known],
    [['outputs'], outputs, ['part']],
    [['env'], env, ['directory']],
    [['split', 'merge', 'command'], split?.merge?.command, ['outputs', ...known.filter((n) => n !== split?.over)]],
    [['split', 'merge', 'outputs'], split?.merge?.outputs, []],
  ];
  for (const [path, texts = {}, others] of templates) {
    for (const [key, text] of Object.entries(texts)) {
      const step = Array.isArray(texts) ? Number(key) : key;
      for (const problem of unknownNames(placeholdersIn(String(text)), others, grids, ['application', ...path, step])) {
        yield { ...problem, message: `${problem.message} (write $\${ for a literal \${)` };
      }
    }
  }
}

function* modelProblems({ application: { model } }: Job, grids: readonly Grid[]): Generator<Problem> {
  if (!model) return;
  const { names } = parseFormula(model.formula);
  yield* unknownNames(names, model.coefficients, grids, ['application', 'model', 'formula']);
  for (const [i, name] of model.coefficients.entries()) {
    const path = ['application', 'model', 'coefficients', i];
    if (!names.includes(name)) yield { path, message: `the formula does not use "${name}"` };
    else if (grids.some((grid) => namesOf(grid).includes(name))) yield { path, message: `"${name}" is a parameter` };
  }
}
