import { distance } from 'fastest-levenshtein';

/** The keys that lead from a document's root to one of its values: `['resources', 0, 'name']`. */
export type Path = readonly (string | number)[];

export interface Place {
  file?: string;
  line?: number;
}

/** One error in a user's input. */
export interface Problem extends Place {
  message: string;
  path?: Path;
}

/** Finds where in the user's files a value was written. */
export type Locate = (path: Path) => Place;

const MAX_SHOWN = 20;

/** The user's input is at fault, and trying again unchanged will not help. The message is safe to show to the user. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
  readonly problems: readonly Problem[];

  constructor(problems: string | Problem | Problem[]) {
    const all = typeof problems === 'string' ? [{ message: problems }] : [problems].flat();
    const more = all.length > MAX_SHOWN ? [`and ${all.length - MAX_SHOWN} more`] : [];
    super([...all.slice(0, MAX_SHOWN).map(describeProblem), ...more].join('\n'));
    this.problems = all;
  }
}

/** `job.json:12: resources[0].name: is missing` */
export function describeProblem({ file, line, path = [], message }: Problem): string {
  const place = file === undefined ? line && `line ${line}` : line ? `${file}:${line}` : file;
  const steps = path.map((step, i) => (typeof step === 'number' ? `[${step}]` : i ? `.${step}` : step));
  return [place, steps.join(''), message].filter(Boolean).join(': ');
}

/** Adds file and line to the problems that have only a path. */
export function located(problems: readonly Problem[], locate?: Locate): Problem[] {
  return problems.map((problem) => (problem.file ? problem : { ...locate?.(problem.path ?? []), ...problem }));
}

/** The end of a message about an unknown name: the closest valid name, or else the valid choices. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const choices = [...known];
  const gaps = choices.map((choice) => distance(name.slice(0, 100).toLowerCase(), choice.toLowerCase()));
  const least = gaps.reduce((a, b) => Math.min(a, b), Infinity);
  if (least <= Math.max(2, name.length / 3) && least < name.length) {
    return `; did you mean "${choices[gaps.indexOf(least)]}"?`;
  }
  return choices.length > 0 && choices.length <= MAX_SHOWN ? `; choose from ${choices.join(', ')}` : '';
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
