import { parseFormula, valueProblem, type Analyzer, type Job } from 'mapek/plugin';

const derivedNames = new WeakMap<Job, string[]>();

/** The parameters that formulas give. Only now can it be seen whether one comes to half a node. */
function derivedIn(job: Job): string[] {
  let names = derivedNames.get(job);
  if (!names) {
    const layers = [job.application, ...job.resources, ...(job.environments ?? []), ...(job.storage ?? [])];
    const all = layers.flatMap(({ parameters = {} }) => Object.entries(parameters));
    all.push(['splits', job.application.split?.parts ?? 1]);
    names = [...new Set(all.flatMap(([name, value]) => (typeof value === 'object' && 'formula' in value ? name : [])))];
    derivedNames.set(job, names);
  }
  return names;
}

/** Rejects what breaks one of the job's `constraints`, or has a derived value that cannot be. */
export const constraintsAnalyzer: Analyzer = {
  name: 'constraints',

  check({ resource, parameters }, { job }) {
    for (const name of derivedIn(job)) {
      const value = parameters[name];
      if (value === undefined) continue;
      if (typeof value === 'number' && !Number.isFinite(value))
        return { reject: `the formula of ${name} gives ${value}` };
      const problem = valueProblem(name, value);
      if (problem) return { reject: `${name} ${problem.replace(/, not .*/, '')}` };
    }
    for (const text of job.constraints ?? []) {
      const { names, evaluate } = parseFormula(text);
      if (evaluate(names.includes('resource') ? { ...parameters, resource } : parameters)) continue;
      const missing = names.find((name) => name !== 'resource' && !(name in parameters));
      return { reject: `${text} does not hold${missing ? `, as ${resource} has no ${missing}` : ''}` };
    }
    return undefined;
  },
};
