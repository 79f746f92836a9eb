import { parseFormula, valueProblem, type Analyzer, type Job, type Values } from 'mapek/plugin';

const derivedNames = new WeakMap<Job, string[]>();

/** The parameters that formulas give. Their values can be checked only for a whole configuration. */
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

/** Rejects a configuration that breaks one of the job's `constraints`, or has an invalid derived value. */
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
    for (const [i, text] of job.constraints?.entries() ?? []) {
      const { names, evaluate } = parseFormula(text);
      const missing = names.find((name) => name !== 'resource' && !(name in parameters));
      if (!missing && evaluate(names.includes('resource') ? { ...parameters, resource } : parameters)) continue;
      if (missing && holdsWithout(text, { ...parameters, resource })) continue;
      return {
        reject: `${text} does not hold${missing ? `, as ${resource} has no ${missing}` : ''}`,
        path: ['constraints', i],
      };
    }
    return undefined;
  },
};

/** A constraint that reads a missing parameter does not hold, unless `or` or `? :` decides it before that is read. */
function holdsWithout(text: string, values: Values): boolean {
  let readsMissing = false;
  const get = (target: Values, name: string): unknown => target[name] ?? ((readsMissing = true), NaN);
  return Boolean(parseFormula(text).evaluate(new Proxy(values, { get }))) && !readsMissing;
}
