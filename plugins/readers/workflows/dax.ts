import { InputError, LATEST_S, MAX_TASKS, quoted, type XmlNode } from 'mapek/plugin';
import type { Warn } from '../traces/entry.js';
import { parseWord } from '../traces/lines.js';
import type { ParsedWorkflow } from './links.js';

/** Reads a Pegasus DAX. A job's runtime is an attribute in version 2, and a profile in version 3. */
export function fromDax(adag: XmlNode, file: string, warn: Warn): ParsedWorkflow {
  const fail = ({ line }: XmlNode, message: string): never => {
    throw new InputError({ file, line, message });
  };
  const attribute = (node: XmlNode, key: string): string =>
    node.attributes[key] ?? fail(node, `<${node.name}> has no ${key}`);
  const within = (node: XmlNode, ...names: string[]): XmlNode[] =>
    node.children.filter(({ name }) => names.includes(name));

  const jobs = within(adag, 'job', 'dax', 'dag');
  const negative: XmlNode[] = [];
  const tasks = jobs.map((job) => {
    const name = attribute(job, 'id');
    const profile = (key: string): string | undefined =>
      within(job, 'profile').find(({ attributes }) => attributes.key === key)?.text;
    const text = job.attributes.runtime ?? profile('runtime') ?? fail(job, `the job ${quoted(name)} has no runtime`);
    const seconds = parseWord(text.trim());
    if (!(seconds <= LATEST_S)) fail(job, `the runtime must be 0 to ${LATEST_S} seconds, not ${quoted(text)}`);
    // A generator that draws runtimes from a normal distribution leaves a few below zero.
    if (seconds < 0) negative.push(job);
    const coresText = job.attributes.cores ?? profile('cores');
    const cores = coresText === undefined ? undefined : parseWord(coresText.trim());
    if (cores !== undefined && !(Number.isInteger(cores) && cores >= 1 && cores <= MAX_TASKS)) {
      fail(job, `the cores must be a whole number from 1 to ${MAX_TASKS}, not ${quoted(coresText!)}`);
    }
    return { name, estimateS: Math.max(0, seconds), cores, after: [] as string[] };
  });
  if (negative[0]) warn(`${file}:${negative[0].line}: a runtime below 0 counts as 0 (${negative.length} in all)`);

  const byName = new Map(tasks.map((task) => [task.name, task]));
  const taskOf = (node: XmlNode): (typeof tasks)[number] =>
    byName.get(attribute(node, 'ref')) ?? fail(node, `there is no job ${quoted(node.attributes.ref!)}`);
  for (const child of within(adag, 'child')) {
    const { after } = taskOf(child);
    for (const parent of within(child, 'parent')) after.push(taskOf(parent).name);
  }
  return { workflow: { tasks }, placeOf: (i) => ({ file, line: jobs[i]!.line }) };
}
